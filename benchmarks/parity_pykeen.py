"""PyKEEN's half of parity.py, which runs it in PyKEEN's own environment."""

import sys

import numpy as np
import pykeen
import torch
from pykeen import models
from pykeen.evaluation import RankBasedEvaluator
from pykeen.triples import CoreTriplesFactory


def build(name, arrays):
    entities, relations = arrays["entities"], arrays["relations"]
    shared = {
        "triples_factory": CoreTriplesFactory(arrays["train"], len(entities), len(relations)),
        "embedding_dim": entities.shape[1] // (2 if name == "complex" else 1),
        "random_seed": 0,
    }
    model = {
        "transe": lambda: models.TransE(scoring_fct_norm=1, **shared),
        "distmult": lambda: models.DistMult(**shared),
        "complex": lambda: models.ComplEx(**shared),
    }[name]()
    tables = model.entity_representations[0], model.relation_representations[0]
    for table, rows in zip(tables, (entities, relations), strict=True):
        if name == "complex":  # PyKEEN keeps each real part beside its imaginary one
            rows = torch.stack(rows.chunk(2, 1), 2).flatten(1)
        (weight,) = table.parameters()
        weight.data = rows
    return model.eval()


def main():
    name, ours, theirs = sys.argv[1:]
    arrays = {key: torch.from_numpy(value) for key, value in np.load(ours).items()}
    model, test = build(name, arrays), arrays["test"]
    evaluator = RankBasedEvaluator(clear_on_finalize=False)
    filters = [arrays["train"], arrays["valid"]]
    evaluator.evaluate(
        model, test, batch_size=64, additional_filter_triples=filters, use_tqdm=False
    )
    ranks = [np.concatenate(evaluator.ranks[side, "realistic"]) for side in ("tail", "head")]
    scores = model.score_hrt(test).detach().flatten().numpy()
    np.savez(theirs, scores=scores, ranks=ranks, version=pykeen.get_version())


if __name__ == "__main__":
    main()
