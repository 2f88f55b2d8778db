"""Probabilities for any triples, and the facts that deserve the most doubt."""

from dataclasses import dataclass

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.io.tables import NamedTriples
from dglkepa.data.names import Names
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError
from dglkepa.evaluation.thresholds import triple_distances
from dglkepa.tasks.answers import Prediction, Predictions
from dglkepa.tasks.calibration import Calibration, probabilities
from dglkepa.tasks.clues import Clues
from dglkepa.tasks.examples import Examples, mistakes
from dglkepa.tasks.prediction import named
from dglkepa.tasks.queries import problems_note, row_ids

MOST_EXAMPLES = 10_000
"""Of each label. Calibration takes a sample of a larger validation set."""
ENOUGH_FALSE = 50
"""With fewer labelled false triples than this, and than true ones, generated ones join them."""
_TRIPLES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Checker:
    """Weighs the `clues` of triples by a `calibration`."""

    clues: Clues
    calibration: Calibration
    notes: tuple[str, ...] = ()
    """What the calibration was fitted on."""

    @classmethod
    def fit(cls, clues: Clues, valid: Examples) -> "Checker":
        """`clues` must be those of a model that never saw `valid`. The test set is not read."""
        facts, random = clues.facts, np.random.default_rng(0)
        true, false = (
            random.permutation(each)[:MOST_EXAMPLES] for each in (valid.true, valid.false)
        )
        basis = f"{len(true):,} true validation triples"
        if not len(true):
            true = random.permutation(facts.train)[:MOST_EXAMPLES]
            basis = "training facts, for want of validation triples (so new facts get too little)"
        kinds = [f"{len(false):,} labelled false ones"] if len(false) else []
        if len(false) < min(ENOUGH_FALSE, len(true)):
            known = np.concatenate([facts.train, facts.valid, valid.true])
            made = mistakes(true, known, facts, random)
            false = np.concatenate([false, made])
            kinds.append(f"{len(made):,} generated false ones")
        if not len(false):
            raise InputError("The graph holds every possible triple, so none can be told false.")
        examples = Examples(true, false)
        triples = examples.triples
        calibration = Calibration.fit(
            clues.of(triples), triples[:, 1], examples.labels, len(facts.relations)
        )
        return cls(
            clues, calibration, (*valid.notes, f"Calibrated on {' and '.join([basis, *kinds])}.")
        )

    @property
    def facts(self) -> Facts:
        return self.clues.facts

    def log_odds(self, triples: Triples) -> np.ndarray:
        """That each triple is true, where half of all are."""
        triples = self.facts.canonical(triples)
        odds, order = np.empty(len(triples)), np.argsort(triples[:, 1], kind="stable")
        for first in range(0, len(triples), _TRIPLES_AT_ONCE):
            rows = order[first : first + _TRIPLES_AT_ONCE]
            odds[rows] = self.calibration.log_odds(self.clues.of(triples[rows]), triples[rows, 1])
        return odds

    def score(self, table: NamedTriples, false_share: float) -> Predictions:
        """Every row of `table`, in order. One that the run cannot take says why."""
        facts = self.facts
        triples, problems = row_ids(table, Names(facts))
        triples = np.delete(triples, list(problems), axis=0)
        chances = probabilities(self.log_odds(triples), false_share)
        scored = iter(self._named(triples, probability=chances))
        answers = [
            Prediction(*names, None, False, problem=problems[row])
            if row in problems
            else next(scored)
            for row, names in enumerate(table.rows())
        ]
        notes = (
            *table.notes,
            *problems_note("Rows not scored", table, problems),
            *self.notes,
            f"The probabilities assume that {100 * false_share:g}% of such triples are false. "
            "--false-share sets that.",
        )
        details = {"false_share": false_share, "skipped": len(problems)}
        return Predictions(answers, facts, notes, details)

    def extremes(self, triples: Triples, k: int, *notes: str, lowest: bool = False) -> Predictions:
        """The `k` most plausible of `triples`, or the least."""
        odds = self.log_odds(triples)
        rows = np.argsort(odds if lowest else -odds, kind="stable")[:k]
        answers = self._named(triples[rows], log_odds=odds[rows])
        return Predictions(answers, self.facts, notes, {"checked": len(triples)})

    def doubtful(self, k: int, relation: int | None) -> Predictions:
        """The `k` least plausible of the graph's facts, in all splits."""
        triples = distinct(self.facts.canonical(self.facts.known()))
        if relation is not None:
            triples = triples[triples[:, 1] == relation]
        return self.extremes(
            triples, k, f"The least plausible of {len(triples):,} facts.", lowest=True
        )

    def _named(self, triples: Triples, **more: np.ndarray) -> list[Prediction]:
        distances = triple_distances(self.clues.model, self.facts.canonical(triples))
        known = self.facts.index(self.facts.known()).holds(triples)
        return named(self.facts, triples, distances, known, **more)
