"""TransEdge (Sun et al., 2019): the translation is an embedding of the edge, ends included."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.nn.fields import EntityField, Fields, random_signs, take
from dglkepa.nn.translational import Translational, dot, lay_out, unit
from dglkepa.ops import matmul, pair_distances
from dglkepa.ops.context import context_distances
from dglkepa.ops.launch import has_kernels


class MLP(nn.Module):
    """Layers of `tanh(W x + b)` on unit-length inputs.

    The first layer's `x` joins `parts` vectors, each of unit length, so `W x + b` is the sum of
    one `share` for each.
    """

    def __init__(self, dim: int, parts: int, layers: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.randn(parts, dim, dim) / dim**0.5)
        self.bias = nn.Parameter(torch.zeros(dim))
        self.rest = MLP(dim, 1, layers - 1) if layers > 1 else None

    @torch.no_grad()
    def start_by_xavier(self) -> None:
        """For two parts. The bias outweighs the inputs, so all pairs start with much the same ψ."""
        dim = len(self.bias)
        self.weights.uniform_(-1, 1).mul_((1 / dim) ** 0.5)
        self.bias.uniform_(-1, 1).mul_((3 / dim) ** 0.5)

    def share(self, part: int, vectors: Tensor) -> Tensor:
        product = matmul(unit(vectors).flatten(0, -2), self.weights[part].T).view_as(vectors)
        return product + self.bias if part == 0 else product

    def forward(self, first: Tensor, second: Tensor | None = None) -> Tensor:
        total = self.share(0, first)
        if second is not None:
            total = total + self.share(1, second)
        output = 2 * (2 * total).sigmoid() - 1  # tanh, several times quicker than torch's own
        return output if self.rest is None else self.rest(output)


class TransEdge(Translational):
    """`residual = h + ψ - t`, where ψ is made from `r` and an interaction vector of each end.

    ψ depends on the pair only through `mlp(*ends)`. A subclass writes `end` and `edge_embedding`.
    The kernel knows two such formulas, and the two classes that have them declare it.
    """

    own_norm = "l2"

    def entity_fields(self) -> dict[str, EntityField]:
        fields = super().entity_fields()
        if self.options.own_context:
            fields["context"] = EntityField(self.dim, self.options.start_length)
        return fields

    def build(self) -> None:
        self.mlp = self.pair_mlp()
        if not self.options.own_context:
            self.to_context = MLP(self.dim, 1, 1)
            nn.init.orthogonal_(self.to_context.weights[0])

    def pair_mlp(self) -> MLP:
        mlp = MLP(self.dim, 2, self.options.layers)
        if not self.options.own_context:  # the form for alignment, which learns better so
            mlp.start_by_xavier()
        return mlp

    def context(self, entity: Fields) -> Tensor:
        if self.options.own_context:
            return entity["context"]
        return self.to_context(entity["embedding"])

    def translation(self, relation: Tensor) -> Tensor:
        return self.rescaled(take(self.relation, relation))

    def end(self, part: int, entity: Fields, relation: Tensor) -> Tensor:
        """What the head (part 0) or the tail (part 1) gives to `mlp`."""
        raise NotImplementedError

    def edge_embedding(self, mixed: Tensor, relation: Tensor) -> Tensor:
        raise NotImplementedError

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        relation = self.relation_ids(edges)
        mixed = self.mlp(self.end(0, edges.src, relation), self.end(1, edges.dst, relation))
        head, tail = (self.rescaled(end["embedding"]) for end in (edges.src, edges.dst))
        edge_embedding = self.rescaled(self.edge_embedding(mixed, relation))
        return self.translate(edges, head, edge_embedding, tail)

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        options = self.options
        fused = options.layers == 1 and (self.squared or not options.unit_length)
        if self.reads_out or not (fused and has_kernels(self.relation)):
            return self.edge_by_edge(anchor, relation, candidates, heads, choice)

        # For heads the kernel gets minus the residual: r and, since tanh is odd, the shares flip.
        def encode(
            entity: Fields, relation: Tensor, part: int = int(not heads)
        ) -> tuple[Tensor, ...]:
            share = self.mlp.share(part, self.end(part, entity, relation))
            return self.rescaled(entity["embedding"]), -share if heads else share

        queries, query_shares = encode(anchor, relation, int(heads))
        far, pairs = lay_out(encode, candidates, relation, choice, self.works_by_relation)
        projected = None
        if isinstance(self, TransEdgeCP):
            projected = -self.translation(relation) if heads else self.translation(relation)

        def with_psi(near: Tensor, far: Tensor, far_shares: Tensor) -> Tensor:
            moved = near if projected is None else near + projected
            return context_distances(
                moved, query_shares, far, far_shares, projected, self.squared, pairs
            )

        distances = with_psi(queries, *far)
        if options.unit_length:
            # |x + ψ/|ψ||², from |x + ψ|², |x|² and |ψ|².
            gaps = pair_distances(queries, far[0], True, pairs)
            psi = with_psi(torch.zeros_like(queries), torch.zeros_like(far[0]), far[1])
            distances = gaps + (distances - gaps - psi) * psi.clamp(min=1e-6).rsqrt() + 1
        return self.with_biases(distances, anchor, candidates, choice)


class TransEdgeCP(TransEdge):
    """Context projection: `ψ = r - (w·r) w`, where `w` is `MLP([h_c; t_c])` at length 1."""

    fast_distances = TransEdge.fast_distances

    def end(self, part: int, entity: Fields, relation: Tensor) -> Tensor:
        return self.context(entity)

    def edge_embedding(self, mixed: Tensor, relation: Tensor) -> Tensor:
        normal, translation = unit(mixed), self.translation(relation)
        return translation - dot(normal, translation) * normal

    @torch.no_grad()
    def start_symmetric(self, relations: Tensor) -> None:
        # ψ must vanish for a true pair, and not from an entity to itself. Here w lies along r
        # just where one context is a reflection of the other, which holds both ways round.
        # The length of r sets how far apart other pairs start; 4 validated best.
        if not len(relations) or self.options.layers > 1:
            return
        direction = unit(random_signs(self.dim))
        self.mlp.weights[0] = torch.eye(self.dim)
        self.mlp.weights[1] = random_signs(self.dim).diag()
        self.mlp.bias[:] = direction
        self.relation[self.with_reverses(relations)] = 4 * direction


class TransEdgeCC(TransEdge):
    """Context compression: `ψ = MLP([MLP([h_c; r]); MLP([t_c; r])])`, from three different MLPs."""

    fast_distances = TransEdge.fast_distances

    def build(self) -> None:
        super().build()
        self.branches = nn.ModuleList(self.pair_mlp() for _ in range(2))

    @property
    def works_by_relation(self) -> bool:
        return True

    def end(self, part: int, entity: Fields, relation: Tensor) -> Tensor:
        return self.branches[part](self.context(entity), self.translation(relation))

    def edge_embedding(self, mixed: Tensor, relation: Tensor) -> Tensor:
        return mixed
