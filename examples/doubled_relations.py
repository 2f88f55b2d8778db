"""Give every relation a twin on the same pairs, and see how far each model's Hits@1 falls.

    python examples/doubled_relations.py [FOLDER] [--models transedge-cp mtranse] [--epochs N]

The doubled graphs have twice the triples, so they get half the epochs: as many steps. Matches are
read from the model alone, with no bootstrapping and no propagation.
"""

import argparse
from pathlib import Path

import dglkepa
from dglkepa.data.alignment import read_pair


def named_triples(facts, endings):
    entities, relations = facts.entities, facts.relations
    return [
        (entities[head], relations[relation] + ending, entities[tail])
        for head, relation, tail in facts.train
        for ending in endings
    ]


def named_links(pair, links):
    return [(pair.left.entities[left], pair.right.entities[right]) for left, right in links]


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", nargs="?", default=Path(__file__).parent.parent / "data" / "twins")
parser.add_argument("--models", nargs="+", default=["transedge-cp", "mtranse"])
parser.add_argument("--recipe", default="fast")
parser.add_argument("--epochs", type=int, default=40, help="on the graphs as they are")
arguments = parser.parse_args()

pair, test = read_pair(arguments.folder)
print(f"{'Model':14}{'Hits@1':>8}{'Doubled':>9}{'Change':>9}")
for model in arguments.models:
    plain, doubled = (
        dglkepa.align(
            named_triples(pair.left, endings),
            named_triples(pair.right, endings),
            named_links(pair, pair.seeds),
            valid=named_links(pair, pair.valid),
            test=named_links(pair, test),
            recipe=arguments.recipe,
            model=model,
            names=False,
            bootstrapping=False,
            propagation=False,
            decoding="csls",
            epochs=max(1, arguments.epochs // len(endings)),
        ).to_dict()["hits@1"]
        for endings in ([""], ["", " (twin)"])
    )
    change = f"{doubled / plain - 1:+.1%}" if plain else "-"
    print(f"{model:14}{plain:8.3f}{doubled:9.3f}{change:>9}", flush=True)
