"""How alike two entities are: the model's cosine, their neighbours' matches and the prior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch.nn.functional import normalize

from dglkepa._dgl import dgl
from dglkepa.alignment.decoding import sinkhorn
from dglkepa.alignment.evidence import Evidence, Search
from dglkepa.alignment.neighbourhoods import Neighbourhoods
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.prior import Prior
from dglkepa.alignment.recipe import AlignmentRecipe
from dglkepa.alignment.shortlist import Vectors, shortlist
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, ScoredLinks, no_links

_LOWEST_BAR = 0.05
_NOTHING = ScoredLinks.certain(no_links())


@dataclass(frozen=True, eq=False)
class Similarity:
    """The dot product of `vectors`, plus `evidence`, plus the `prior`."""

    recipe: AlignmentRecipe
    vectors: Vectors
    evidence: Evidence
    prior: Prior
    nearest: ScoredLinks
    """By the vectors alone. Like the prior's pairs, these are candidates even without evidence."""

    @classmethod
    def of(cls, pair: GraphPair, vectors: Vectors, prior: Prior, recipe: AlignmentRecipe) -> Self:
        """Without evidence yet, for the entities that are not seeds."""
        graphs = Neighbourhoods.of(pair.left), Neighbourhoods.of(pair.right)
        blends = recipe.propagation and vectors[0].size > 0
        if blends:
            vectors = _smoothed(vectors[0], graphs[0]), _smoothed(vectors[1], graphs[1])
        nearest = _nearest(vectors, Pool.outside(pair.given(), pair.sizes), recipe.candidates)
        if blends and len(nearest):
            vectors = _centred(vectors, float(nearest.score.mean()), recipe.model_weight)
        return cls(recipe, vectors, Evidence.of(graphs, _NOTHING), prior, nearest)

    def among(self, pool: Pool) -> Self:
        """With the vectors' nearest sought afresh within `pool`."""
        return replace(self, nearest=_nearest(self.vectors, pool, self.recipe.candidates))

    def evidence_from(self, matches: ScoredLinks) -> Evidence:
        return Evidence.of(self.evidence.graphs, matches, self.recipe.max_degree)

    def without_model(self) -> Self:
        no_vectors = self.vectors[0][:, :0].copy(), self.vectors[1][:, :0].copy()
        return replace(self, vectors=no_vectors, nearest=_NOTHING)

    @cached_property
    def _searches(self) -> tuple[ScoredLinks, Search, Search]:
        refused = ScoredLinks.certain(self.prior.refused)
        fixed = ScoredLinks.union(self.prior.offered, refused.rescored(-np.inf * refused.score))
        backward = Search.of(fixed.flipped(), self.nearest.flipped(), self.prior.types.flipped())
        return fixed, Search.of(fixed, self.nearest, self.prior.types), backward

    def candidates(self, pool: Pool, evidence: Evidence | None = None) -> ScoredLinks:
        """The best pairs of every entity in the pool, with their similarity."""
        evidence, count = evidence or self.evidence, self.recipe.candidates
        count = -(-count // 2) if self.prior.used else count
        fixed, onward, back = self._searches
        forward, scores = evidence.best(pool, self.vectors, onward, count)
        backward, _ = evidence.flipped().best(pool.flipped(), self.vectors[::-1], back, count)
        found = ScoredLinks.union(forward, backward.flipped())
        found = found.rescored(found.score + self.prior.scores(found.left, found.right))
        fixed = fixed.rescored(scores + fixed.score.astype(np.float32))
        return ScoredLinks.joined(fixed[np.isfinite(fixed.score)], found)

    def propagated(
        self, known: Links, pool: Pool, resuming: ScoredLinks | None = None
    ) -> tuple["Similarity", ScoredLinks]:
        """With evidence from the `known` matches and the prior's sure ones, and its candidates.

        With bootstrapping, each round's likely matches are evidence for the next. They are found
        afresh each time, so a wrong one can be taken back. The model joins once they have
        settled: sooner, it would match entities that evidence has yet to reach, often wrongly.
        The rounds may be `resuming` from the candidates of a larger pool.
        """
        if not self.recipe.propagation:
            return self, self.candidates(pool)
        given = ScoredLinks.certain(known)
        matches = ScoredLinks.union(given, pool.within(ScoredLinks.certain(self.prior.start)))
        stages = [self]
        if self.recipe.bootstrapping and resuming is not None:
            soft = self._soft(pool.within(resuming))
            matches = ScoredLinks.union(given, soft[soft.score > self.recipe.least_share])
        elif self.recipe.bootstrapping and self.vectors[0].size:
            stages.insert(0, self.without_model())
        for stage in stages:
            firm_before = 0.0
            for _ in range(self.recipe.rounds):
                evidence = self.evidence_from(matches)
                candidates = stage.candidates(pool, evidence)
                if not self.recipe.bootstrapping:
                    break
                soft = self._soft(candidates)
                matches = ScoredLinks.union(given, soft[soft.score > self.recipe.least_share])
                firm = float(soft.score @ soft.score)  # a count of matches, less for the doubtful
                if abs(firm - firm_before) <= self.recipe.settled * firm:
                    break
                firm_before = firm
        return replace(self, evidence=evidence), candidates

    def _soft(self, candidates: ScoredLinks) -> ScoredLinks:
        """The shares that are passed on. Two entities with no partner, and a neighbour of each,
        would otherwise come to support each other."""
        by_chance = (self.prior.bar * (self.prior.scales(candidates) > 0)).clip(_LOWEST_BAR)
        return sinkhorn(candidates.rescored(candidates.score - by_chance))


def _nearest(vectors: Vectors, pool: Pool, count: int) -> ScoredLinks:
    if not vectors[0].size:
        return _NOTHING
    backward = shortlist(vectors[::-1], pool.flipped(), count)
    return ScoredLinks.union(shortlist(vectors, pool, count), backward.flipped())


def _centred(vectors: Vectors, usual: float, weight: float) -> Vectors:
    """With one more coordinate, so that a dot product is `weight * (cosine - usual)`."""
    left, right = (
        np.pad(rows, ((0, 0), (0, 1)), constant_values=sign * max(usual, 0) ** 0.5) * weight**0.5
        for rows, sign in zip(vectors, (1, -1), strict=True)
    )
    return left, right


def _smoothed(vectors: np.ndarray, graph: Neighbourhoods) -> np.ndarray:
    """Each unit vector plus the direction of its neighbours' sum, at length 1."""
    ends = (torch.from_numpy(end[graph.is_first]) for end in (graph.neighbour, graph.entity))
    edges = dgl.graph(tuple(ends), num_nodes=len(vectors))
    own = torch.from_numpy(vectors)
    return normalize(own + normalize(dgl.ops.copy_u_sum(edges, own))).numpy()
