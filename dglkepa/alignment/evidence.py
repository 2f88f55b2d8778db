"""Propagation of matches: two entities are alike if like relations lead to matching neighbours.

    evidence(e, f) = Σ match(t, u) · agreement(r, s) · weights / (size(e) · size(f))

over the edges (e, r, t) of one graph and (f, s, u) of the other. It is about 1 for equal
neighbourhoods, and 0 for nearly all pairs, so a kernel visits only those that it reaches.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dglkepa.alignment.neighbourhoods import (
    Neighbourhoods,
    Rows,
    matched_shares,
    relation_agreement,
)
from dglkepa.alignment.node_types import TypeAgreement
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.shortlist import Vectors, empty_lists, listed
from dglkepa.data.alignment_links import ScoredLinks
from dglkepa.ops.compiling import serial_kernel
from dglkepa.ops.launch import in_parts
from dglkepa.ops.top import offer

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
    def of(
        cls,
        graphs: tuple[Neighbourhoods, Neighbourhoods],
        matches: ScoredLinks,
        max_degree: int = MAX_DEGREE,
    ) -> Self:
        telling = [
            (g.degree <= max_degree) * np.log2(1 + g.degree.clip(1)) ** -0.35 for g in graphs
        ]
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

    def best(
        self, pool: Pool, vectors: Vectors, search: "Search", count: int
    ) -> tuple[ScoredLinks, NDArray[np.float32]]:
        """Each left entity's `count` best pairs by evidence + dot product, apart from the fixed
        ones; and the same score for each fixed pair, or minus infinity outside the pool."""
        entities = np.flatnonzero(pool.left)
        near, far = map(_Side, self.graphs, self.scales, vectors)
        given = pool.right, near, far, Rows.of(self.matches, len(pool.left)), self.agreement, search
        found, scores = empty_lists(len(entities), count)
        fixed = np.full(len(search.fixed.column), -np.inf, np.float32)
        in_parts(
            lambda part: _best(entities[part], *given, found[part], scores[part], fixed),
            len(entities),
        )
        return listed(entities, found, scores), fixed


class Search(NamedTuple):
    """Which pairs to look at, beside those that have evidence."""

    fixed: Rows
    """These are scored however they rank."""
    hints: Rows
    """These compete with the others."""
    types: TypeAgreement

    @classmethod
    def of(cls, fixed: ScoredLinks, hints: ScoredLinks, types: TypeAgreement) -> "Search":
        return cls(Rows.of(fixed, len(types.left)), Rows.of(hints, len(types.left)), types)


class _Side(NamedTuple):
    graph: Neighbourhoods
    scale: NDArray[np.float32]
    vectors: NDArray[np.float32]


@serial_kernel(fastmath={"reassoc", "contract"})
def _best(
    entities: np.ndarray,
    is_open: np.ndarray,
    near: _Side,
    far: _Side,
    matches: Rows,
    agreement: np.ndarray,
    search: Search,
    found: np.ndarray,
    scores: np.ndarray,
    fixed_scores: np.ndarray,
) -> None:
    here, there = near.graph, far.graph
    fixed, hints, types = search.fixed, search.hints, search.types
    total = np.zeros(len(is_open), np.float32)
    reached = np.empty(len(is_open) + 1, np.int32)
    is_reached = ~is_open  # so closed entities are never listed
    for row, entity in enumerate(entities):
        count, own = 0, near.vectors[entity]
        own_fixed = range(fixed.start[entity], fixed.start[entity + 1])
        for at in own_fixed:
            is_reached[fixed.column[at]] = True
        for edge in range(here.start[entity], here.start[entity + 1]):
            neighbour = here.neighbour[edge]
            agrees = agreement[here.relation[edge] ^ 1]  # both edges as the neighbours see them
            for match in range(matches.start[neighbour], matches.start[neighbour + 1]):
                partner = matches.column[match]
                weight = matches.value[match] * here.weight[edge] * near.scale[entity]
                for twin in range(there.start[partner], there.start[partner + 1]):
                    other = reached[count] = there.neighbour[twin]
                    total[other] += weight * there.weight[twin] * agrees[there.relation[twin]]
                    count += 0 if is_reached[other] else 1
                    is_reached[other] = True
        for other in hints.column[hints.start[entity] : hints.start[entity + 1]]:
            reached[count] = other
            count += 0 if is_reached[other] else 1
            is_reached[other] = True
        for at in own_fixed:
            other = fixed.column[at]
            if is_open[other]:
                fixed_scores[at] = total[other] * far.scale[other] + _dot(own, far.vectors, other)
                total[other], is_reached[other] = 0, False
        most = _dot(own, near.vectors, entity)  # all vectors are equally long: no product is larger
        for other in reached[:count]:
            score = total[other] * far.scale[other]
            total[other], is_reached[other] = 0, False
            if (
                score + most > scores[row, -1]
                and types.table[types.left[entity], types.right[other]]
            ):
                score += _dot(own, far.vectors, other)
                offer(found[row], scores[row], other, score, scores.shape[1])


@serial_kernel(fastmath={"reassoc", "contract"})
def _dot(own: np.ndarray, vectors: np.ndarray, row: int) -> np.float32:
    total = np.float32(0)
    for axis in range(len(own)):
        total += own[axis] * vectors[row, axis]
    return total
