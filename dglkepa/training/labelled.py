"""Training for data whose validation set has false triples, and so is meant for classification."""

from typing import Any

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.evaluation.thresholds import Thresholds, triple_distances
from dglkepa.nn.base import EdgeModel


def labelled_settings(facts: Facts) -> dict[str, Any]:
    """The recipe fields that replace those of `fast` for the default model."""
    return {"reverse": False, "corrupt": "bern"}


def labelled_score(model: EdgeModel, facts: Facts) -> float:
    """Accuracy on the validation triples, under the thresholds that suit them best."""
    triples = np.concatenate([facts.valid, facts.false_valid])
    labels = np.arange(len(triples)) < len(facts.valid)
    distances, relations = triple_distances(model, triples), triples[:, 1]
    thresholds = Thresholds.fit(distances, relations, labels, len(facts.relations))
    return float((thresholds.verdicts(distances, relations) == labels).mean())
