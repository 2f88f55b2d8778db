"""The part of a graph that one host trains on, in ids of its own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.disk import joined, pieces
from dglkepa.data.facts import Facts, Schema
from dglkepa.data.vocabulary import Unnamed
from dglkepa.distributed.job import Job
from dglkepa.distributed.partition import Partition

_STRANGERS, _FEWEST_STRANGERS = 0.1, 20_000
"""Other hosts' entities, drawn at random to be negatives: as a share of its own, and at least."""


class Layout:
    """The tables' rows go host by host, and within a host by entity. Each worker owns a stretch."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._entity_of_row = Partition(job.partition).entity_of_row() if job.partition else None
        hosts = np.array(job.row_starts)
        cuts = hosts[:-1, None] + np.diff(hosts)[:, None] * np.arange(job.workers) // job.workers
        self.rank_starts = np.append(cuts, hosts[-1])

    def host_entities(self, host: int) -> np.ndarray:
        first, stop = self.job.row_starts[host : host + 2]
        if self._entity_of_row is None:
            return np.arange(first, stop)
        return np.sort(self._entity_of_row[first:stop].numpy())

    def host_rows(self, rank: int) -> slice:
        """Which of its host's rows a worker owns."""
        first = self.job.row_starts[rank // self.job.workers]
        return slice(*(self.rank_starts[rank : rank + 2] - first).tolist())

    def rank_entities(self, rank: int) -> np.ndarray:
        return self.host_entities(rank // self.job.workers)[self.host_rows(rank)].copy()


class Region(NamedTuple):
    """A host's entities, their neighbours, and a sample of the rest, in the order of their ids."""

    facts: Facts
    """Its training triples are all those that have an end on this host."""
    entities: np.ndarray
    rows: Tensor
    is_own: np.ndarray
    """For each entity: its id in the whole graph, its row, and whether this host has that."""

    @classmethod
    def of(cls, facts: Facts, layout: Layout) -> "Region":
        job, count = layout.job, len(facts.entities)
        if len(job.hosts) == 1:
            entities = np.arange(count)
            return cls(facts, entities, torch.from_numpy(entities), np.ones(count, bool))
        own, is_own = layout.host_entities(job.host), np.zeros(count, bool)
        is_own[own] = True
        blocks = (facts.train[piece] for piece in pieces(len(facts.train)))
        parts = [block[is_own[block[:, 0]] | is_own[block[:, 2]]] for block in blocks]
        is_seen = is_own.copy()
        strangers = min(count, max(_FEWEST_STRANGERS, int(_STRANGERS * len(own))))
        is_seen[np.random.default_rng(job.host).choice(count, strangers, replace=False)] = True
        for part in parts:
            is_seen[part[:, ::2]] = True
        entities, places = np.flatnonzero(is_seen), is_seen.cumsum(dtype=np.uint32) - 1
        for part in parts:
            part[:, ::2] = places[part[:, ::2]]
        rows = np.empty(len(entities), np.int64)
        for host, first in enumerate(job.row_starts[:-1]):
            theirs = layout.host_entities(host)
            seen = np.flatnonzero(is_seen[theirs])
            rows[places[theirs[seen]]] = first + seen
        local = Facts(
            Unnamed(len(entities)),
            facts.relations,
            joined(parts),
            schema=schema_among(facts.schema, entities),
            undirected=facts.undirected,
        )
        return cls(local, entities, torch.from_numpy(rows), is_own[entities])


def schema_among(schema: Schema | None, entities: np.ndarray) -> Schema | None:
    """For these sorted entities, numbered from 0."""
    if schema is None:
        return None
    ends = np.searchsorted(entities, np.cumsum([0, *schema.node_counts.values()]))
    return replace(
        schema, node_counts=dict(zip(schema.node_counts, np.diff(ends).tolist(), strict=True))
    )
