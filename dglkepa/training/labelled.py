"""Training for data whose validation set has false triples, and so is meant for classification."""

from typing import Any

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.evaluation.thresholds import Thresholds, triple_distances
from dglkepa.nn.base import EdgeModel
from dglkepa.training.shape import Shape

_FEWEST_FALSE = 0.5
"""For each true validation triple. Fewer are stray corrections, not a set made for classifying."""
_CATEGORY = 30
"""An entity with this many facts in one position, such as a profession, is a category."""

# A small TransE, whose limit loss makes distances comparable between queries. On a sparse graph a
# freer model learns its few facts by heart.
_SPARSE = {
    "model": "transe",
    "norm": "l2",
    "reverse": False,
    "bias": False,
    "start_length": 0.01,
    "loss": "limit",
    "pull": 0,
    "decay": 0,
    "adagrad_start": 0,
    "related_share": 0,
    "linked": 0,
    "corrupt": "bern",
    "frequent_share": 0,
    "whole_softmax": False,
    "symmetric_fill": None,
    "average": 0,
    "filter_negatives": True,
    "self_negative": False,
    "batch_size": 8192,
    "cool_down": 0.5,
    "patience": None,
    "dim": 20,
    "rate": 0.3,
    "true_limit": 0,
    "false_limit": 4,
    "false_weight": 0.03,
    "negatives": 16,
    "select_by": "accuracy",
}
_EXAMPLES = 40_000_000


def labelled_settings(facts: Facts) -> dict[str, Any]:
    """The recipe fields that replace those of `fast` for the default model."""
    is_labelled = 0 < _FEWEST_FALSE * len(facts.valid) <= len(facts.false_valid)
    if not is_labelled or not Shape.of(facts).sparse or _is_about_categories(facts):
        return {}
    return _SPARSE | {"epochs": min(400, max(10, _EXAMPLES // len(facts.train)))}


def _is_about_categories(facts: Facts) -> bool:
    """Whether most validation facts have a category at one end."""
    counts = facts.index(facts.train).counts(
        *Queries.both_ways(facts.valid, len(facts.relations))[:2]
    )
    return bool(np.median(counts.reshape(2, -1).max(0)) >= _CATEGORY)


def labelled_score(model: EdgeModel, facts: Facts) -> float:
    """Accuracy on the validation triples, under the thresholds that suit them best."""
    triples = np.concatenate([facts.valid, facts.false_valid])
    labels = np.arange(len(triples)) < len(facts.valid)
    distances, relations = triple_distances(model, triples), triples[:, 1]
    thresholds = Thresholds.fit(distances, relations, labels, len(facts.relations))
    return float((thresholds.verdicts(distances, relations) == labels).mean())
