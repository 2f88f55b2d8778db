"""TransR (Lin et al., 2015) and its position-aware form."""

import torch
from torch import Tensor

from dglkepa.nn.fields import Fields, random_signs, take
from dglkepa.nn.transx import TAIL, TransX
from dglkepa.ops import maps, matmul


class TransR(TransX):
    """The map is `M e`, with each relation's full or `diagonal` matrix, at first the identity."""

    def build(self) -> None:
        self.build_maps(self._with_diagonals(torch.ones_like(self.relation)))

    def _with_diagonals(self, diagonals: Tensor) -> Tensor:
        return diagonals if self.options.diagonal else diagonals.diag_embed()

    @property
    def map_kind(self) -> int | None:
        return maps.DIAGONAL if self.options.diagonal else None

    @property
    def maps_are_scales(self) -> bool:
        return (
            self.options.diagonal and not self.options.unit_length and type(self).map is TransR.map
        )

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        if self.options.diagonal:
            return self.map_rows(position, relation) * vector
        return _multiply_by_relation(self.maps[position], relation.flatten(), vector)


class TransRPA(TransR):
    """TransR with a matrix for each position."""

    position_aware = True

    @torch.no_grad()
    def start_symmetric(self, relations: Tensor) -> None:
        # A reflection is its own inverse. Gradient descent does not find one from the identity.
        rows = self.with_reverses(relations)
        self.maps[TAIL][rows] = self._with_diagonals(random_signs(len(relations), self.dim))
        self.relation[rows] = 0


def _multiply_by_relation(matrices: Tensor, relation: Tensor, vectors: Tensor) -> Tensor:
    """`matrices[relation[i]]` times the vectors in `vectors[i]`, with no copy for each edge."""
    vectors = vectors.expand(len(relation), *vectors.shape[1:])
    if not len(relation):
        return vectors
    order = relation.argsort(stable=True)
    present, counts = relation.unique(return_counts=True)
    groups = zip(take(vectors, order).split(counts.tolist()), take(matrices, present), strict=True)
    products = [matmul(group.flatten(0, -2), matrix.T).view_as(group) for group, matrix in groups]
    return take(torch.cat(products), order.argsort())
