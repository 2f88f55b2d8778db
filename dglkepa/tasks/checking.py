"""Probabilities for any triples, the relations that may join two entities, and doubtful facts."""

import numpy as np

from dglkepa.data.facts import Triples
from dglkepa.data.io.tables import NamedTriples
from dglkepa.data.names import Names
from dglkepa.data.triples import distinct
from dglkepa.evaluation.thresholds import triple_distances
from dglkepa.ops.top import highest
from dglkepa.scoring.calibration import probabilities
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.answers import Prediction, Predictions, named
from dglkepa.tasks.queries import problems_note, row_ids

_MOST_RELATIONS = 500
_SCREENING_WORK, _MOST_IN_FULL = 2_500_000_000, 40_000


def listed(
    scorer: Scorer, triples: Triples, scores: np.ndarray, **more: np.ndarray
) -> list[Prediction]:
    distances = triple_distances(scorer.model, scorer.facts.canonical(triples))
    known = scorer.index.holds(triples)
    # Scores that give no probabilities are not odds either.
    odds = np.where(np.isnan(more.get("probability", scores)), np.nan, scores)
    return named(
        scorer.facts, triples, score=scores, log_odds=odds, distance=distances, known=known, **more
    )


def score_table(
    scorer: Scorer, table: NamedTriples, names: Names, false_share: float
) -> Predictions:
    """Every row of `table`, in order. One that the run cannot take says why."""
    read = row_ids(table, names)
    triples, problems = read.triples[read.usable], read.problems
    # Rounding depends on a row's place in its batch, and a repeated row must get the same score.
    once, places = np.unique(triples, axis=0, return_inverse=True)
    odds = scorer.log_odds(once)[places]
    scored = iter(listed(scorer, triples, odds, probability=probabilities(odds, false_share)))
    answers = [
        Prediction(*cells, problem=problems[row]) if row in problems else next(scored)
        for row, cells in enumerate(table.rows())
    ]
    examples = sorted(scorer.learnt.examples.items(), key=lambda each: "false" in each[0])
    notes = (
        *table.notes,
        *problems_note("Rows not scored", table, problems),
        f"Calibrated on {' and '.join(f'{count:,} {kind}' for kind, count in examples if count)}.",
        _assumption(false_share, "such triples"),
    )
    return Predictions(
        answers, scorer.facts, notes, {"false_share": false_share, "skipped": len(problems)}
    )


def links(scorer: Scorer, head: int, tail: int, k: int, include_known: bool) -> Predictions:
    """The `k` relations likeliest to lead from `head` to `tail`."""
    facts, index = scorer.facts, scorer.index
    triples = np.full((len(facts.relations), 3), [head, 0, tail])
    triples[:, 1] = range(len(triples))
    known, possible = index.holds(triples), facts.candidates.fit(triples)
    possible &= (index.reflexive[: len(triples)] | (head != tail)) & (include_known | ~known)
    triples, known = triples[possible], known[possible]
    triples = triples[
        highest(
            np.where(known, np.inf, -triple_distances(scorer.model, triples)),
            max(k, _MOST_RELATIONS),
        )
    ]
    odds = scorer.log_odds(triples)
    rows = highest(odds, k)
    return Predictions(
        listed(scorer, triples[rows], odds[rows]), facts, (), {"checked": len(triples)}
    )


def graph_facts(scorer: Scorer) -> Triples:
    return distinct(scorer.facts.canonical(scorer.facts.known()))


def judge_all(scorer: Scorer) -> np.ndarray:
    """The log odds of each of `graph_facts`, by evidence that leaves it out.

    In a large graph all are screened with only the first rules of each relation, and the least
    plausible are then judged in full.
    """
    triples = graph_facts(scorer)
    if len(triples) <= 2 * _MOST_IN_FULL:
        return scorer.log_odds(triples)
    odds = scorer.hurried(_SCREENING_WORK // (2 * len(triples))).log_odds(triples)
    suspects = highest(-odds, _MOST_IN_FULL)
    odds[suspects] = scorer.log_odds(triples[suspects])
    return odds


def doubtful(
    scorer: Scorer, odds: np.ndarray, k: int, relation: int | None, false_share: float
) -> Predictions:
    """The `k` least plausible facts, from what `judge_all` gave."""
    triples = graph_facts(scorer)
    if relation is not None:
        triples, odds = (each[triples[:, 1] == relation] for each in (triples, odds))
    rows = highest(-odds, k)
    answers = listed(
        scorer, triples[rows], odds[rows], probability=probabilities(odds[rows], false_share)
    )
    notes = (
        f"The least plausible of {len(triples):,} facts.",
        _assumption(false_share, "the graph's facts"),
    )
    return Predictions(
        answers, scorer.facts, notes, {"checked": len(triples), "false_share": false_share}
    )


def _assumption(false_share: float, what: str) -> str:
    return (
        f"The probabilities of being true assume that {100 * false_share:g}% of {what} are false. "
        "--false-share sets that."
    )
