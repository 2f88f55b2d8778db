"""Models whose score is a query's dot product with the tail. They rank by a matrix product."""

from __future__ import annotations

from typing import ClassVar

from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields, take
from dglkepa.ops import matmul
from dglkepa.ops.norms import squared_norm


class Bilinear(EdgeModel):
    """`distance = -query(h, r) · t`. A subclass writes `query`.

    The residual holds the terms of that sum, and the edge embedding is `r`.
    """

    open_pieces: ClassVar[tuple[str, ...]] = ("query",)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # The class that writes `query` owns the formula. Only the fast path asks it for heads, so
        # a later `query` could suit the edge function and not the fast path.
        if cls.query is not Bilinear.query:
            cls.open_pieces = ()
            cls.fast_distances = cls.fast_distances  # type: ignore[method-assign]

    def query(self, anchor: Tensor, relation: Tensor, heads: bool) -> Tensor:
        """From vectors (B, n), the one whose dot product with a tail, or a head, is the score."""
        raise NotImplementedError

    def answer(self, entity: Fields) -> Tensor:
        """The vector that meets a query."""
        return entity["embedding"]

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        relation = self.relation_vectors(edges)
        terms = -self.query(edges.src["embedding"], relation, False) * self.answer(edges.dst)
        return {"residual": terms, "edge_embedding": relation, "distance": terms.sum(-1)}

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        queries = -self.query(anchor["embedding"], take(self.relation, relation), heads)
        if choice is None:
            return matmul(queries, self.answer(candidates).T)
        return (take(self.answer(candidates), choice) * queries.unsqueeze(1)).sum(-1)

    def squared_lengths(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        # As in TransX, the lengths before and after the map. Else `r` would just grow.
        vectors = take(self.relation, relation)
        ends = (head["embedding"], False), (tail["embedding"], True)
        after = sum(squared_norm(self.query(end, vectors, heads)).sum() for end, heads in ends)
        return super().squared_lengths(head, relation, tail) + after
