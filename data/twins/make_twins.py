"""Write two noisy copies of an invented film catalogue, with the links between them.

python data/twins/make_twins.py data/twins
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import accumulate, product
from pathlib import Path
from random import Random

Fact = tuple[str, str, str]

# Each kind's share of the entities, and the two lists of words that its names are made of.
KINDS = {
    "film": (
        0.45,
        "Silent Golden Last Hidden Broken Distant Frozen Wild Paper Velvet Hollow Crimson Gentle "
        "Iron Lonely Secret Burning Silver Endless Narrow",
        "River Garden Harbour Winter Letter Bridge Orchard Lantern Voyage Mirror Island Promise "
        "Shadow Tower Meadow Compass Summer Forest Echo Road",
    ),
    "person": (
        0.48,
        "Abe Ada Bea Ben Cal Cora Dan Dot Eli Eve Fay Finn Gia Gus Hal Ida Jon Kay Leo Mae",
        "Acorn Barley Bramble Clover Cress Fennel Hazel Juniper Lentil Maple Marrow Nettle Oat "
        "Parsley Quince Radish Sorrel Teasel Turnip Yarrow",
    ),
    "studio": (0.03, "Otter Heron Badger Moth Newt Wren Stoat Vole", "Pictures Films Studios"),
    "town": (0.04, "Frog Owl Duck Moss Snail Pebble Fern Toad", "Marsh Hollow Ferry Wick"),
}
# What the second catalogue calls each relation, and whether it states it the other way round.
SECOND_WORDING = {
    "directed_by": ("directed", True),
    "stars": ("acted_in", True),
    "written_by": ("screenplay", False),
    "made_by": ("studio", False),
    "sequel_of": ("follows", False),
    "born_in": ("birthplace", False),
    "married_to": ("spouse", False),
    "based_in": ("seat", False),
}
FACTS_KEPT, ENTITIES_KEPT, SEED_SHARE = 0.8, 0.95, 0.3


def names(kind: str, count: int, random: Random) -> list[str]:
    _, *words = KINDS[kind]
    stems = ["_".join(parts) for parts in product(*map(str.split, words))]
    random.shuffle(stems)
    laps = (divmod(number, len(stems)) for number in range(count))
    return [stems[place] + (f"_{lap + 1}" if lap else "") for lap, place in laps]


def catalogue(entities: dict[str, list[str]], random: Random) -> Iterator[Fact]:
    fame = {
        kind: list(accumulate((rank + 5) ** -0.6 for rank in range(len(members))))
        for kind, members in entities.items()
    }

    def some(head: str, relation: str, kind: str, count: int = 1) -> list[Fact]:
        tails = random.choices(entities[kind], cum_weights=fame[kind], k=count)
        return [(head, relation, tail) for tail in tails if tail != head]

    for film in entities["film"]:
        yield from some(film, "directed_by", "person")
        yield from some(film, "stars", "person", random.randint(2, 12))
        yield from some(film, "written_by", "person", random.randint(0, 2))
        yield from some(film, "made_by", "studio")
        yield from some(film, "sequel_of", "film", random.random() < 0.2)
    for person in entities["person"]:
        yield from some(person, "born_in", "town")
        yield from some(person, "married_to", "person", random.random() < 0.3)
    for studio in entities["studio"]:
        yield from some(studio, "based_in", "town")


def noisy_copy(facts: list[Fact], entities: list[str], random: Random) -> list[Fact]:
    kept = {entity for entity in entities if random.random() < ENTITIES_KEPT}
    return [f for f in facts if f[0] in kept and f[2] in kept and random.random() < FACTS_KEPT]


def respelled(name: str) -> str:
    """The second catalogue's name, which lets a reader check a match by eye."""
    return name.lower().replace("_", "-")


def reworded(fact: Fact) -> Fact:
    relation, backward = SECOND_WORDING[fact[1]]
    head, tail = map(respelled, fact[::-2] if backward else fact[::2])
    return head, relation, tail


def write(path: Path, rows: Iterable[tuple[str, ...]]) -> None:
    path.write_text("".join("\t".join(row) + "\n" for row in sorted(rows)), encoding="utf-8")


def write_twins(folder: Path, size: int, seed: int) -> None:
    random = Random(seed)
    entities = {kind: names(kind, round(size * KINDS[kind][0]), random) for kind in KINDS}
    facts = sorted(set(catalogue(entities, random)))
    everyone = [name for members in entities.values() for name in members]
    copies = [noisy_copy(facts, everyone, random) for _ in range(2)]
    first, second = ({end for fact in copy for end in fact[::2]} for copy in copies)
    links = [(name, respelled(name)) for name in sorted(first & second)]
    random.shuffle(links)
    cut = round(SEED_SHARE * len(links))
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "triples_1.tsv", copies[0])
    write(folder / "triples_2.tsv", map(reworded, copies[1]))
    write(folder / "seeds.tsv", links[:cut])
    write(folder / "test.tsv", links[cut:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--entities", type=int, default=500, help="before the noise")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write_twins(arguments.folder, arguments.entities, arguments.seed)
