"""How far wording counts beside structure. Each is tested on the other's sure pairs."""

from dataclasses import replace

import numpy as np

from dglkepa.alignment.decoding import clear_choices
from dglkepa.alignment.metrics import partner_ranks
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.prior import Prior
from dglkepa.alignment.similarity import Similarity
from dglkepa.data.alignment_links import Links, ScoredLinks, is_among

_SURE_LEAD = 0.15
_LIGHTEST, _FULL_AT = 0.25, 4
_HIGHEST_BAR, _SEVERAL_NEIGHBOURS = 0.4, 0.45
_NEARLY_ALL = 0.97
# The usual shares of misses, which count as much as so many pairs.
_OF_STRUCTURE, _OF_WORDING, _USUAL_PAIRS = 0.6, 0.15, 10


def balanced(similarity: Similarity, known: Links) -> tuple[Similarity, bool]:
    """With the wording weighted by how often structure misses, over how often wording does; and
    whether structure confirms next to none of the wording's sure pairs."""
    prior = similarity.prior
    if not prior.used:
        return similarity, False
    pool = Pool.outside(known, prior.sizes)
    evidence = similarity.evidence_from(ScoredLinks.certain(prior.likely(known)))
    structure = replace(similarity.without_model(), prior=prior.scaled(0)).candidates(
        pool, evidence
    )
    sure = clear_choices(structure, _SURE_LEAD)
    missed = _misses(structure, pool.within(prior.sure), _OF_STRUCTURE)
    ratio = missed / _misses(pool.within(prior.offered), sure, _OF_WORDING)
    factor = float(np.clip(ratio / _FULL_AT, _LIGHTEST, 1))
    prior = replace(prior.scaled(factor), bar=_bar(prior, factor, sure, pool))
    return replace(similarity, prior=prior), missed > _NEARLY_ALL


def _bar(prior: Prior, factor: float, sure: ScoredLinks, pool: Pool) -> float:
    """High where many entities have no partner, but not far above the wording of a usual match.

    Matches are counted by capture and recapture: the wording's sure pairs, over the share of the
    structure's `sure` pairs that are among them.
    """
    sure = sure[sure.score >= _SEVERAL_NEIGHBOURS]
    worded = pool.within(prior.sure).links()
    matches = len(worded) * (len(sure) + 1) / (is_among(sure.links(), worded).sum() + 1)
    single = max(0, 1 - matches / max(1, min(int(np.count_nonzero(side)) for side in pool)))
    usual = factor * prior.scores(sure.left, sure.right).sum() / (len(sure) + _USUAL_PAIRS)
    return float(min(_HIGHEST_BAR, 2 * single**2, 2 * usual))


def _misses(candidates: ScoredLinks, sure: ScoredLinks, usual: float) -> float:
    """The share of `sure` pairs that do not come first among the candidates."""
    missed = np.count_nonzero(partner_ranks(candidates, sure.links()) > 1)
    return float(missed + usual * _USUAL_PAIRS) / (len(sure) + _USUAL_PAIRS)
