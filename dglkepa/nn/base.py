"""What every model is: entity fields, relation vectors and one edge function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn

from dglkepa._dgl import dgl
from dglkepa.errors import InputError
from dglkepa.nn.options import ModelOptions
from dglkepa.ops.norms import squared_norm

Fields = Mapping[str, Tensor]
"""Entity vectors by field name, a row for each entity."""

_FLOATS_AT_ONCE = 2**20


@dataclass(frozen=True)
class EntityField:
    """One vector that each entity has."""

    width: int
    start_length: float
    """About how long it starts; 0 for zeros."""
    shrinks: bool = False
    """Whether training pulls it toward zero after each step."""


def take(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`, with a quicker backward pass."""
    return table.index_select(0, ids.reshape(-1)).view(*ids.shape, *table.shape[1:])


def select(fields: Fields, ids: Tensor) -> Fields:
    return {name: take(table, ids) for name, table in fields.items()}


def random_rows(count: int, width: int, length: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(count, width).mul_(length / width**0.5))


def random_signs(*shape: int) -> Tensor:
    return torch.randint(2, shape) * 2.0 - 1


class EdgeModel(nn.Module):
    """A model of triples. A subclass writes `edge_udf`; everything else has a general form here.

    `options` are those of `ModelOptions`. With `reverse`, the reverse of relation `r` has the id
    `r + num_relations`.
    """

    def __init__(self, num_entities: int, num_relations: int, dim: int = 100, **options: Any):
        super().__init__()
        self.options = ModelOptions(dim=dim, **options)
        self.dim = dim
        self.num_entities = num_entities
        self.num_relations = num_relations
        self.relation_names: dict[str, int] = {}
        self.entities = nn.ParameterDict(
            {
                name: random_rows(num_entities, field.width, field.start_length)
                for name, field in self.entity_fields().items()
            }
        )
        rows = num_relations * (2 if self.options.reverse else 1)
        self.relation = random_rows(rows, dim, self.options.start_length)
        self.build()

    @classmethod
    def for_graph(cls, graph: dgl.DGLGraph, dim: int = 100, **options: Any) -> Self:
        """A model with a row for each node of `graph`, and a relation for each edge type."""
        return cls(graph.num_nodes(), len(graph.canonical_etypes), dim, **options)

    def entity_fields(self) -> dict[str, EntityField]:
        """The fields that `edge_udf` reads from `edges.src` and `edges.dst`."""
        return {"embedding": EntityField(self.dim, self.options.start_length)}

    def build(self) -> None:
        """Create the parameters that the model has beside `entities` and `relation`."""

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        """Each edge's `distance` (lower is more plausible), `residual` and `edge_embedding`."""
        raise NotImplementedError

    def relation_ids(self, edges: dgl.udf.EdgeBatch) -> Tensor:
        """Each edge's relation: from its edge type, or from `dgl.ETYPE` on a flat graph."""
        edge_type = edges.canonical_etype
        for name in (":".join(edge_type), edge_type[1]) if edge_type else ():
            if name in self.relation_names:
                return self.relation.new_full(
                    (edges.batch_size(),), self.relation_names[name], dtype=torch.int64
                )
        if dgl.ETYPE in edges.data:
            return edges.data[dgl.ETYPE].long()
        raise InputError(
            f"The model knows no relation {edge_type[1]!r}. Call attach(graph) first, or give the "
            "edges relation ids in edata[dgl.ETYPE]."
        )

    def name_relations(self, names: Sequence[str]) -> None:
        """Say which edge type, `etype` or `src:etype:dst`, each relation id stands for."""
        if len(names) != self.num_relations:
            raise InputError(f"The model has {self.num_relations} relations, not {len(names)}.")
        self.relation_names = {name: position for position, name in enumerate(names)}

    def attach(self, graph: dgl.DGLGraph) -> None:
        """Put the entity fields into `graph`'s node data. Node types take rows in their order."""
        if graph.num_nodes() != self.num_entities:
            raise InputError(
                f"The model has {self.num_entities:,} entities, but the graph has "
                f"{graph.num_nodes():,} nodes."
            )
        is_flat = len(graph.etypes) == 1 and dgl.ETYPE in graph.edata
        if not self.relation_names and not is_flat:
            self.name_relations([":".join(edge_type) for edge_type in graph.canonical_etypes])
        first = 0
        for node_type in graph.ntypes:
            count = graph.num_nodes(node_type)
            for name, table in self.entities.items():
                graph.nodes[node_type].data[name] = table[first : first + count]
            first += count

    def with_reverses(self, relations: Tensor) -> Tensor:
        """The rows of `relation` for these ids: (directions, relations)."""
        return relations + torch.arange(0, len(self.relation), self.num_relations).unsqueeze(1)

    def lookup(self, ids: Tensor) -> Fields:
        return select(dict(self.entities), ids)

    def forward(self, head: Fields, relation: Tensor, tail: Fields) -> dict[str, Tensor]:
        """The edge function on a batch of edges, with no graph."""
        positions = torch.arange(len(relation))
        edges = dgl.udf.EdgeBatch(None, positions, None, head, {dgl.ETYPE: relation}, tail)
        return self.edge_udf(edges)

    def triple_distances(self, triples: Tensor) -> Tensor:
        """The distance of each row of (head, relation, tail) ids; with `reverse`, the mean of
        its two directions."""
        heads, relation, tails = triples.T
        head, tail = self.lookup(heads), self.lookup(tails)
        distance = self(head, relation, tail)["distance"]
        if self.options.reverse:
            return (distance + self(tail, relation + self.num_relations, head)["distance"]) / 2
        return distance

    def distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool = False,
        choice: Tensor | None = None,
    ) -> Tensor:
        """Distances from B queries to K candidate tails, or `heads`, as (B, K).

        Every query meets every candidate, unless `choice` (B, K) gives each its own rows of them.
        """
        if heads and self.options.reverse:
            relation, heads = relation + self.num_relations, False
        return self.fast_distances(anchor, relation, candidates, heads, choice)

    def fast_distances(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        """Override this where there is a quicker way than the edge function on each pair."""
        return self.edge_by_edge(anchor, relation, candidates, heads, choice)

    def edge_by_edge(
        self,
        anchor: Fields,
        relation: Tensor,
        candidates: Fields,
        heads: bool,
        choice: Tensor | None,
    ) -> Tensor:
        width = len(next(iter(candidates.values()))) if choice is None else choice.shape[1]
        count, step = len(relation) * width, max(1, _FLOATS_AT_ONCE // self.dim)
        parts = []
        for first in range(0, count, step):
            pair = torch.arange(first, min(first + step, count), device=relation.device)
            query, column = pair // width, pair % width
            near = select(anchor, query)
            far = select(candidates, column if choice is None else choice[query, column])
            head, tail = (far, near) if heads else (near, far)
            parts.append(self(head, relation[query], tail)["distance"])
        return torch.cat(parts).view(-1, width)

    @property
    def works_by_relation(self) -> bool:
        """Whether `distances` costs more for each further relation among its queries."""
        return False

    def tie(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        """How far apart the maps of the two positions are, summed over a batch."""
        return self.relation.new_zeros(())

    def squared_lengths(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        """The sum that weight decay keeps small for a batch."""
        return (squared_norm(head["embedding"]) + squared_norm(tail["embedding"])).sum()

    def start_symmetric(self, relations: Tensor) -> None:
        """Start these relations where they can hold both ways round, if the model has a way."""
