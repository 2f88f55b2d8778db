"""Ranks among negatives that a file gives, as in OGB's and GraIL's protocols."""

from dataclasses import replace
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.io.grid import is_blank
from dglkepa.data.io.tables import NamedTriples, read_triples
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import Queries
from dglkepa.errors import InputError
from dglkepa.evaluation.link_prediction import known_answers, summed_up, triples_to_rank
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.evaluation.ranking import answer_distances
from dglkepa.nn.base import EdgeModel
from dglkepa.scoring.scorer import Scorer
from dglkepa.structure.arrays import spread
from dglkepa.tasks.queries import problems_note, row_ids

_COLUMNS = "tail_neg", "head_neg"
_PAIRS_AT_ONCE = 2**17


def measure_among(
    model: EdgeModel,
    facts: Facts,
    split: str,
    scorer: Scorer | None,
    source: Any,
    options: ReadOptions,
) -> Evaluation:
    """A side of a triple that has no negatives is not ranked."""
    triples, table = triples_to_rank(facts, split), read_triples(source, options)
    answers = Queries.both_ways(triples, len(facts.relations))
    owners, ids = _negatives(table, facts, triples)
    if not len(ids):
        raise InputError(f"None of the negatives belongs to a query of the {split} triples.")
    negatives = answers.pick(owners)._replace(answer=ids)
    both = Queries(*map(np.concatenate, zip(answers, negatives, strict=True)))
    is_false, size = ~known_answers(facts, split).has(negatives), len(answers.answer)

    def ranks(scores: np.ndarray) -> list[np.ndarray]:
        """Raw, filtered, and filtered with every tie at its best and at its worst."""
        scores = np.nan_to_num(scores, nan=-np.inf)
        ahead, level = (each(scores[size:], scores[owners]) for each in (np.greater, np.equal))
        counted = ahead + level / 2, *(is_false * (ahead + tie * level) for tie in (0.5, 0, 1))
        return [1 + np.bincount(owners, each, size) for each in counted]

    found = ranks(-answer_distances(model, both))
    if scorer and scorer.learnt.ranker:
        found += ranks(_scores(scorer, both))[:2]
    counts = np.bincount(owners, minlength=size).reshape(2, -1)
    ranked = np.where(counts > 0, np.reshape(found, (-1, *counts.shape)), np.nan)[
        ..., counts.any(0)
    ]
    result = summed_up(facts, split, triples[counts.any(0)], ranked)
    return replace(result, negatives=float(counts[counts > 0].mean()))


def _negatives(
    table: NamedTriples, facts: Facts, triples: Triples
) -> tuple[np.ndarray, np.ndarray]:
    """Each one's query, among the tail queries and then the head queries, and its entity."""
    names, header = Names(facts), [cell.lower() for cell in table.grid.header or ()]
    rows, problems = row_ids(table, names)
    if problems:
        raise InputError(problems_note("Negatives that the run cannot take", table, problems)[0])
    if not {*_COLUMNS} & {*header}:
        # Each row is a false triple, and a negative for every query that it answers.
        false = rows if table.labels is None else rows[~table.labels]
        return facts.index(false).expand(*Queries.both_ways(triples, len(facts.relations))[:2])
    _, numbers = np.unique(
        facts.canonical(np.concatenate([triples, rows])), axis=0, return_inverse=True
    )
    own, given = np.split(numbers.ravel(), [len(triples)])
    if not (is_held_out := np.isin(given, own)).all():
        raise InputError(f"{table.where(int(is_held_out.argmin()))} is not a triple to rank.")
    order = np.argsort(given, kind="stable")
    ranked, places = spread(np.searchsorted(given[order], np.arange(numbers.max() + 2)), own)
    lines, parts = order[places], []
    is_turned = rows[lines, 0] != triples[ranked, 0]  # an undirected fact, in its other spelling
    for side, column in enumerate(_COLUMNS):
        if column in header:
            cells = table.grid.columns[header.index(column)].fill_null("").take(lines)
            filled = ~is_blank(cells)
            encoded = cells.filter(filled).combine_chunks().dictionary_encode()
            ids = np.array([names.entity(name) for name in encoded.dictionary.to_pylist()], int)
            owners = ranked + (side ^ is_turned) * len(triples)
            parts.append((owners[filled], ids[np.asarray(encoded.indices)]))
    owners, ids = map(np.concatenate, zip(*parts, strict=True))
    return owners, ids


def _scores(scorer: Scorer, queries: Queries) -> np.ndarray:
    scores, order = np.empty(len(queries.answer)), np.lexsort(queries[:2])
    for first in range(0, len(order), _PAIRS_AT_ONCE):
        rows = order[first : first + _PAIRS_AT_ONCE]
        scores[rows] = scorer.answer_scores(queries.pick(rows))
    return scores
