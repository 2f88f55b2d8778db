"""Propagation of matches: two entities are alike if like relations lead to matching neighbours.

    evidence(e, f) = Σ match(t, u) · agreement(r, s) · weights / (size(e) · size(f))

over the edges (e, r, t) of one graph and (f, s, u) of the other. It is about 1 for equal
neighbourhoods, and 0 for nearly all pairs, so a kernel visits only those that it reaches.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dglkepa.alignment.neighbourhoods import (
    Neighbourhoods,
    Rows,
    matched_shares,
    relation_agreement,
)
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.shortlist import Vectors, empty_lists, insert, listed
from dglkepa.data.alignment_links import ScoredLinks

MAX_DEGREE = 2000
"""A neighbour of more entities than this says little, and would cost its degree squared."""

_UNMATCHED_NEIGHBOUR = 0.3  # how much it counts against a pair, where a matched one counts 1
_PRIOR_SIZE = 0.5  # keeps one shared neighbour from being proof


@dataclass(frozen=True, eq=False)
class Evidence:
    graphs: tuple[Neighbourhoods, Neighbourhoods]
    matches: ScoredLinks
    """Weighted by how telling their entities are as neighbours."""
    agreement: NDArray[np.float32]
    scales: Vectors
    """1 / size."""

    @classmethod
    def of(cls, graphs: tuple[Neighbourhoods, Neighbourhoods], matches: ScoredLinks) -> Self:
        telling = [(g.degree <= MAX_DEGREE) * np.log2(1 + g.degree.clip(1)) ** -0.5 for g in graphs]
        scales = []
        for graph, tells, share in zip(
            graphs, telling, matched_shares(matches, graphs), strict=True
        ):
            counts = tells**2 * (_UNMATCHED_NEIGHBOUR + (1 - _UNMATCHED_NEIGHBOUR) * share)
            edges = counts[graph.neighbour] * graph.is_first
            squared_size = np.bincount(graph.entity, edges, len(share)) + _PRIOR_SIZE
            scales.append(squared_size.astype(np.float32) ** -0.5)
        weights = matches.score * telling[0][matches.left] * telling[1][matches.right]
        weighted = matches.rescored(weights)[weights > 0]
        return cls(graphs, weighted, relation_agreement(*graphs, matches), (scales[0], scales[1]))

    def flipped(self) -> "Evidence":
        agreement = np.ascontiguousarray(self.agreement.T)
        return Evidence(self.graphs[::-1], self.matches.flipped(), agreement, self.scales[::-1])

    def best(self, pool: Pool, vectors: Vectors, offered: ScoredLinks, count: int) -> ScoredLinks:
        """Each left entity's `count` best pairs, by evidence + dot product + offered score.

        It looks at the pairs that have evidence, and at those `offered`.
        """
        entities, size = np.flatnonzero(pool.left), len(pool.left)
        near, far = map(_Side, self.graphs, self.scales, vectors)
        matches, offers = Rows.of(self.matches, size), Rows.of(offered, size)
        lists = empty_lists(len(entities), count)
        _best(entities, pool.right, near, far, matches, self.agreement, offers, *lists)
        return listed(entities, *lists)


class _Side(NamedTuple):
    graph: Neighbourhoods
    scale: NDArray[np.float32]
    vectors: NDArray[np.float32]


@njit(cache=True, fastmath={"reassoc", "contract"})
def _best(
    entities: np.ndarray,
    is_open: np.ndarray,
    near: _Side,
    far: _Side,
    matches: Rows,
    agreement: np.ndarray,
    offers: Rows,
    found: np.ndarray,
    scores: np.ndarray,
) -> None:
    here, there = near.graph, far.graph
    total = np.zeros(len(is_open), np.float32)
    reached = np.empty(len(is_open), np.int32)
    is_reached = ~is_open  # so closed entities are never listed
    for row, entity in enumerate(entities):
        count = 0
        for edge in range(here.start[entity], here.start[entity + 1]):
            neighbour = here.neighbour[edge]
            agrees = agreement[here.relation[edge] ^ 1]  # both edges as the neighbours see them
            for match in range(matches.start[neighbour], matches.start[neighbour + 1]):
                partner = matches.column[match]
                weight = matches.value[match] * here.weight[edge] * near.scale[entity]
                for twin in range(there.start[partner], there.start[partner + 1]):
                    other = there.neighbour[twin]
                    total[other] += weight * there.weight[twin] * agrees[there.relation[twin]]
                    if not is_reached[other]:
                        is_reached[other], reached[count] = True, other
                        count += 1
        for offer in range(offers.start[entity], offers.start[entity + 1]):
            other = offers.column[offer]
            total[other] += offers.value[offer] / far.scale[other]
            if not is_reached[other]:
                is_reached[other], reached[count] = True, other
                count += 1
        own = near.vectors[entity]
        most = np.sum(own * own)  # all vectors are equally long, so no dot product is larger
        for other in reached[:count]:
            score = total[other] * far.scale[other]
            total[other], is_reached[other] = 0, False
            if score + most > scores[row, -1]:
                for axis in range(len(own)):
                    score += own[axis] * far.vectors[other, axis]
                if score > scores[row, -1]:
                    insert(found[row], scores[row], other, score)
