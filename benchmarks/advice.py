"""Which models cope with the relations that `analyze` warns of? Writes results/advice.json.

    python benchmarks/advice.py data/village.tsv

It gives the validation MRR of the embedding on each warning's relations, as a mean of three seeds.
"""

import json
import sys
from pathlib import Path

import numpy as np

import dglkepa
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import rank
from dglkepa.structure import analyze_structures

MODELS = {name: {"model": name} for name in ("transe", "transe-pa", "transd", "transd-pa")}
MODELS |= {
    "transr": {"model": "transr"},
    "transr-pa, no symmetric start": {"model": "transr-pa", "symmetric_start": "none"},
    "transr-pa": {"model": "transr-pa"},
    "transedge-cp": {"model": "transedge-cp"},
}


def reciprocal_ranks(facts, **settings):
    run = dglkepa.fit(facts, readout=False, circles=0, refit=False, threads=1, **settings)
    return (1 / rank(run.model, facts, facts.valid, known_answers(facts, "valid"))[1]).mean(0)


def main():
    data = dglkepa.load(sys.argv[1])
    facts, found = data.facts, {}
    relations = np.array(facts.relations.names)[facts.valid[:, 1]]
    advice = analyze_structures(data).advice
    warned = {each.topic: np.isin(relations, each.relations) for each in advice}
    for label, settings in MODELS.items():
        scores = np.mean([reciprocal_ranks(facts, seed=seed, **settings) for seed in range(3)], 0)
        found[label] = {
            f"{topic} ({rows.sum()})": round(scores[rows].mean(), 4)
            for topic, rows in warned.items()
            if rows.any()
        }
        print(label, found[label], flush=True)
    (Path(__file__).parent / "results" / "advice.json").write_text(
        json.dumps(found, indent=1) + "\n"
    )


if __name__ == "__main__":
    main()
