"""How alike two entities are: the model's cosine, their neighbours' matches, another's votes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch.nn.functional import normalize

from dglkepa._dgl import dgl
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, ScoredLinks, no_links
from dglkepa.tasks.alignment.decoding import sinkhorn
from dglkepa.tasks.alignment.evidence import Evidence
from dglkepa.tasks.alignment.neighbourhoods import Neighbourhoods
from dglkepa.tasks.alignment.pool import Pool
from dglkepa.tasks.alignment.recipe import AlignmentRecipe
from dglkepa.tasks.alignment.shortlist import Vectors, shortlist

CANDIDATES = 20
"""Kept for each entity of either graph. Decoders see these pairs only."""

_LIKELY = 0.05  # the least share of a soft match that is passed on to the neighbours
_SETTLED = 0.001  # rounds end when the firm matches grow by less than this share
_HOPS = 1


@dataclass(frozen=True, eq=False)
class Similarity:
    """The dot product of `vectors`, plus `evidence`, plus the score in `votes`."""

    recipe: AlignmentRecipe
    vectors: Vectors
    evidence: Evidence
    votes: ScoredLinks
    offered: ScoredLinks
    """Pairs to look at even where they have no evidence: the votes and the vectors' nearest."""

    @classmethod
    def of(cls, pair: GraphPair, vectors: Vectors, recipe: AlignmentRecipe) -> Self:
        """Without evidence yet, for the entities that are not seeds."""
        graphs = Neighbourhoods.of(pair.left), Neighbourhoods.of(pair.right)
        if recipe.propagation and vectors[0].size:
            length = recipe.model_weight**0.5
            left, right = (length * _smoothed(*side) for side in zip(vectors, graphs, strict=True))
            vectors = left, right
        votes = pair.votes.rescored(pair.votes.score * recipe.vote_weight * _trust(pair))
        nothing = Evidence.of(graphs, ScoredLinks.certain(no_links()))
        return cls(recipe, vectors, nothing, votes, votes).among(
            Pool.outside(pair.seeds, pair.sizes)
        )

    def among(self, pool: Pool) -> Self:
        """With the vectors' nearest sought afresh within `pool`."""
        if not self.vectors[0].size:
            return self
        nearest = ScoredLinks.union(
            shortlist(self.vectors, pool, CANDIDATES),
            shortlist(self.vectors[::-1], pool.flipped(), CANDIDATES).flipped(),
        )
        return replace(
            self, offered=ScoredLinks.union(self.votes, nearest.rescored(0 * nearest.score))
        )

    def candidates(self, pool: Pool) -> ScoredLinks:
        """The best pairs of every entity in the pool, with their similarity."""
        forward = self.evidence.best(pool, self.vectors, self.offered, CANDIDATES)
        backward = self.evidence.flipped().best(
            pool.flipped(), self.vectors[::-1], self.offered.flipped(), CANDIDATES
        )
        return ScoredLinks.union(forward, backward.flipped())

    def propagated(
        self, known: Links, pool: Pool, on_round: Callable[[int, int], None] | None = None
    ) -> tuple[Self, ScoredLinks]:
        """With evidence from the `known` matches, and its candidates.

        With bootstrapping, each round's likely matches are evidence for the next. They are found
        afresh each time, so a wrong one can be taken back.
        """
        if not self.recipe.propagation:
            return self, self.candidates(pool)
        given = matches = ScoredLinks.certain(known)
        firm_before = 0
        for number in range(1, self.recipe.rounds + 1):
            similarity = replace(self, evidence=Evidence.of(self.evidence.graphs, matches))
            candidates = similarity.candidates(pool)
            if not self.recipe.bootstrapping:
                break
            soft = sinkhorn(candidates)
            firm = int(np.count_nonzero(soft.score > 0.5))
            if on_round is not None:
                on_round(number, firm)
            if firm <= firm_before * (1 + _SETTLED):
                break
            matches, firm_before = ScoredLinks.union(given, soft[soft.score > _LIKELY]), firm
        return similarity, candidates


def _smoothed(vectors: np.ndarray, graph: Neighbourhoods) -> np.ndarray:
    """Each unit vector plus the direction of its neighbours' sum, at length 1."""
    ends = (torch.from_numpy(end[graph.is_first]) for end in (graph.neighbour, graph.entity))
    edges = dgl.graph(tuple(ends), num_nodes=len(vectors))
    smoothed = torch.from_numpy(vectors)
    for _ in range(_HOPS):
        smoothed = normalize(smoothed + normalize(dgl.ops.copy_u_sum(edges, smoothed)))
    return smoothed.numpy()


def _trust(pair: GraphPair) -> float:
    """How much of the other matcher's score on seed entities is right; 1 if it names none."""
    partner = np.full(pair.sizes[0], -1)
    partner[pair.seeds[:, 0]] = pair.seeds[:, 1]
    checked = pair.votes[partner[pair.votes.left] >= 0]
    right = checked[partner[checked.left] == checked.right]
    return float((right.score.sum() + 1) / (checked.score.sum() + 1))
