"""The scores by which validation picks presets and weights. Neither reads the test triples."""

from collections.abc import Callable

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.evaluation.link_prediction import known_answers, validation_sample
from dglkepa.evaluation.metrics import metrics
from dglkepa.evaluation.ranking import rank
from dglkepa.evaluation.thresholds import Thresholds, triple_distances
from dglkepa.nn.base import EdgeModel

Measure = Callable[[EdgeModel], float]


def mrr_on(facts: Facts, count: int) -> Measure:
    """Filtered MRR on a fixed sample of so many validation triples."""
    sample, known = validation_sample(facts, count), known_answers(facts, "valid")
    return lambda model: metrics(rank(model, facts, sample, known)[1])["mrr"]


def accuracy_on(facts: Facts) -> Measure:
    """Accuracy on the true and the false validation triples, under the best thresholds for them."""
    triples = np.concatenate([facts.valid, facts.false_valid])
    labels, relations = np.arange(len(triples)) < len(facts.valid), triples[:, 1]

    def accuracy(model: EdgeModel) -> float:
        distances = triple_distances(model, triples)
        thresholds = Thresholds.fit(distances, relations, labels, len(facts.relations))
        return float((thresholds.verdicts(distances, relations) == labels).mean())

    return accuracy
