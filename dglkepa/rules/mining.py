"""Finding the paths of up to five steps that close circles with each relation, and how reliably."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dglkepa.data.disk import PIECE
from dglkepa.data.index import Graph
from dglkepa.data.sorting import search, stable_order
from dglkepa.ops import paths, votes
from dglkepa.ops.launch import in_threads
from dglkepa.ops.overlap import PRIOR_CASES

TRIES = 8_000_000
"""Random walks in search of rules, for each unit of effort."""
WORK = 1_500_000_000
"""Look-ups and edges in learning the rules' weights, likewise."""
QUERY_WORK = 15_000
"""A relation's rules may cost a query this much on average, or more if it has few facts."""
_PASSES, _RATE = 3, 0.3
_LEAST_CONFIDENCE = 0.001
_HASH = np.random.default_rng(0).integers(2**63, size=paths.LONGEST)


class Rules(NamedTuple):
    """Sorted by directed relation, then by length, then by their steps."""

    steps: np.ndarray
    starts: np.ndarray
    """Where each relation's begin."""
    weights: np.ndarray
    priors: np.ndarray
    """Of each rule and of each relation, as `ops/votes.py` describes."""
    counts: np.ndarray
    """Queries that it answered, candidates that it gave, and how many of those were true."""

    @property
    def confidences(self) -> np.ndarray:
        return self.counts[:, 2] / (self.counts[:, 1] + PRIOR_CASES)

    def check(self, num_relations: int) -> None:
        """The kernels trust these arrays, so a run from elsewhere must not bring wild ones."""
        count, directed, sizes = len(self.steps), 2 * num_relations, np.diff(self.starts)
        shapes = (count, paths.LONGEST), (directed + 1,), (count, 3), (directed, 4), (count, 3)
        if not (
            tuple(part.shape for part in self) == shapes
            and (self.starts[[0, -1]] == [0, count]).all()
            and ((sizes >= 0) & (sizes <= paths.MOST_RULES)).all()
            and (self.steps[:, 0] >= 0).all()
            and (self.steps < directed).all()
        ):
            raise ValueError("The rules do not fit the graph.")


def mine(graph: Graph, effort: float = 1, favoured: Sequence[int] = (), most: float = 1) -> Rules:
    """A relation's share of the work goes by the root of its number of facts. The `favoured`
    relations share as much as all the others. The work grows with the graph, up to the share
    `most` of the full work."""
    count, edges, random = len(graph.asked_as), len(graph.targets), np.random.default_rng(0)
    order = random.permutation(edges) if edges <= PIECE else random.integers(edges, size=PIECE)
    order = order[stable_order(graph.edge_steps[order])]
    anchors = search(graph.edges[graph.groups], order + 1) - 1
    answers = graph.targets[order].astype(np.int64)
    firsts = np.searchsorted(graph.edge_steps[order], np.arange(count + 1))
    shares = np.sqrt(np.diff(firsts))
    shares /= max(1, shares.sum())
    shares[np.isin(np.arange(count) % (count // 2), favoured)] += 0.5 / max(1, len(favoured))
    shares *= effort * min(most, len(order) / 100_000)

    def of_relation(relation: int) -> tuple[np.ndarray, ...]:
        asked, work = slice(firsts[relation], firsts[relation + 1]), WORK * shares[relation]
        queries = anchors[asked], answers[asked]
        steps, merits = _search(graph, relation, *queries, TRIES * shares[relation])
        steps = _affordable(graph, relation, queries[0], steps, merits, work)
        weights, prior, counts = votes.learn(graph, steps, relation, *queries, work, _PASSES, _RATE)
        helps = (counts[:, 2] > _LEAST_CONFIDENCE * counts[:, 1]) | (weights.sum(1) > _RATE)
        kept = helps & (counts[:, 2] > 0)
        return steps[kept], weights[kept], counts[kept], prior[None]

    found = in_threads(of_relation, range(count))
    steps, weights, counts, priors = map(np.concatenate, zip(*found, strict=True))
    starts = np.cumsum([0, *(len(each[0]) for each in found)])
    return Rules(steps, starts, weights, priors, counts)


def _search(
    graph: Graph, relation: int, anchors: np.ndarray, answers: np.ndarray, tries: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rules that were seen to close the most of these facts, sorted, and their merits."""
    count = min(len(anchors), int(np.ceil(tries / 40)))
    each = int(np.clip(tries / max(1, count), 10, 400))
    found = paths.find_circles(graph, anchors[:count], answers[:count], each)
    keys = found[:, 1:] @ _HASH
    _, firsts, rule = np.unique(keys, return_index=True, return_inverse=True)
    closers = np.unique(rule * count + found[:, 0], return_counts=True)[0]
    witnesses, rules = np.bincount(closers // max(1, count)), found[firsts, 1:]
    lengths = (rules >= 0).sum(1)
    witnesses[(lengths == 1) & (rules[:, 0] == relation)] = 0
    merits = np.where(witnesses >= np.minimum(lengths, 2), witnesses / 2.0**lengths, 0)
    best = np.argsort(-merits, kind="stable")[: min(paths.MOST_RULES, np.count_nonzero(merits))]
    best = best[np.lexsort([*rules[best].T[::-1], lengths[best]])]
    return rules[best], merits[best]


def _affordable(
    graph: Graph,
    relation: int,
    anchors: np.ndarray,
    rules: np.ndarray,
    merits: np.ndarray,
    work: float,
) -> np.ndarray:
    """Those with the most merit for their cost, as far as a query's share of `work` goes."""
    costs = paths.mean_costs(graph, rules, relation, anchors[: int(np.clip(work / 5e5, 2, 30))])
    budget = np.clip(work / max(1, len(anchors)) / _PASSES, QUERY_WORK, paths.MOST_WORK / 2)
    order = np.argsort((costs + budget / paths.MOST_RULES) / merits, kind="stable")
    return rules[np.sort(order[costs[order].cumsum() - costs[order] < budget])]
