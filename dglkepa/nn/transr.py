"""TransR (Lin et al., 2015) and its position-aware form."""

import torch
from torch import Tensor

from dglkepa.errors import InputError
from dglkepa.nn.fields import Fields, random_signs, take
from dglkepa.nn.transx import HEAD, TAIL, TransX
from dglkepa.ops import matmul
from dglkepa.ops.fused import maps
from dglkepa.ops.products import scaled


class TransR(TransX):
    """The map is `M e`, with a matrix for each relation, at first the identity.

    It is full, `diagonal`, or of 2-by-2 `blocks`. The last two are stored as a row of `Scale`.
    """

    def build(self) -> None:
        if self.options.blocks and self.dim % 2:
            raise InputError(f"2-by-2 blocks need an even dimension, not {self.dim}.")
        self.build_maps(self._with_diagonals(torch.ones_like(self.relation)))
        if self.options.blocks and self.options.turn:
            self.maps[HEAD].data.copy_(self._rotations())

    def _rotations(self) -> Tensor:
        """A reverse starts as its relation's inverse."""
        shares = 2 * torch.rand(self.num_relations, self.dim // 2) - 1
        angles = torch.pi * self.options.turn * torch.cat([shares, -shares])[: len(self.relation)]
        crossed = torch.stack([-angles.sin(), angles.sin()], -1).flatten(1)
        return torch.cat([angles.cos().repeat_interleave(2, 1), crossed], 1)

    def _with_diagonals(self, diagonals: Tensor) -> Tensor:
        if self.options.blocks:
            return torch.cat([diagonals, torch.zeros_like(diagonals)], -1)
        return diagonals if self.options.diagonal else diagonals.diag_embed()

    @property
    def map_kind(self) -> int | None:
        if self.options.blocks:
            return maps.BLOCKS
        return maps.DIAGONAL if self.options.diagonal else maps.MATRIX

    @property
    def maps_are_scales(self) -> bool:
        options = self.options
        has_kernel = options.norm == "l2" if options.blocks else options.diagonal
        return has_kernel and not options.unit_length and self.has_declared_map

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        if not (self.options.diagonal or self.options.blocks):
            return _multiply_by_relation(self.maps[position], relation.flatten(), vector)
        return scaled(self.map_rows(position, relation), vector)


class TransRPA(TransR):
    """TransR with a matrix for each position."""

    position_aware = True

    @torch.no_grad()
    def start_symmetric(self, relations: Tensor) -> None:
        # A reflection is its own inverse. Gradient descent does not find one from the identity.
        rows = self.with_reverses(relations)
        self.maps[TAIL][rows] = self._with_diagonals(random_signs(len(relations), self.dim))
        self.maps[HEAD][rows] = self._with_diagonals(torch.ones(self.dim))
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
