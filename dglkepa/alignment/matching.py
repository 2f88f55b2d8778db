"""From two graphs' vectors to a proposal for every unmatched entity. Test links never come here."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dglkepa.alignment.confidence import (
    UNFITTED,
    Calibration,
    Proposals,
    calibrate,
    without_partners,
)
from dglkepa.alignment.decoding import DECODERS, Decoding
from dglkepa.alignment.embedding import Say
from dglkepa.alignment.metrics import hits_at_1
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.recipe import AlignmentRecipe
from dglkepa.alignment.shortlist import Vectors
from dglkepa.alignment.similarity import Similarity
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, ScoredLinks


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

    @property
    def accepted(self) -> NDArray[np.bool_]:
        return (self.partner >= 0) & (self.confidence >= self.calibration.threshold)


def match(pair: GraphPair, vectors: Vectors, recipe: AlignmentRecipe, say: Say) -> Matching:
    """Choose the decoding and fit the confidence on validation, then match with all known links."""
    start = Similarity.of(pair, vectors, recipe)

    def run(purpose: str, known: Links, pool: Pool) -> tuple[Similarity, ScoredLinks]:
        say(f"Matching, {purpose}")
        return start.propagated(known, pool)

    validation: dict[Decoding, float | None] = dict.fromkeys(DECODERS)
    decoding: Decoding = "sinkhorn" if recipe.decoding == "auto" else recipe.decoding
    calibration = UNFITTED
    if len(pair.valid):
        pool = Pool.outside(pair.seeds, pair.sizes)
        _, usual = run("to validate", pair.seeds, pool)
        validation = {
            name: hits_at_1(decode(usual), pair.valid) for name, decode in DECODERS.items()
        }
        if recipe.decoding == "auto":
            decoding = max(DECODERS, key=lambda name: validation[name] or 0)
        _, hidden = run("with partners hidden", pair.seeds, without_partners(pool, pair.valid))
        trials = (Proposals.of(each, decoding, pair.sizes) for each in (usual, hidden))
        calibration = calibrate(next(trials), next(trials), pair.valid, pool)
    if recipe.threshold is not None:
        calibration = replace(calibration, threshold=recipe.threshold)

    known = pair.known()
    similarity, candidates = run("from all known matches", known, Pool.outside(known, pair.sizes))
    proposals = Proposals.of(candidates, decoding, pair.sizes)
    confidence = calibration.confidence(proposals)
    return Matching(
        similarity, candidates, validation, decoding, calibration, proposals.partner, confidence
    )
