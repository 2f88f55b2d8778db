"""How alike two entities are: the model's cosine, their neighbours' matches, another's votes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch.nn.functional import normalize

from dglkepa._dgl import dgl
from dglkepa.alignment.decoding import sinkhorn
from dglkepa.alignment.evidence import Evidence
from dglkepa.alignment.neighbourhoods import Neighbourhoods
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.recipe import AlignmentRecipe
from dglkepa.alignment.shortlist import Vectors, shortlist
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, ScoredLinks, no_links

CANDIDATES = 20
"""Kept for each entity of either graph. Decoders see these pairs only."""

_LIKELY = 0.05  # the least share of a soft match that is passed on to the neighbours
_SETTLED = 0.002  # rounds end when the count of matches changes by less than this share
_NOTHING = ScoredLinks.certain(no_links())


@dataclass(frozen=True, eq=False)
class Similarity:
    """The dot product of `vectors`, plus `evidence`, plus the score in `votes`."""

    recipe: AlignmentRecipe
    vectors: Vectors
    evidence: Evidence
    votes: ScoredLinks
    nearest: ScoredLinks
    """By the vectors alone. Like the votes, these are candidates even without evidence."""

    @classmethod
    def of(cls, pair: GraphPair, vectors: Vectors, recipe: AlignmentRecipe) -> Self:
        """Without evidence yet, for the entities that are not seeds."""
        graphs = Neighbourhoods.of(pair.left), Neighbourhoods.of(pair.right)
        blends = recipe.propagation and vectors[0].size > 0
        if blends:
            vectors = _smoothed(vectors[0], graphs[0]), _smoothed(vectors[1], graphs[1])
        nearest = _nearest(vectors, Pool.outside(pair.seeds, pair.sizes))
        if blends and len(nearest):
            vectors = _centred(vectors, float(nearest.score.mean()), recipe.model_weight)
        votes = pair.votes.rescored(pair.votes.score * recipe.vote_weight * _trust(pair))
        return cls(recipe, vectors, Evidence.of(graphs, _NOTHING), votes, nearest)

    def among(self, pool: Pool) -> Self:
        """With the vectors' nearest sought afresh within `pool`."""
        return replace(self, nearest=_nearest(self.vectors, pool))

    def candidates(self, pool: Pool) -> ScoredLinks:
        """The best pairs of every entity in the pool, with their similarity."""
        offered = ScoredLinks.union(self.votes, self.nearest.rescored(0 * self.nearest.score))
        forward = self.evidence.best(pool, self.vectors, offered, CANDIDATES)
        backward = self.evidence.flipped().best(
            pool.flipped(), self.vectors[::-1], offered.flipped(), CANDIDATES
        )
        return ScoredLinks.union(forward, backward.flipped())

    def propagated(self, known: Links, pool: Pool) -> tuple["Similarity", ScoredLinks]:
        """With evidence from the `known` matches, and its candidates.

        With bootstrapping, each round's likely matches are evidence for the next. They are found
        afresh each time, so a wrong one can be taken back. The model joins once they have
        settled: sooner, it would match entities that evidence has yet to reach, often wrongly.
        """
        if not self.recipe.propagation:
            return self, self.candidates(pool)
        given = matches = ScoredLinks.certain(known)
        stages = [self]
        if self.recipe.bootstrapping and self.vectors[0].size:
            no_vectors = self.vectors[0][:, :0].copy(), self.vectors[1][:, :0].copy()
            stages.insert(0, replace(self, vectors=no_vectors, nearest=_NOTHING))
        for stage in stages:
            firm_before = 0.0
            for _ in range(self.recipe.rounds):
                similarity = replace(stage, evidence=Evidence.of(self.evidence.graphs, matches))
                candidates = similarity.candidates(pool)
                if not self.recipe.bootstrapping:
                    break
                soft = sinkhorn(candidates)
                matches = ScoredLinks.union(given, soft[soft.score > _LIKELY])
                firm = float(soft.score @ soft.score)  # a count of matches, less for the doubtful
                if abs(firm - firm_before) <= _SETTLED * firm:
                    break
                firm_before = firm
        return similarity, candidates


def _nearest(vectors: Vectors, pool: Pool) -> ScoredLinks:
    if not vectors[0].size:
        return _NOTHING
    backward = shortlist(vectors[::-1], pool.flipped(), CANDIDATES)
    return ScoredLinks.union(shortlist(vectors, pool, CANDIDATES), backward.flipped())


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


def _trust(pair: GraphPair) -> float:
    """How much of the other matcher's score on seed entities is right; 1 if it names none."""
    partner = np.full(pair.sizes[0], -1)
    partner[pair.seeds[:, 0]] = pair.seeds[:, 1]
    checked = pair.votes[partner[pair.votes.left] >= 0]
    right = checked[partner[checked.left] == checked.right]
    return float((right.score.sum() + 1) / (checked.score.sum() + 1))
