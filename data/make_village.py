"""Write village.tsv, an invented graph with circles and hierarchies.

python data/make_village.py > data/village.tsv
"""

import random
from collections.abc import Iterator
from itertools import combinations, pairwise, permutations

Fact = tuple[str, str, str]

FAMILIES = (
    "Acorn Barley Beetroot Bramble Chestnut Clover Cress Dandelion Fennel Foxglove Hazel Heather "
    "Juniper Lentil Maple Marrow Nettle Oat Parsley Pumpkin Quince Radish Rhubarb Sorrel Teasel "
    "Thistle Turnip Walnut Willow Yarrow"
)
MEN = "Abe Ben Cal Dan Eli Finn Gus Hal Ivo Jon Kit Leo Max Ned Otto Pip"
WOMEN = "Ada Bea Cora Dot Eve Fay Gia Hope Ida Joy Kay Liv Mae Nell Opal Pia"
TRADES = "baker brewer carpenter miller potter weaver"
HAMLETS = {
    "North_Vale": ["Frogmarsh", "Owlwood", "Pebbleford"],
    "South_Vale": ["Duckpond", "Mossbank", "Snailbridge"],
}
BODY = {
    "body": "limb head trunk",
    "limb": "hand foot elbow knee",
    "hand": "finger thumb palm",
    "finger": "knuckle fingertip",
    "foot": "toe heel sole",
    "head": "face skull ear",
    "face": "eye nose mouth",
    "eye": "iris pupil",
    "mouth": "lip tongue tooth",
    "trunk": "chest belly",
    "chest": "heart lung rib",
    "belly": "liver stomach",
}
MONTHS = "January February March April May June July August September October November December"

LEFT_OUT = 0.04
# Left out on purpose, so that there are known good answers to ask for.
TO_BE_FOUND = {("finger", "part_of", "body"), ("Frogmarsh", "located_in", "Fableland")}


def hierarchy(parents: dict[str, str], relation: str) -> Iterator[Fact]:
    """Each member under its parent, and as shortcuts under all that lies above that."""
    for member in parents:
        above = member
        while above := parents.get(above, ""):
            yield member, relation, above


def household(father: str, mother: str, children: list[str]) -> Iterator[Fact]:
    yield father, "married_to", mother
    yield mother, "married_to", father
    for child in children:
        for parent, relation in ((father, "father_of"), (mother, "mother_of")):
            yield parent, relation, child
            yield child, "child_of", parent
    for one, other in permutations(children, 2):
        yield one, "sibling_of", other


def family(name: str, hamlet: str, trade: str, chance: random.Random) -> Iterator[Fact]:
    """Three generations who share a farm and a trade."""
    men, women = (
        [f"{first}_{name}" for first in chance.sample(names.split(), 8)] for names in (MEN, WOMEN)
    )
    elders = [men.pop(), women.pop()]
    sons = [men.pop(), men.pop()]
    people = [*elders, *sons]
    yield from household(*elders, sons)
    for son in sons:
        wife = women.pop()
        children = [chance.choice((men, women)).pop() for _ in range(2)]
        people += [wife, *children]
        yield from household(son, wife, children)
        yield from ((elder, "grandparent_of", child) for elder in elders for child in children)
    for person in people:
        yield person, "lives_at", f"{name}_Farm"
        yield person, "lives_in", hamlet
        yield person, "works_as", trade


def true_facts(chance: random.Random) -> Iterator[Fact]:
    places = dict.fromkeys(HAMLETS, "Fableland")
    places |= {hamlet: vale for vale, hamlets in HAMLETS.items() for hamlet in hamlets}
    hamlets = [hamlet for group in HAMLETS.values() for hamlet in group]
    for position, name in enumerate(FAMILIES.split()):
        places[f"{name}_Farm"] = hamlet = hamlets[position % len(hamlets)]
        yield from family(name, hamlet, chance.choice(TRADES.split()), chance)
    yield from hierarchy(places, "located_in")
    for one, other in combinations(places, 2):
        if places[one] == places[other]:
            yield one, "next_to", other
            yield other, "next_to", one
    wholes = {part: whole for whole, parts in BODY.items() for part in parts.split()}
    for part, relation, whole in hierarchy(wholes, "part_of"):
        yield part, relation, whole
        yield whole, "has_part", part
    months = MONTHS.split()
    for month, following in pairwise([*months, months[0]]):
        yield month, "followed_by", following
    for winner, loser in pairwise(["rock", "scissors", "paper", "rock"]):
        yield winner, "beats", loser


def village(seed: int = 0) -> list[Fact]:
    """The true facts, less a few of those that the others imply."""
    chance = random.Random(seed)
    whole = ("followed_by", "beats", "part_of", "has_part", "located_in")
    return [
        fact
        for fact in list(true_facts(chance))
        if fact not in TO_BE_FOUND and (fact[1] in whole or chance.random() >= LEFT_OUT)
    ]


if __name__ == "__main__":
    print("\n".join(map("\t".join, village())))
