"""The strongest patterns of several relations, each listed once, with an example."""

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.structure.arrays import Ids, Mask, find
from dglkepa.structure.findings import Pattern
from dglkepa.structure.naming import named_pattern
from dglkepa.structure.patterns import NO_STEP, Counts, Patterns

MAX_LISTED = 1000
"""Of each kind."""


def list_patterns(
    facts: Facts, patterns: Patterns, counts: Counts, symmetric: Mask
) -> tuple[dict[str, list[Pattern]], dict[str, int]]:
    """The rows of `counts` by kind, strongest first, and how many there are of each kind.

    A circle of relations can be read as a rule for any of its sides. Only its strongest reading
    is kept, and the direction of a `symmetric` relation makes no new circle.
    """
    counts = counts[np.argsort(-counts.strength, kind="stable")]
    shapes = _shapes(patterns, counts.keys, symmetric)
    counts = counts[np.sort(np.unique(shapes, return_index=True)[1])]
    _, first, second = patterns.parts(counts.keys)
    kinds = {
        "inverse_pairs": np.flatnonzero((second == NO_STEP) & (first % 2 == 1)),
        "shared_pairs": np.flatnonzero((second == NO_STEP) & (first % 2 == 0)),
        "triangles": np.flatnonzero(second != NO_STEP),
    }
    listed = np.concatenate([rows[:MAX_LISTED] for rows in kinds.values()])
    cases = _one_case_each(patterns, np.sort(counts.keys[listed]))
    named = {
        kind: [
            named_pattern(facts, patterns, counts, row, cases[int(counts.keys[row])])
            for row in rows[:MAX_LISTED]
        ]
        for kind, rows in kinds.items()
    }
    return named, {kind: len(rows) for kind, rows in kinds.items()}


def _shapes(patterns: Patterns, keys: Ids, symmetric: Mask) -> Ids:
    """The same number for patterns that go round one circle, from any corner and either way."""
    relation, first, second = patterns.parts(keys)
    base = 2 * len(symmetric) + 1
    readings = []
    for turn, sides in enumerate(
        [[first, second, 2 * relation + 1], [2 * relation + 1, second, first]]
    ):
        steps = np.stack(sides)
        steps = np.where(symmetric[steps // 2], steps & ~1, steps ^ turn)
        digits = np.where(np.stack(sides) == NO_STEP, 0, steps + 1)
        digits = np.where(second == NO_STEP, np.sort(digits, axis=0), digits)
        readings += [base ** np.arange(3) @ np.roll(digits, shift, axis=0) for shift in range(3)]
    return np.min(readings, axis=0)


def _one_case_each(patterns: Patterns, keys: Ids) -> dict[int, Triples]:
    """Searches each relation in the order in which it was counted, so never for longer."""
    cases: dict[int, Triples] = {}
    relations = patterns.parts(keys)[0]
    for relation in np.unique(relations):
        missing = keys[relations == relation]
        own = patterns.triples[patterns.rows_of(relation)]
        for paths in patterns.paths(own):
            hits, places = find(missing, paths.keys)
            places, first_hit = np.unique(places, return_index=True)
            for hit in hits[first_hit]:
                premises = patterns.triples[[paths.first_triple[hit], paths.second_triple[hit]]]
                cases[int(paths.keys[hit])] = np.vstack([premises, own[paths.rows[hit]]])
            missing = np.delete(missing, places)
            if not len(missing):
                break
    return cases
