"""The TransX family: a map of the head, a map of the tail, and a translation between them."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.nn.fields import Fields, take
from dglkepa.nn.kernels import keeps_kernel
from dglkepa.nn.readout import AttentionReadout
from dglkepa.nn.translational import Translational, lay_out
from dglkepa.ops import Scale, pair_distances
from dglkepa.ops.distances import takes_products
from dglkepa.ops.fused.maps import Form
from dglkepa.ops.launch import has_kernels
from dglkepa.ops.matmul import takes_kernel
from dglkepa.ops.norms import squared_norm
from dglkepa.ops.products import Expansion, squared_by_products
from dglkepa.ops.readout import RankOne

HEAD, TAIL = 0, -1
_MAP = ("map", "map_rows")
_SHORTCUTS = ("map_kind", "maps_are_scales", "expand", "amounts")
_IN_FUSED_STEP = (*_MAP, "entity_fields", "distances", "fast_distances", "squared_lengths")


class TransX(Translational):
    """`residual = map(h, HEAD) + r - map(t, TAIL)`. A subclass writes `map`.

    A model whose maps have relation parameters keeps them in `maps`: one table, or for a
    position-aware model two, so that `maps[HEAD]` and `maps[TAIL]` serve both.
    """

    maps: nn.ParameterList
    open_pieces = (*Translational.open_pieces, *_MAP, *_SHORTCUTS, "build_maps")

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        """Where `vector`, the embedding of `entity`, lies for `relation`. Shapes broadcast."""
        raise NotImplementedError

    def build_maps(self, start: Tensor) -> None:
        """Create `maps`. The two positions start equal."""
        self.maps = nn.ParameterList(start.clone() for _ in range(1 + self.position_aware))

    @property
    def map_kind(self) -> int | None:
        """Which map of the fused training kernels this is, if any. A class declares it for its
        own `map`."""
        return None

    @property
    def has_declared_map(self) -> bool:
        """Whether `map` is still the one that `map_kind` was declared for."""
        return keeps_kernel(type(self), "map_kind", _MAP)

    @property
    def has_fused_step(self) -> bool:
        """Whether the fused training kernels compute this class's formula."""
        return self.map_kind is not None and keeps_kernel(type(self), "map_kind", _IN_FUSED_STEP)

    def map_rows(self, position: int, relation: Tensor | None) -> Tensor:
        """The parameters of these relations' maps, or of all, as a map uses them."""
        return self.maps[position] if relation is None else take(self.maps[position], relation)

    def kernel_form(self) -> Form:
        assert self.map_kind is not None
        maps = len(getattr(self, "maps", ()))
        return Form.of(self.map_kind, self.options.unit_length, self.squared, self.dim, maps)

    def kernel_fields(self, entities: Fields) -> list[Tensor]:
        """The vectors, the second vectors and the biases. What the model lacks has no columns."""
        lacking = entities["embedding"].new_empty((len(entities["embedding"]), 0))
        second = entities.get("projection", entities.get("tail_offset", lacking))
        return [entities["embedding"], second, entities.get("bias", lacking)]

    def kernel_relations(self, relation: Tensor | None = None) -> list[Tensor]:
        """The translations of these relations, or of all, and then each of their maps."""
        maps = [self.map_rows(at, relation) for at in range(len(getattr(self, "maps", ())))]
        return [self.relation if relation is None else take(self.relation, relation), *maps]

    @property
    def maps_are_scales(self) -> bool:
        """Whether a map only multiplies by a row of `maps`, which the kernels can do in passing."""
        return False

    def expand(self, queries: Tensor, candidates: Fields, rows: Tensor, which: Tensor) -> Expansion:
        """For a `map` that lets squared distances be matrix products. Query `b` maps the candidates
        by `rows[which[b]]`, from `map_rows`."""
        raise NotImplementedError

    @property
    def expands(self) -> bool:
        has_formula = type(self).expand is not TransX.expand and self.has_declared_map
        return has_formula and self.squared and not self.options.unit_length

    def amounts(self, candidates: Fields, rows: Tensor) -> Tensor:
        """For a `map` that adds a multiple of its row: the multiples, (rows, candidates)."""
        raise NotImplementedError

    @property
    def reads_out_by_amounts(self) -> bool:
        has_formula = type(self).amounts is not TransX.amounts and self.has_declared_map
        attends = self.reads_out and isinstance(self.readout, AttentionReadout)
        return has_formula and attends and not self.options.unit_length

    @property
    def works_by_relation(self) -> bool:
        if self.reads_out:
            return not self.reads_out_by_amounts
        return not (self.maps_are_scales or self.expands)

    def ranks_in_place(self, anchors: Tensor) -> bool:
        is_product = self.maps_are_scales and self.squared and not self.reads_out
        return is_product and self.has_fused_step and takes_kernel(anchors, self.dim)

    def place(self, entity: Fields, relation: Tensor, position: int) -> Tensor:
        vector = self.rescaled(entity["embedding"])
        return self.rescaled(self.map(entity, vector, relation, position))

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        relation = self.relation_ids(edges)
        head, tail = self.place(edges.src, relation, HEAD), self.place(edges.dst, relation, TAIL)
        return self.translate(edges, head, take(self.relation, relation), tail)

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        ranking = choice is None and not torch.is_grad_enabled()
        has_kernel = self.relation.dtype == torch.float32
        if self.reads_out:
            has_kernel = ranking and has_kernels(self.relation)
        if not has_kernel:
            return self.edge_by_edge(anchor, relation, candidates, heads, choice)

        # For heads, query - candidate is minus the residual. Norms and the readout ignore the sign.
        near, sign = (TAIL, -1) if heads else (HEAD, 1)
        queries = self.place(anchor, relation, near).add(take(self.relation, relation), alpha=sign)
        return self.from_queries(queries, anchor, relation, candidates, heads, choice)

    def from_queries(
        self,
        queries: Tensor,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        """`fast_distances`, given the anchors after their map and translation."""
        far = HEAD if heads else TAIL

        def encode(entity: Fields, relation: Tensor) -> tuple[Tensor]:
            return (self.place(entity, relation, far),)

        if self.reads_out_by_amounts:
            assert isinstance(self.readout, AttentionReadout)
            present, which = _grouped(relation)
            rows = self.map_rows(far, present)
            moved = RankOne(rows, self.amounts(candidates, rows), which)
            distances = self.readout.every_pair(queries, candidates["embedding"], moved)
        elif self.reads_out:
            distances = queries.new_empty((len(queries), len(candidates["embedding"])))
            groups = relation if self.works_by_relation else torch.zeros_like(relation)
            for one in groups.unique().unsqueeze(1):
                (placed,), _ = lay_out(encode, candidates, one, None, by_relation=False)
                distances[groups == one] = self.readout.every_pair(queries[groups == one], placed)
        elif self.expands and choice is None:
            present, which = _grouped(relation)
            expansion = self.expand(queries, candidates, self.map_rows(far, present), which)
            return expansion.distances(queries, self.biases(anchor, candidates))
        else:
            scale = None
            if self.maps_are_scales and (choice is None or not self.options.blocks):
                present, which = _grouped(relation)
                scale = Scale(take(self.maps[far], present), which)
            by_relation = scale is None and (self.works_by_relation or hasattr(self, "maps"))
            (placed,), pairs = lay_out(
                _unmapped if scale else encode, candidates, relation, choice, by_relation
            )
            if pairs is None and self.squared and takes_products(queries, scale):
                return squared_by_products(queries, placed, scale, self.biases(anchor, candidates))
            distances = pair_distances(queries, placed, self.squared, pairs, scale)
        return self.with_biases(distances, anchor, candidates, choice)

    def tie(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        if not self.position_aware:
            return super().tie(head, relation, tail)
        present, counts = relation.unique(return_counts=True)
        gaps = take(self.maps[HEAD], present) - take(self.maps[TAIL], present)
        return (gaps.abs().flatten(1).sum(1) * counts).sum()

    def squared_lengths(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        after = squared_norm(self.place(head, relation, HEAD))
        after = after + squared_norm(self.place(tail, relation, TAIL))
        return super().squared_lengths(head, relation, tail) + after.sum()


def _unmapped(entity: Fields, relation: Tensor) -> tuple[Tensor]:
    return (entity["embedding"],)


def _grouped(relation: Tensor) -> tuple[Tensor, Tensor]:
    """Some relations, and each query's place among them. In a step on a GPU, finding the distinct
    ones would hold it up for longer than their repeats take."""
    if relation.is_cpu or not torch.is_grad_enabled():
        return relation.unique(return_inverse=True)
    return relation, torch.arange(len(relation), device=relation.device)
