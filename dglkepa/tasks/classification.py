"""True or false, by a threshold for each relation."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.errors import InputError
from dglkepa.evaluation.thresholds import Thresholds, groups, triple_distances
from dglkepa.sampling.mistakes import corrupt
from dglkepa.scoring.calibration import calibration_error, probabilities
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.examples import Examples
from dglkepa.text import printable, table


@dataclass(frozen=True)
class RelationResult:
    triples: int
    accuracy: float
    distance_accuracy: float
    threshold: float | None
    """True above these log odds. None where every triple gets the same verdict."""
    distance_threshold: float | None
    """True below this distance."""
    fallback: bool
    """Whether it takes the common thresholds, as validation lacked true or false examples."""


@dataclass(frozen=True, repr=False)
class Classification:
    accuracy: float
    """By the log odds, which weigh the model's distance with the graph's evidence."""
    distance_accuracy: float
    """By the model's distance alone, as papers measure it."""
    calibration_error: float
    true: int
    false: int
    skipped: int
    """Test rows with a name that the run lacks. They are in no other figure."""
    relations: dict[str, RelationResult]
    notes: tuple[str, ...]
    each: np.ndarray = field(compare=False)
    """Whether the distance alone judges each test triple rightly."""

    def to_dict(self) -> dict[str, Any]:
        found = {key: value for key, value in asdict(self).items() if key != "each"}
        return found | {"notes": list(self.notes)}

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        rows = [
            (name, r.triples, r.accuracy, r.distance_accuracy, "fallback" if r.fallback else "")
            for name, r in self.relations.items()
        ]
        return "\n".join(
            [
                table(["relation", "triples", "accuracy", "by distance alone", ""], rows),
                "",
                *map(printable, self.notes),
                "",
                f"Accuracy {self.accuracy:.3f} on {self.true:,} true and {self.false:,} false "
                f"triples; {self.distance_accuracy:.3f} by the distance alone.",
                f"Expected calibration error {self.calibration_error:.3f}.",
            ]
        )


def classify(scorer: Scorer, valid: Examples, test: Examples, seed: int) -> Classification:
    """Fit thresholds on `valid`, which the scorer's model never saw, and apply them to `test`."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more. It is {seed}.")
    if not len(valid.true):
        raise InputError("There are no true valid triples to fit thresholds on. Use --valid FILE.")
    if not len(test.triples):
        raise InputError("There are no test triples to classify. Use --test FILE.")
    facts = scorer.facts
    seen = np.concatenate([facts.train, facts.valid, valid.true])
    valid = _with_false(valid, "valid", seen, facts, seed)
    test = _with_false(test, "test", np.concatenate([seen, valid.false, facts.test]), facts, seed)
    relations, labels = test.triples[:, 1], test.labels

    def fitted(values: np.ndarray) -> Thresholds:
        return Thresholds.fit(values, valid.triples[:, 1], valid.labels, len(facts.relations))

    # Thresholds take lower for more plausible.
    by_odds = fitted(-scorer.log_odds(valid.triples))
    by_distance = fitted(triple_distances(scorer.model, valid.triples))
    odds, distances = scorer.log_odds(test.triples), triple_distances(scorer.model, test.triples)
    right = by_odds.verdicts(-odds, relations) == labels
    distance_right = by_distance.verdicts(distances, relations) == labels
    results = {
        facts.relations[relation]: RelationResult(
            len(rows),
            float(right[rows].mean()),
            float(distance_right[rows].mean()),
            _finite(-by_odds.values[relation]),
            _finite(by_distance.values[relation]),
            not by_odds.own[relation],
        )
        for relation, rows in groups(relations)
    }
    notes = [*valid.notes, *test.notes]
    if lacking := sum(result.fallback for result in results.values()):
        notes.append(
            f"Relations without both true and false validation triples: {lacking:,}. They fall "
            "back on the best single threshold for the whole validation set."
        )
    if repeated := facts.index(valid.triples).holds(test.triples).sum():
        notes.append(f"Test triples that the thresholds were also fitted on: {repeated:,}.")
    return Classification(
        float(right.mean()),
        float(distance_right.mean()),
        calibration_error(probabilities(odds, 1 - labels.mean()), labels),
        len(test.true),
        len(test.false),
        test.skipped,
        results,
        tuple(dict.fromkeys(notes)),
        distance_right,
    )


def _with_false(
    examples: Examples, split: str, known: Triples, facts: Facts, seed: int
) -> Examples:
    if len(examples.false):
        return examples
    false = corrupt(examples.true, known, facts, np.random.default_rng([seed, split == "test"]))
    if not len(false):
        raise InputError(f"No false {split} triple can be made. Give labelled ones with --{split}.")
    note = (
        f"The {split} set has no false triples, so {len(false):,} were made, with seed {seed}, by "
        "swapping in an entity seen in that position."
    )
    return replace(examples, false=false, notes=(*examples.notes, note))


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
