"""The default recipe against what ten minutes of `tune` finds, on graphs of other shapes.

    python benchmarks/defaults.py FOLDER_OF_DATA_SETS [GRAPH ...] [--seconds 600]
    python benchmarks/results_page.py

Runs take one thread. Each graph joins benchmarks/results/defaults.json as it ends. The race's share
is of the time of a whole `fit`, with its scorer and its last fit.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import torch

import dglkepa
from dglkepa.training.race import raced_recipe

FILE = Path(__file__).parent / "results" / "defaults.json"


def best_joined(folder, count=2100):
    """The training facts among the entities that have the most."""
    facts = dglkepa.load(folder).facts
    kept = {entity for entity, _ in Counter(facts.train[:, ::2].ravel()).most_common(count)}
    names = facts.entities, facts.relations, facts.entities
    rows = (row for row in facts.train if kept.issuperset(row[::2]))
    return [tuple(own[number] for own, number in zip(names, row, strict=True)) for row in rows]


# The presets were chosen on the first five, and on FB15k-237, WN18RR, FB15k and WN11.
GRAPHS = {
    "DBP15K zh": "dbp15k/zh_en/triples_1.gz",
    "OpenEA D-W, DBpedia": "openea/d_w_15k_v1/rel_triples_1.gz",
    "Kinships": "kinships",
    "UMLS": "umls",
    "The core of FB15k-237": "fb15k-237",
    "Hetionet": "hetionet",
    "OpenEA D-Y, YAGO": "openea/d_y_15k_v1/rel_triples_2.gz",
    "Anatomy, human": "oaei/anatomy/human.owl.gz",
    "Nations": "nations",
    "DBP15K ja": "dbp15k/ja_en/triples_1.gz",
}


def measure(name, path, seconds):
    facts = dglkepa.load(best_joined(path) if "core" in name else path).facts
    started = time.process_time()
    recipe = raced_recipe("fast", facts, {})
    race = time.process_time() - started
    run = dglkepa.fit(facts, recipe=recipe)
    whole = time.process_time() - started
    found = {"entities": len(facts.entities), "triples": len(facts.train), "preset": recipe.preset}
    found |= {"mrr": dglkepa.evaluate(run.measured_model, facts).filtered["mrr"]}
    found |= {"seconds": whole, "race_seconds": race}
    if seconds:
        tuning = dglkepa.tune(facts, seconds=seconds)
        tuned = dglkepa.fit(facts, recipe=tuning.recipe, circles=0, refit=False)
        found |= {"tuned_mrr": tuned.evaluate().filtered["mrr"], "trials": len(tuning.trials)}
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("graphs", nargs="*", default=GRAPHS, help=", ".join(GRAPHS))
    parser.add_argument("--seconds", type=float, default=600, help="for `tune`; 0 leaves it out")
    options = parser.parse_args()
    torch.set_num_threads(1)
    dglkepa.fit(Path(__file__).parent.parent / "data" / "village.tsv")  # loads the kernels
    for name in options.graphs:
        found = measure(name, options.folder / GRAPHS[name], options.seconds)
        print(name, found, flush=True)
        measured = (json.loads(FILE.read_text()) if FILE.exists() else {}) | {name: found}
        in_order = {each: measured[each] for each in GRAPHS if each in measured}
        FILE.write_text(json.dumps(in_order, indent=1) + "\n")


if __name__ == "__main__":
    main()
