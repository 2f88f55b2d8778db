"""A finished matching, held against test links."""

import numpy as np

from dglkepa.alignment.decoding import DECODERS
from dglkepa.alignment.matching import Matching
from dglkepa.alignment.metrics import hits_at_1, ranking_metrics
from dglkepa.alignment.pool import Pool
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, is_among
from dglkepa.scoring.calibration import calibration_error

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


def verdict_figures(pair: GraphPair, matching: Matching, test: Links, is_complete: bool) -> Figures:
    """Of the matches at or above the threshold, and of the confidence in the best candidates.

    A pair is judged if it touches a test link. Where the test links are complete, any pair is
    judged that has node types which one of them has.
    """
    judged = Pool.of(test, pair.sizes)
    if is_complete:
        ends = zip(pair.types, test.T, strict=True)
        judged = Pool(*(np.isin(types.of_entity, types.of_entity[end]) for types, end in ends))
    found = matching.found
    checked = np.count_nonzero(judged.left[found.left] | judged.right[found.right])
    right = np.count_nonzero(is_among(found.links(), test))
    left = np.flatnonzero(matching.partner[: pair.sizes[0]] >= 0)
    left = left[judged.left[left] | judged.right[matching.partner[left]]]
    is_right = is_among(np.c_[left, matching.partner[left]], test)
    return {
        "precision": float(right / checked) if checked else None,
        "recall": float(right / len(test)) if len(test) else None,
        "f1": float(2 * right / (checked + len(test))) if len(test) else None,
        "calibration_error": (
            calibration_error(matching.confidence[left], is_right) if len(left) else None
        ),
    }
