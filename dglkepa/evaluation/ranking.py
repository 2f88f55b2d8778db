"""Ranks of true answers among all entities, in blocks of bounded size."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts, Triples
from dglkepa.evaluation.circles import CircleEvidence
from dglkepa.nn.base import EdgeModel
from dglkepa.ops.ranks import count_ranks
from dglkepa.sampling.queries import KnownAnswers, Queries

BLOCK_BYTES = 2**28
"""The most that one block of distances takes, unless a single query needs more."""
_MOST_QUERIES = 384
_FLOATS_OF_CANDIDATES = 2**22


@torch.no_grad()
def distance_blocks(
    model: EdgeModel, facts: Facts, anchor: np.ndarray, relation: np.ndarray
) -> Iterator[tuple[slice, range, Tensor]]:
    """For queries sorted by relation: slices of them, their candidates, and the distances.

    As in `Queries`, a query for a head has `relation + num_relations`.
    """
    count = model.num_relations
    present, firsts = np.unique(relation, return_index=True)
    runs: list[tuple[int, bool, range]] = []
    for one, first in zip(present.tolist(), firsts.tolist(), strict=True):
        kind = one >= count, facts.candidates(one % count, one >= count)
        if model.works_by_relation or not runs or runs[-1][1:] != kind:
            runs.append((first, *kind))
    for (first, heads, candidates), (stop, *_) in pairwise(
        [*runs, (len(relation), False, range(0))]
    ):
        step = max(1, min(_MOST_QUERIES, BLOCK_BYTES // (4 * max(1, len(candidates)))))
        for start in range(first, stop, step):
            block = slice(start, min(start + step, stop))
            queries = torch.from_numpy(anchor[block]), torch.from_numpy(relation[block] % count)
            yield block, candidates, _distances(model, *queries, candidates, heads)


def _distances(
    model: EdgeModel, anchor: Tensor, relation: Tensor, candidates: range, heads: bool
) -> Tensor:
    fields, relation = model.lookup(anchor), relation.to(model.device)
    step = _FLOATS_OF_CANDIDATES // max(model.dim, 256)

    def part(first: int) -> Tensor:
        rows = slice(first, min(first + step, candidates.stop))
        vectors = {name: table[rows].to(model.device) for name, table in model.entities.items()}
        return model.distances(fields, relation, vectors, heads)

    if 0 < len(candidates) <= step:
        return part(candidates.start)
    shape = len(anchor), len(candidates)
    if relation.is_cpu:
        # NumPy asks for huge pages, which spares a large block most of its page faults.
        distances = torch.from_numpy(np.empty(shape, np.float32))
    else:
        distances = torch.empty(shape, device=model.device)
    for offset in range(0, len(candidates), step):
        distances[:, offset : offset + step] = part(candidates.start + offset)
    return distances


def rank(
    model: EdgeModel,
    facts: Facts,
    triples: Triples,
    known: KnownAnswers,
    evidence: CircleEvidence | None = None,
) -> np.ndarray:
    """Ranks indexed by [raw, filtered], [tail, head] and triple. A distinct query is run once.

    With `evidence`, the first index goes on with the raw and the filtered ranks that it gives.
    """
    queries = Queries.both_ways(triples, model.num_relations)
    keys = known.key(queries.anchor, queries.relation)
    order = np.argsort(keys, kind="stable")
    queries = queries.pick(order)
    _, firsts, rows = np.unique(keys[order], return_index=True, return_inverse=True)
    distinct, bounds = queries.pick(firsts), np.append(firsts, len(order))
    spans = known.spans(queries.anchor, queries.relation)

    ranks = np.empty((2 if evidence is None else 4, len(order)))
    for block, candidates, distances in distance_blocks(model, facts, *distinct[:2]):
        served = slice(bounds[block.start], bounds[block.stop])
        answers = rows[served] - block.start, queries.answer[served], spans[served], known.answers
        ranks[:2, order[served]] = count_ranks(distances, *answers, candidates.start)
        if evidence is not None:
            evidence.subtract(distances, *distinct.pick(block)[:2], candidates)
            ranks[2:, order[served]] = count_ranks(distances, *answers, candidates.start)
    return ranks.reshape(-1, 2, len(triples))
