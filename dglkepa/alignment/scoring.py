"""A finished matching, held against test links."""

import numpy as np

from dglkepa.alignment.decoding import DECODERS
from dglkepa.alignment.matching import Matching
from dglkepa.alignment.metrics import hits_at_1, ranking_metrics
from dglkepa.alignment.pool import Pool
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links

Figures = dict[str, float | None]
"""None stands where there were no links to measure on."""


def decoding_figures(pair: GraphPair, matching: Matching, test: Links) -> dict[str, Figures]:
    """For each decoding: the published protocol, among the test entities, and Hits@1 among all."""
    pool = Pool.of(test, pair.sizes)
    among_test = matching.similarity.among(pool).candidates(pool)
    return {
        name: ranking_metrics(decode(among_test), test)
        | {
            "hits@1_among_all": hits_at_1(decode(matching.candidates), test),
            "validation_hits@1": matching.validation[name],
        }
        for name, decode in DECODERS.items()
    }


def verdict_figures(pair: GraphPair, matching: Matching, test: Links) -> Figures:
    """Of the matches at or above the threshold. Precision counts those that touch a test link."""
    left = np.flatnonzero(matching.accepted[: pair.sizes[0]])
    pool = Pool.of(test, pair.sizes)
    checked = np.count_nonzero(pool.left[left] | pool.right[matching.partner[left]])
    right = np.count_nonzero(
        matching.accepted[test[:, 0]] & (matching.partner[test[:, 0]] == test[:, 1])
    )
    return {
        "precision": float(right / checked) if checked else None,
        "recall": float(right / len(test)) if len(test) else None,
    }
