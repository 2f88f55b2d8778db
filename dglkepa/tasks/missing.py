"""The facts that a graph most likely lacks, found with bounded work.

The queries likeliest to lack an answer are asked, and their best answers are compared.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dglkepa.data.candidates import NOBODY
from dglkepa.data.disk import PIECE
from dglkepa.data.facts import Triples
from dglkepa.data.triples import Queries, distinct
from dglkepa.ops.top import highest
from dglkepa.scoring.backtest import Backtest
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.answers import Predictions
from dglkepa.tasks.checking import listed
from dglkepa.tasks.prediction import Predictor

PAIRS = 300_000_000
"""By default, queries are asked until this many candidates have been measured in all."""
QUERIES = range(1_000, 20_001)
"""The default number of queries stays within this."""
COMPARED = 10_000
"""So many of their answers are judged from both ends, unless the list asked for needs more."""
_MOST_ROLES, _MOST_LEADS = 16, 8


def missing_facts(
    scorer: Scorer, measured: Scorer, k: int, relations: Sequence[int], queries: int | None
) -> Predictions:
    """The `k` most plausible new answers to that many `queries`, of these `relations` or of all."""
    facts = scorer.facts
    queries = queries or int(np.clip(PAIRS // len(facts.entities), QUERIES[0], QUERIES[-1]))
    triples, note = _search(scorer, k, relations, queries)
    triples = triples[~facts.denied.holds(triples)]
    backtest = Backtest(measured, _search(measured, 0, relations, min(queries, QUERIES[-1]))[0])
    scores = backtest.scores(scorer, triples)
    rows = highest(scores, k)
    answers = listed(
        scorer, triples[rows], scores[rows], probability=backtest.probabilities(scores[rows])
    )
    return Predictions(answers, facts, (note, *backtest.notes), {"checked": len(triples)})


def _search(scorer: Scorer, k: int, relations: Sequence[int], count: int) -> tuple[Triples, str]:
    """New triples, enough for a list of `k`, and a sentence on how far the search went."""
    facts = scorer.facts
    anchor, relation, promise, possible = _promising(scorer, relations, count)
    each = max(10, -(-2 * k // max(1, len(anchor))))
    found, chances = Predictor(facts, scorer, each).answers(anchor, relation)
    merits = np.where(
        np.isnan(chances), found.score, np.log(chances * (promise[found.query] + 0.01) + 1e-30)
    )
    found = found.pick(highest(merits, max(COMPARED, 2 * k)))
    triples = Queries(anchor[found.query], relation[found.query], found.entity).triples(
        len(facts.relations)
    )
    triples = distinct(facts.canonical(triples))
    note = (
        f"The most plausible of {len(triples):,} new triples: up to {each:,} answers to each of "
        f"{len(anchor):,} queries, of {possible:,} possible."
    )
    return triples, note + " --queries asks more of them." * (len(anchor) == count < possible)


def _promising(
    scorer: Scorer, relations: Sequence[int], count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The `count` queries likeliest to lack an answer, their promise, and how many are possible.

    If facts go missing at random, a query with answers is as promising as its relation's queries
    have several. One with none is as promising as entities with its anchor's roles have just one.
    """
    index, candidates, random = scorer.index, scorer.facts.candidates, np.random.default_rng(0)
    shape = size, width = index.num_entities, len(index.asked_as)
    directed = np.arange(width)
    wanted = (index.asked_as == directed) & (
        np.isin(directed % (width // 2), relations) | (not relations)
    )
    # Of millions of queries, an even sample is enough to choose from.
    anchors, roles, answers = index.queries(slice(None, None, 1 + len(index.graph.steps) // PIECE))
    several = np.bincount(roles, answers > 1, width) / np.bincount(roles, minlength=width).clip(1)

    def matrix(kept: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array(
            (np.ones(kept.sum(), np.float32), (anchors[kept], roles[kept])), shape
        )

    # Hubs have most roles, say little of any, and would make these products dense.
    is_plain = np.bincount(anchors, minlength=size)[anchors] <= 8 * _MOST_ROLES
    has = matrix(
        is_plain & (random.random(len(roles)) * np.bincount(anchors)[anchors] < _MOST_ROLES)
    )
    single = (has.T @ matrix(wanted[roles] & (answers == 1))).tocoo()
    answered = (has.T @ matrix(wanted[roles]))[single.row, single.col] if single.nnz else 0
    rates = (
        single.data
        / (single.data + has.sum(0)[single.row] - answered + 1)
        * (single.row != single.col)
    )
    order = np.lexsort((-rates, single.row))
    best = order[
        np.arange(len(order)) - np.searchsorted(single.row[order], single.row[order]) < _MOST_LEADS
    ]
    leads = sparse.csr_array((rates[best], (single.row[best], single.col[best])), (width, width))
    lacking = (has @ leads).tocoo()

    # A query with no promise is still asked, once all the others have been.
    asked = np.flatnonzero(wanted)
    rows, columns = np.divmod(
        random.choice(size * len(asked), min(size * len(asked), 8 * count), replace=False),
        len(asked),
    )
    keys = np.concatenate(
        [
            anchors * width + roles,
            lacking.row.astype(np.int64) * width + lacking.col,
            rows * width + asked[columns],
        ]
    )
    promise = np.concatenate(
        [several[roles] * answers / (answers + 1), lacking.data / has.sum(1)[lacking.row], 0 * rows]
    )
    keys, firsts = np.unique(keys, return_index=True)
    anchor, relation = np.divmod(keys, width)
    promise = np.where(
        wanted[relation] & (candidates.sets(anchor, relation) != NOBODY), promise[firsts], -np.inf
    )
    chosen = highest(promise, count)
    _, examples, sizes = np.unique(candidates.types, return_index=True, return_counts=True)
    possible = int(sizes @ (candidates.sets(examples[:, None], asked) != NOBODY).sum(1))
    return anchor[chosen], relation[chosen], promise[chosen], possible
