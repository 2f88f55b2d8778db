"""Ranks of true answers among all entities, in blocks of bounded size."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.candidates import Candidates, EntitySet
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields
from dglkepa.ops.devices import full_precision
from dglkepa.ops.launch import uninitialised
from dglkepa.ops.ranks import count_ranks

BLOCK_BYTES = 2**28
"""The most that one block of distances takes, unless a single query needs more."""
_MOST_QUERIES = 384
_FLOATS_OF_CANDIDATES = 2**22


@torch.no_grad()
def distance_blocks(
    model: EdgeModel, candidates: Candidates, anchor: np.ndarray, relation: np.ndarray
) -> Iterator[tuple[slice, EntitySet, Tensor]]:
    """For queries in `block_order`: slices of them, their candidates, and the distances.

    As in `Queries`, a query for a head has `relation + num_relations`.
    """
    count, sets = model.num_relations, candidates.sets(anchor, relation)
    alike = np.stack([sets, relation if model.works_by_relation else relation // count])
    bounds = np.flatnonzero(np.diff(alike, prepend=-1, append=-1).any(0))
    entity_set = lru_cache(16)(candidates.__getitem__)
    for first, stop in pairwise(bounds.tolist() if len(anchor) else ()):
        entities, heads = entity_set(int(sets[first])), bool(relation[first] >= count)
        step = queries_in_a_block(len(entities))
        for start in range(first, stop, step):
            block = slice(start, min(start + step, stop))
            fields = model.lookup(torch.from_numpy(anchor[block]))
            relations = torch.from_numpy(relation[block] % count)
            yield block, entities, block_distances(model, fields, relations, entities, heads)


def queries_in_a_block(candidates: int) -> int:
    return max(1, min(_MOST_QUERIES, BLOCK_BYTES // (4 * max(1, candidates))))


def block_order(anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
    """The order that puts queries with the same relation and candidates side by side."""
    return np.lexsort((anchor, relation))


@full_precision()
def block_distances(
    model: EdgeModel, fields: Fields, relation: Tensor, candidates: EntitySet, heads: bool
) -> Tensor:
    """From the anchors with these `fields`."""
    relation = relation.to(model.device)
    step = _FLOATS_OF_CANDIDATES // max(model.dim, 256)
    if candidates.is_one_run and model.ranks_in_place(fields["embedding"]):
        step = len(candidates)

    def part(first: int) -> Tensor:
        rows = candidates.rows(first, step)
        vectors = {name: table[rows].to(model.device) for name, table in model.entities.items()}
        ids = candidates.ids[first : first + step]
        return model.distances(fields, relation, model.with_ids(vectors, ids), heads)

    if 0 < len(candidates) <= step:
        return part(0)
    shape = len(relation), len(candidates)
    distances = (
        uninitialised(*shape) if relation.is_cpu else torch.empty(shape, device=model.device)
    )
    for first in range(0, len(candidates), step):
        distances[:, first : first + step] = part(first)
    return distances


@torch.no_grad()
@full_precision()
def answer_distances(model: EdgeModel, queries: Queries) -> np.ndarray:
    """What `distance_blocks` gives for each query's answer."""
    rows = (
        np.column_stack(queries) if model.options.reverse else queries.triples(model.num_relations)
    )
    distances = [
        model(model.lookup(part[:, 0]), part[:, 1].to(model.device), model.lookup(part[:, 2]))[
            "distance"
        ].cpu()
        for part in torch.from_numpy(rows).split(2**18 // model.dim + 1)
        if len(part)
    ]
    return torch.cat([torch.empty(0), *distances]).numpy()


class Ranking:
    """The ranks of some triples' tails and heads, counted as the blocks of distances come.

    `anchor` and `relation` are the distinct queries, in `block_order`.
    """

    def __init__(self, triples: Triples, known: TripleIndex) -> None:
        queries = Queries.both_ways(triples, known.num_relations)
        queries = queries._replace(relation=known.asked_as[queries.relation])
        self._order = block_order(*queries[:2])
        queries = queries.pick(self._order)
        is_new = np.diff(known.key(*queries[:2]), prepend=-1) != 0
        self.anchor, self.relation, _ = queries.pick(is_new)
        self._known = known.answers
        self._bounds = np.append(np.flatnonzero(is_new), len(is_new))
        self._answers = is_new.cumsum() - 1, queries.answer, known.spans(*queries[:2])
        self._ranks, self._done = np.empty((4, len(is_new))), 0

    def count(self, candidates: EntitySet, distances: Tensor) -> None:
        """Take the distances of the next queries."""
        first, self._done = self._done, self._done + len(distances)
        served = slice(self._bounds[first], self._bounds[self._done])
        rows, answers, spans = (each[served] for each in self._answers)
        self._ranks[:, self._order[served]] = count_ranks(
            distances, rows - first, answers, spans, self._known, candidates.columns
        )

    @property
    def ranks(self) -> np.ndarray:
        """Indexed by their kind in `count_ranks`, by [tail, head] and by triple."""
        return self._ranks.reshape(4, 2, -1)


def rank(model: EdgeModel, facts: Facts, triples: Triples, known: TripleIndex) -> np.ndarray:
    """`Ranking.ranks` by the model's distances."""
    ranking = Ranking(triples, known)
    asked = ranking.anchor, ranking.relation
    for _, candidates, distances in distance_blocks(model, facts.candidates, *asked):
        ranking.count(candidates, distances)
    return ranking.ranks
