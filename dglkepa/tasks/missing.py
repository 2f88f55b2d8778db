"""The facts that a graph most likely lacks, found with bounded work.

The queries likeliest to lack an answer are put to the model, and its best answers are checked.
"""

from dataclasses import replace

import numpy as np

from dglkepa.data.candidates import NOBODY
from dglkepa.data.facts import Triples, no_triples
from dglkepa.data.triples import Queries, distinct
from dglkepa.structure.arrays import incidence, shuffled
from dglkepa.tasks.answers import Predictions
from dglkepa.tasks.calibration import Calibration
from dglkepa.tasks.checking import Checker
from dglkepa.tasks.clues import Clues
from dglkepa.tasks.examples import read_examples
from dglkepa.tasks.prediction import Answerer

PAIRS = 500_000_000
"""By default, queries are asked until this many candidates have been measured in all."""
QUERIES = range(1_000, 50_001)
"""The default number of queries stays within this."""
CANDIDATES = 100_000
"""About how many answers are checked, unless the list asked for needs more."""
ENOUGH_FOUND = 30
"""A rehearsal that finds fewer validation facts is not learnt from."""
_MOST_CELLS = 50_000_000


def missing_facts(
    answerer: Answerer,
    measured: Clues,
    k: int,
    relation: int | None,
    queries: int | None,
) -> Predictions:
    """The `k` most plausible new answers to that many `queries`.

    Every candidate is a best answer, so what tells true from false at large hardly sorts them.
    The search is therefore rehearsed with the `measured` model on the training facts alone, to
    learn which candidates turn out to be validation facts.
    """
    facts = answerer.facts
    queries = queries or int(np.clip(PAIRS // len(facts.entities), QUERIES[0], QUERIES[-1]))
    triples, note = _candidates(answerer, k, relation, queries)
    triples = triples[~facts.index(facts.false_valid, facts.false_test).holds(triples)]

    before = replace(facts, valid=no_triples(), test=no_triples())
    tried, _ = _candidates(Answerer(measured.model, before), 0, relation, queries)
    found = facts.index(facts.valid).holds(tried)
    if min(found.sum(), (~found).sum()) >= ENOUGH_FOUND:
        calibration = Calibration.fit(measured.of(tried), tried[:, 1], found, len(facts.relations))
    else:
        calibration = Checker.fit(measured, read_examples(facts, "valid")).calibration
    clues = Clues(answerer.model, facts, facts.known())
    return Checker(clues, calibration).extremes(triples, k, note)


def _candidates(
    answerer: Answerer, k: int, relation: int | None, queries: int
) -> tuple[Triples, str]:
    """New triples, enough for a list of `k`, and a sentence on how far the search went."""
    anchor, directed, possible = _promising(answerer, relation, queries)
    asked = max(1, len(anchor))
    each = max(min(10, CANDIDATES // asked), -(-2 * k // asked), 1)
    found = [triples for _, triples, *_ in answerer.best_ids(anchor, directed, each)]
    triples = distinct(answerer.facts.canonical(np.concatenate([no_triples(), *found])))
    note = (
        f"The most plausible of {len(triples):,} new triples: up to {each:,} answers to each of "
        f"{len(anchor):,} queries, of {possible:,} possible."
    )
    return triples, note + " --queries asks more of them." * (len(anchor) == queries < possible)


def _promising(
    answerer: Answerer, relation: int | None, count: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The `count` queries likeliest to lack an answer, and how many there are to choose from.

    If facts go missing at random, a query with no answer is as promising as entities of its kind
    have just one. One with answers is as promising as its relation's queries have several.
    """
    facts = answerer.facts
    size, relations = len(facts.entities), len(facts.relations)
    asked = np.arange(2 * relations) if relation is None else np.array([0, relations]) + relation
    known = Queries.both_ways(facts.both_ways(facts.known()), relations)
    answers = incidence(known.anchor, known.relation, (size, 2 * relations))
    roles, wanted = (answers > 0).astype(np.float32), answers[:, asked]
    single, answered = ((mask).astype(np.float32) for mask in (wanted == 1, wanted > 0))
    lacking = roles.sum(0)[:, None] - (roles.T @ answered).toarray()
    odds = (roles.T @ single).toarray() / (lacking + 1)
    several = 1 - single.sum(0) / answered.sum(0).clip(min=1)

    entities = np.sort(shuffled(size)[: max(count, _MOST_CELLS // len(asked))])
    roles, given = roles[entities], wanted[entities].tocoo()
    promise = roles @ (odds / (1 + odds)) / roles.sum(1).clip(min=1)[:, None]
    promise[given.row, given.col] = several[given.col] * given.data / (given.data + 1)
    fitting = facts.candidates.sets(entities[:, None], asked) != NOBODY
    fitting &= answerer.known.asked_as[asked] == asked
    possible = int(fitting.sum() * size / len(entities))
    # A query with no promise is still asked, once all the others have been.
    cells = np.flatnonzero(fitting)
    if count < len(cells):
        cells = cells[np.argpartition(-promise.ravel()[cells], count)[:count]]
    rows, columns = np.divmod(cells, len(asked))
    return entities[rows], asked[columns], possible
