"""From a prior and vectors to a proposal for every unmatched entity. Test links never come here."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from dglkepa.alignment import confidence
from dglkepa.alignment.balance import balanced
from dglkepa.alignment.confidence import LINKS_TO_TRUST, UNFITTED, Calibration
from dglkepa.alignment.decoding import DECODERS, Decoding, sinkhorn
from dglkepa.alignment.decoys import Hiding, hidings
from dglkepa.alignment.embedding import Say
from dglkepa.alignment.metrics import hits_at_1
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.prior import Prior
from dglkepa.alignment.proposals import Proposals
from dglkepa.alignment.recipe import AlignmentRecipe
from dglkepa.alignment.shortlist import Vectors
from dglkepa.alignment.similarity import Similarity
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import ScoredLinks

_FEWEST_TO_HIDE = 100
_DOUBTED_WEIGHTS = 0, 1 / 3, 1
"""What validation tries, as shares of the prior's weights, where the seeds cast doubt on it."""


@dataclass(frozen=True, eq=False)
class Matching:
    similarity: Similarity
    candidates: ScoredLinks
    """Among all unmatched entities."""
    validation: dict[Decoding, float | None]
    """Each decoding's Hits@1 on the validation links, among all entities that are no seeds."""
    decoding: Decoding
    calibration: Calibration
    partner: NDArray[np.int64]
    """The best candidate of each left entity, then of each right one, or -1."""
    confidence: NDArray[np.float64]
    notes: list[str]

    @cached_property
    def accepted(self) -> NDArray[np.bool_]:
        return (self.partner >= 0) & (self.confidence >= self.calibration.threshold)

    @cached_property
    def found(self) -> ScoredLinks:
        """The accepted pairs, with their confidence."""
        rows, first = np.flatnonzero(self.accepted), self.similarity.prior.sizes[0]
        left = np.where(rows < first, rows, self.partner[rows])
        right = np.where(rows < first, self.partner[rows], rows - first)
        return ScoredLinks.union(ScoredLinks(left, right, self.confidence[rows]))


def match(
    pair: GraphPair, vectors: Vectors, prior: Prior, recipe: AlignmentRecipe, say: Say
) -> Matching:
    """Choose the weights and the decoding on validation, match with all known links, and fit the
    confidence."""
    start, is_unconfirmed = balanced(Similarity.of(pair, vectors, prior, recipe), pair.given())
    validation: dict[Decoding, float | None] = dict.fromkeys(DECODERS)
    decoding: Decoding = "sinkhorn" if recipe.decoding == "auto" else recipe.decoding
    calibration = UNFITTED

    def proposed(candidates: ScoredLinks) -> Proposals:
        return Proposals.of(candidates, decoding, start.prior, recipe.one_to_one)

    if len(pair.valid):
        start, usual = _validated(pair, start, say)
        validation = {
            name: hits_at_1(decode(usual), pair.valid) for name, decode in DECODERS.items()
        }
        if len(pair.valid) >= LINKS_TO_TRUST or not start.prior.used:
            if recipe.decoding == "auto":
                decoding = max(DECODERS, key=lambda name: validation[name] or 0)
            say("Fitting the confidences")
            pool = Pool.outside(pair.given(), pair.sizes)
            hiding = Hiding.of(pool, pair.valid)
            wrong = proposed(start.propagated(pair.given(), hiding.pool, usual)[1]).at(
                hiding.orphans
            )
            calibration = confidence.fit_on_validation(proposed(usual), wrong, pair.valid, pool)
        del usual

    say("Matching")
    known, pool = pair.known(), Pool.outside(pair.known(), pair.sizes)
    similarity, candidates = start.propagated(known, pool)
    proposals = proposed(candidates)
    likely = confidence.likely_links(proposals, pool)
    if calibration is UNFITTED and len(likely) >= _FEWEST_TO_HIDE:
        say("Fitting the confidences")
        runs = hidings(pool, likely)
        wrong = reduce(
            Proposals.followed_by,
            (proposed(run.pool.within(candidates)).at(run.orphans) for run in runs),
        )
        orphans, graphs = np.concatenate([run.orphans for run in runs]), start.evidence.graphs
        calibration = confidence.fit_on_decoys(proposals, wrong, orphans, pool, graphs)
    if recipe.threshold is not None:
        calibration = replace(calibration, threshold=recipe.threshold)
    notes = [
        f"The {kind} do not help to find the known matches, and are not used."
        for kind, weight in start.prior.weights.items()
        if not weight
    ]
    if is_unconfirmed and not len(pair.seeds):
        notes.append(
            "The graphs' links confirm almost none of the matches by names and values. Confidences "
            "assume that these mean the same in both graphs: check some, or give --seeds."
        )
    chances = calibration.confidence(proposals)
    return Matching(
        similarity, candidates, validation, decoding, calibration, proposals.partner, chances, notes
    )


def _validated(pair: GraphPair, start: Similarity, say: Say) -> tuple[Similarity, ScoredLinks]:
    """`start` with the prior's best weights, and its candidates from the seeds alone."""

    def trial(share: float) -> tuple[float | None, Similarity, ScoredLinks]:
        say("Matching, to validate" + f" names at {share:.0%} of their weight" * is_doubted)
        weighed = replace(start, prior=start.prior.scaled(share)) if share < 1 else start
        _, candidates = weighed.propagated(pair.given(), Pool.outside(pair.given(), pair.sizes))
        return hits_at_1(sinkhorn(candidates), pair.valid), weighed, candidates

    is_doubted = bool(start.prior.used) and not start.prior.is_trusted
    trials = map(trial, _DOUBTED_WEIGHTS if is_doubted else [1])
    return max(trials, key=lambda each: each[0] or 0)[1:]
