"""Which models cope with the relations that `analyze` warns of?

    python benchmarks/advice.py DATA [--seeds 3]

It gives the validation MRR of the embedding on each warning's relations, as a mean of the seeds.
"""

import argparse

import numpy as np

import dglkepa
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import rank
from dglkepa.structure import analyze_structures
from dglkepa.text import table

MODELS = ["transe", "transe-pa", "transd", "transd-pa", "transr", "transr-pa", "transedge-cp"]


def reciprocal_ranks(facts, model, seed):
    run = dglkepa.fit(facts, model, seed=seed, readout=False, circles=0, refit=False, threads=1)
    return (1 / rank(run.model, facts, facts.valid, known_answers(facts, "valid"))[1]).mean(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    data = dglkepa.load(options.data)
    facts = data.facts
    scores = [
        np.mean([reciprocal_ranks(facts, model, seed) for seed in range(options.seeds)], 0)
        for model in MODELS
    ]
    relations, rows = np.array(facts.relations.names)[facts.valid[:, 1]], []
    for advice in analyze_structures(data).advice:
        warned = np.isin(relations, advice.relations)
        if warned.any():
            means = (f"{own[warned].mean():.3f}" for own in scores)
            rows.append([advice.topic, f"{warned.sum():,}", *means])
    print(table(["Warning", "Facts", *MODELS], rows))


if __name__ == "__main__":
    main()
