"""The paths of up to five steps that close circles with each relation, and how reliably.

`patterns.py` counts short ones exactly, to describe a graph. These are sampled, and are counted
as a query meets them, to rank its answers. Relations are directed: `relation + num_relations`
asks for heads.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from dglkepa.data.index import Graph
from dglkepa.ops import paths
from dglkepa.ops.launch import in_threads
from dglkepa.structure.arrays import Ids, shuffled

TRIES = 8_000_000
"""Random walks in search of rules, for each unit of effort."""
WORK = 300_000_000
"""Look-ups and edges in counting the rules' cases, likewise."""
_MOST_RULES = 400
_LEAST_CONFIDENCE = 0.001
_QUERIES_AT_ONCE = 48
_PRIOR_CASES = 5
"""False cases added to each rule's, which puts 41 of 50 above 1 of 1."""


@dataclass(frozen=True, eq=False)
class Rules:
    """Sorted by relation, then by length, then by their steps."""

    steps: np.ndarray
    starts: Ids
    """Where each relation's begin."""
    counts: Ids
    """Queries that it answered, candidates that it gave, and how many of those were true."""

    @classmethod
    def mine(cls, graph: Graph, num_relations: int, effort: float = 1) -> "Rules":
        """A relation's share of the work goes by the root of its number of triples."""
        order = shuffled(len(graph.targets))
        order = order[np.argsort(graph.edge_steps[order], kind="stable")]
        degrees = np.diff(graph.edges[graph.groups])
        anchors = np.repeat(np.arange(len(degrees)), degrees)[order]
        answers = graph.targets[order].astype(np.int64)
        firsts = np.searchsorted(graph.edge_steps[order], np.arange(2 * num_relations + 1))
        shares = np.sqrt(np.diff(firsts))
        shares *= effort * min(1, len(order) / 100_000) / shares.sum()

        def of_relation(relation: int) -> tuple[np.ndarray, Ids]:
            asked, share = slice(firsts[relation], firsts[relation + 1]), shares[relation]
            queries = anchors[asked], answers[asked]
            steps = _search(graph, relation, *queries, TRIES * share)
            counts = paths.count_cases(
                graph, steps, _shared(steps), relation, *queries, WORK * share
            )
            kept = counts[:, 2] > _LEAST_CONFIDENCE * counts[:, 1]
            return steps[kept], counts[kept]

        steps, counts = zip(*in_threads(of_relation, range(len(shares))), strict=True)
        return cls(np.concatenate(steps), np.cumsum([0, *map(len, steps)]), np.concatenate(counts))

    def tallies(self, graph: Graph, anchors: Ids, relations: Ids) -> list[np.ndarray]:
        """For each candidate that a query reaches: the query's position, its id and its tallies."""

        def of_queries(first: int) -> list[tuple[np.ndarray, ...]]:
            found, stop = [], min(first + _QUERIES_AT_ONCE, len(anchors))
            room = len(graph.step_bits) + 2**11 * (stop - first - 1)
            while first < stop:
                filled = np.empty(room, np.int64), np.empty((room, paths.TALLIES), np.float32)
                asked = (np.ascontiguousarray(ids[first:stop]) for ids in (anchors, relations))
                ends = paths.tally(graph, *self._layout, *asked, *filled)
                positions = np.repeat(first + np.arange(len(ends)), np.diff(ends, prepend=0))
                found.append((positions, *(column[: ends[-1]] for column in filled)))
                first += len(ends)
            return found

        batches = in_threads(of_queries, range(0, len(anchors), _QUERIES_AT_ONCE))
        return [np.concatenate(column) for column in zip(*chain(*batches), strict=True)]

    @cached_property
    def _layout(self) -> tuple[np.ndarray, ...]:
        """What `paths.tally` reads. The last two say how often a rule's candidate is true, and how
        often one of those that it gives a query is."""
        shared = np.append(_shared(self.steps), 0)
        shared[self.starts] = 0
        queries, candidates, true = self.counts.T
        rates = ((true / (n + _PRIOR_CASES)).astype(np.float32) for n in (candidates, queries))
        return self.steps, shared, self.starts, *rates


def _shared(steps: np.ndarray) -> Ids:
    """How many first steps each rule shares with the one before."""
    return np.append(0, (steps[1:] == steps[:-1]).argmin(1))[: len(steps)]


def _search(graph: Graph, relation: int, anchors: Ids, answers: Ids, tries: float) -> np.ndarray:
    """The rules that were seen to close the most of these triples."""
    count = min(len(anchors), int(np.ceil(tries / 40)))
    each = int(np.clip(tries / max(1, count), 10, 400))
    found = paths.find_circles(graph, anchors[:count], answers[:count], each)
    keys = found[:, 1:] @ np.random.default_rng(0).integers(2**63, size=paths.LONGEST)
    _, firsts, rule = np.unique(keys, return_index=True, return_inverse=True)
    closers = np.unique(rule * count + found[:, 0], return_counts=True)[0]
    witnesses, rules = np.bincount(closers // max(1, count)), found[firsts, 1:]
    lengths = (rules >= 0).sum(1)
    witnesses[(lengths == 1) & (rules[:, 0] == relation)] = 0
    merit = np.where(witnesses >= np.minimum(lengths, 2), witnesses / 2.0**lengths, 0)
    best = np.argsort(-merit, kind="stable")[: min(_MOST_RULES, np.count_nonzero(merit))]
    return rules[best[np.lexsort([*rules[best].T[::-1], lengths[best]])]]
