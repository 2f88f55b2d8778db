"""Each entity's best candidate, with the features that its confidence is computed from."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from dglkepa.alignment.decoding import DECODERS, Decoding, runners_up, sinkhorn
from dglkepa.alignment.metrics import TIE
from dglkepa.alignment.prior import Prior
from dglkepa.data.alignment_links import ScoredLinks
from dglkepa.data.io.grid import Mask

_USUAL_WORDING = 0.15
# An entity may have several partners if each is nearly as good as the best, is worded nearly as it
# is, and shares neighbours with it. More than a few such are a crowd that cannot be told apart.
_NEARLY, _SAME_WORDING, _SOME_NEIGHBOURS, _MOST_PARTNERS = 0.8, 0.85, 0.25, 3


class Proposals(NamedTuple):
    """A row for each entity of the left graph, then of the right."""

    partner: NDArray[np.int64]
    """Its id in the other graph, or -1 where there is no candidate."""
    similarity: NDArray[np.float64]
    features: NDArray[np.float64]
    """1, the log-odds under Sinkhorn, the structure's score, the lead, and the wording's score."""
    is_clear: Mask
    """Whether the pair is the clear first choice of both, or one of a few that share an entity."""

    @classmethod
    def of(
        cls, candidates: ScoredLinks, decoding: Decoding, prior: Prior, one_to_one: bool
    ) -> Self:
        shares = sinkhorn(candidates).score
        decoded = shares if decoding == "sinkhorn" else DECODERS[decoding](candidates).score
        ends = candidates.left, candidates.right
        others = [runners_up(end, decoded) for end in ends]
        is_mutual = decoded - np.maximum(*others) > TIE * np.abs(decoded)
        closest = [runners_up(end, candidates.score).clip(0) for end in ends]
        shared = np.zeros(len(candidates), bool)
        if prior.used and not one_to_one:
            shared = _shared(candidates, closest, prior)
        sizes = prior.sizes
        chosen = np.full(sum(sizes), -1)
        for end, first_row, other in zip(ends, (0, sizes[0]), others, strict=True):
            for best in np.flatnonzero(decoded >= other), np.flatnonzero(shared):
                best = best[np.argsort(candidates.score[best], kind="stable")]
                chosen[first_row + end[best]] = best
        rows = np.flatnonzero(chosen >= 0)
        at, pairs = chosen[rows], candidates[chosen[rows]]
        # A pair is off if one of its entities has gone to a shared partner.
        is_kept = chosen[pairs.left] == chosen[sizes[0] + pairs.right]
        wording = prior.scores(pairs.left, pairs.right)
        lead = pairs.score - np.maximum(closest[0][at], closest[1][at])
        features = [
            np.ones(len(pairs)),
            logit(np.where(shared[at], 0.5, shares[at].clip(0.01, 0.99))),
            (pairs.score - wording).clip(max=1),
            lead.clip(-0.3, 0.3),
            wording.clip(max=1.5) - _USUAL_WORDING * prior.scales(pairs),
        ]
        count = len(chosen)
        found = cls(
            np.full(count, -1), np.zeros(count), np.zeros((count, 5)), np.zeros(count, bool)
        )
        found.partner[rows] = np.where(rows < sizes[0], pairs.right, pairs.left)
        found.similarity[rows], found.features[rows] = pairs.score, np.stack(features, axis=1)
        found.is_clear[rows] = is_mutual[at] & is_kept | shared[at]
        return found

    def at(self, rows: np.ndarray) -> "Proposals":
        return Proposals(*(column[rows] for column in self))

    def followed_by(self, others: "Proposals") -> "Proposals":
        return Proposals._make(np.concatenate(each) for each in zip(self, others, strict=True))


def _shared(candidates: ScoredLinks, closest: list[np.ndarray], prior: Prior) -> Mask:
    """The pairs in which two or three entities of one graph all seem to be one of the other."""
    shared, score = np.zeros(len(candidates), bool), candidates.score
    for end, own, other in (candidates.right, *closest), (candidates.left, *closest[::-1]):
        at = np.flatnonzero((_NEARLY * score > own) & (score >= _NEARLY * other))
        at = at[np.bincount(end[at])[end[at]] > 1]
        wording = prior.scores(candidates.left[at], candidates.right[at])
        at = at[
            (wording >= _SAME_WORDING * prior.scale) & (score[at] - wording >= _SOME_NEIGHBOURS)
        ]
        partners = np.bincount(end[at])[end[at]]
        shared[at[(partners > 1) & (partners <= _MOST_PARTNERS)]] = True
    return shared
