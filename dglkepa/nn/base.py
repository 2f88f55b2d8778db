"""What every model is: entity fields, relation vectors and one edge function."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from dglkepa._dgl import NID, dgl
from dglkepa.data.graph import RELATION_KEYS, entity_names, flat_edge_types
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.nn.batch import FlatBatch
from dglkepa.nn.fields import EntityField, Fields, random_rows, select, take
from dglkepa.nn.kernels import keeps_kernel
from dglkepa.nn.options import ModelOptions
from dglkepa.ops.norms import squared_norm

EdgeType = tuple[str, str, str]

_FLOATS_AT_ONCE, _FLOATS_AT_ONCE_ON_A_GPU = 2**18, 2**24


def relation_names_of(graph: dgl.DGLGraph) -> list[str]:
    """A name for each edge type, or for each relation id of a flat graph."""
    if (types := flat_edge_types(graph)) is not None:
        return [str(number) for number in range(int(types.max()) + 1)]
    return [":".join(edge_type) for edge_type in graph.canonical_etypes]


class EdgeModel(nn.Module):
    """A model of triples. A subclass writes `edge_udf`; everything else has a general form here.

    With `reverse`, the reverse of relation `r` has the id `r + num_relations`. In shapes, E
    counts edges, B queries and K candidates. *Fields* are a dict of entity vectors by name, each
    of shape (rows, width).

    Args:
        num_entities: The rows of each entity table.
        num_relations: The rows of `relation`, before any reverses.
        dim: The width of the vectors.
        **options: The fields of `ModelOptions`.
    """

    open_pieces: ClassVar[tuple[str, ...]] = ()
    """The members that `fast_distances` follows, whatever a subclass makes of them. A subclass
    that replaces any other piece of the formula loses the fast path."""

    def __init_subclass__(cls) -> None:
        declared = cls.fast_distances is not EdgeModel.fast_distances
        if declared and not keeps_kernel(cls, "fast_distances"):
            cls.fast_distances = EdgeModel.fast_distances  # type: ignore[method-assign]

    def __init__(self, num_entities: int, num_relations: int, dim: int = 100, **options: Any):
        super().__init__()
        self.options = ModelOptions(dim=dim, **options)
        self.dim = dim
        self.num_entities = num_entities
        self.num_relations = num_relations
        self.relation_names: dict[str, int] = {}
        self.entity_names: Vocabulary | None = None
        """Whose rows the entity tables hold, where that is known."""
        self.entity_ids: Tensor | None = None
        """Their ids, where they hold those of only some entities."""
        self.entities = nn.ParameterDict(
            {
                name: random_rows(num_entities, field.width, field.start_length)
                for name, field in self.entity_fields().items()
            }
        )
        if "embedding" not in self.entities:
            raise InputError(f"{type(self).__name__} needs an entity field named 'embedding'.")
        rows = num_relations * (2 if self.options.reverse else 1)
        length = self.options.relation_length or self.options.start_length
        self.relation = random_rows(rows, dim, length)
        self.build()

    @classmethod
    def for_graph(cls, graph: dgl.DGLGraph, dim: int = 100, **options: Any) -> Self:
        """A model with a row for each node of `graph`, and a relation for each edge type.

        Args:
            graph: A DGL graph of any types.
            dim: The width of the vectors.
            **options: The fields of `ModelOptions`.
        """
        model = cls(graph.num_nodes(), len(relation_names_of(graph)), dim, **options)
        model.entity_names = entity_names(graph)
        return model

    @classmethod
    def has_fast_path(cls) -> bool:
        """Whether `distances` has a quicker way than the edge function on each pair."""
        return cls.fast_distances is not EdgeModel.fast_distances

    @property
    def device(self) -> torch.device:
        """Where the edge function runs. The entity tables may stay on the CPU."""
        return self.relation.device

    def entity_fields(self) -> dict[str, EntityField]:
        """The fields that `edge_udf` reads from `edges.src` and `edges.dst`."""
        return {"embedding": EntityField(self.dim, self.options.start_length)}

    def build(self) -> None:
        """Create the parameters that the model has beside `entities` and `relation`."""

    def edge_udf(self, edges: dgl.udf.EdgeBatch) -> dict[str, Tensor]:
        """Each edge's `distance` (lower is more plausible), `residual` and `edge_embedding`.

        Args:
            edges: A DGL `EdgeBatch`, with the entity fields in `src` and `dst`.

        Returns:
            `distance` of shape (E,), and `residual` and `edge_embedding` of shape (E, dim).
        """
        raise NotImplementedError

    def relation_ids(self, edges: dgl.udf.EdgeBatch) -> Tensor:
        """Each edge's relation: from its edge type, or from `dgl.ETYPE` on a flat graph."""
        edge_type = edges.canonical_etype
        if isinstance(edges, FlatBatch) or self.find_relation(edge_type) is None:
            for key in RELATION_KEYS:
                if key in edges.data:
                    return edges.data[key].reshape(-1).long()
        number = self.relation_id(edge_type)
        return self.relation.new_full((edges.batch_size(),), number, dtype=torch.int64)

    def relation_vectors(self, edges: dgl.udf.EdgeBatch) -> Tensor:
        """Each edge's row of `relation`."""
        return take(self.relation, self.relation_ids(edges))

    def relation_id(self, edge_type: EdgeType) -> int:
        """The id of the relation that a canonical edge type stands for."""
        if (number := self.find_relation(edge_type)) is None:
            raise InputError(
                f"The model knows no relation {edge_type[1]!r}. Call attach(graph) first, or give "
                "the edges relation ids in edata[dgl.ETYPE]."
            )
        return number

    def find_relation(self, edge_type: EdgeType) -> int | None:
        """As `relation_id`, or None."""
        names = self.relation_names
        return names.get(":".join(edge_type), names.get(edge_type[1]))

    def name_relations(self, names: Sequence[str]) -> None:
        """Say which edge type, `etype` or `src:etype:dst`, each relation id stands for."""
        if len(names) != self.num_relations:
            raise InputError(f"The model has {self.num_relations} relations, not {len(names)}.")
        self.relation_names = {name: position for position, name in enumerate(names)}

    def attach(self, graph: dgl.DGLGraph) -> None:
        """Put the entity fields into `graph`'s node data. Node types take rows in their order.

        Args:
            graph: A DGL graph with a node for each entity.
        """
        if graph.num_nodes() != self.num_entities:
            raise InputError(
                f"The model has {self.num_entities:,} entities, but the graph has "
                f"{graph.num_nodes():,} nodes."
            )
        if (types := flat_edge_types(graph)) is None:
            if not self.relation_names:
                self.name_relations(relation_names_of(graph))
        elif len(types):
            last = int(types.max())
            # `fit` closes the gaps in a flat graph's ids, and keeps the ids as names.
            had_gaps = last >= self.num_relations and str(last) in self.relation_names
            if had_gaps or last >= len(self.relation):
                raise InputError(
                    f"The graph has the relation id {last}, and the model's end at "
                    f"{self.num_relations - 1}. Number the relations from 0, with no gaps."
                )
        self.entity_names = self.entity_names or entity_names(graph)
        first = 0
        for node_type in graph.ntypes:
            count = graph.num_nodes(node_type)
            for name, table in self.entities.items():
                graph.nodes[node_type].data[name] = table[first : first + count]
            first += count

    def with_entities(self, fields: Fields) -> Self:
        """A model on these entity vectors, detached, that shares all its other weights."""
        other = copy(self)
        other._modules = dict(self._modules)
        vars(other).pop("seen", None)  # a run's note of which facts these tables learnt
        tables = {name: nn.Parameter(rows.detach()) for name, rows in fields.items()}
        other.entities = nn.ParameterDict(tables)
        other.entity_ids = None
        other.num_entities, other.entity_names = len(fields["embedding"]), None
        return other

    def computing_on(self, device: torch.device) -> Self:
        """A copy on `device`, but for the entity tables: it shares those, where they are."""
        moved = deepcopy(self.with_entities({"embedding": torch.empty(0)})).to(device)
        moved = moved.with_entities(dict(self.entities))
        moved.entity_names = self.entity_names
        return moved

    def with_reverses(self, relations: Tensor) -> Tensor:
        """The rows of `relation` for these ids: (directions, relations)."""
        return relations + torch.arange(0, len(self.relation), self.num_relations).unsqueeze(1)

    def lookup(self, ids: Tensor) -> Fields:
        """These entities' rows of each field, on the model's device.

        Args:
            ids: Entity ids, of shape (rows,).
        """
        tables = self.entities.items()
        rows = {name: take(table, ids.to(table.device)).to(self.device) for name, table in tables}
        return self.with_ids(rows, ids)

    def with_ids(self, fields: Fields, ids: Tensor | np.ndarray) -> Fields:
        """`fields` and whose they are, for `edges.edges()`. Kernels have no use for that."""
        if self.has_fast_path():
            return fields
        ids = (
            torch.as_tensor(ids)
            if self.entity_ids is None
            else self.entity_ids[torch.as_tensor(ids)]
        )
        return {NID: ids.to(self.device), **fields}

    def forward(self, head: Fields, relation: Tensor, tail: Fields) -> dict[str, Tensor]:
        """The edge function on a batch of edges, with no graph.

        Args:
            head: Fields with E rows.
            relation: Ids, of shape (E,).
            tail: Fields with E rows.

        Returns:
            What `edge_udf` does.
        """
        return self.edge_udf(FlatBatch(head, relation, tail))

    def triple_distances(self, triples: Tensor) -> Tensor:
        """The distance of each row of (head, relation, tail) ids.

        Args:
            triples: Shape (E, 3).

        Returns:
            Shape (E,).
        """
        heads, relation, tails = triples.T
        return self.edge_distances(self.lookup(heads), relation.to(self.device), self.lookup(tails))

    def edge_distances(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        """Each edge's distance; with `reverse`, the mean of its two directions."""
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
        """Distances from queries to candidates, on the kernels, with gradients.

        Args:
            anchor: Fields of the queries' known ends, with B rows.
            relation: Ids, of shape (B,).
            candidates: Fields of the possible answers.
            heads: Whether the candidates are heads, and not tails.
            choice: Shape (B, K): each query's own rows of `candidates`. By default it meets all.

        Returns:
            Shape (B, K).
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
        floats = _FLOATS_AT_ONCE if relation.is_cpu else _FLOATS_AT_ONCE_ON_A_GPU
        count, step = len(relation) * width, max(1, floats // self.dim)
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

    def ranks_in_place(self, anchors: Tensor) -> bool:
        """Whether `distances` from these vectors makes no copy of the candidates' own."""
        return False

    def tie(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        """How far apart the maps of the two positions are, summed over a batch."""
        return self.relation.new_zeros(())

    def squared_lengths(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        """The sum that weight decay keeps small for a batch."""
        return (squared_norm(head["embedding"]) + squared_norm(tail["embedding"])).sum()

    def start_symmetric(self, relations: Tensor) -> None:
        """Start these relations where they can hold both ways round, if the model has a way."""
