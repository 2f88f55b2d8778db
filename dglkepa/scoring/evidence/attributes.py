"""Attribute values: those that answers share, and numbers that go together across a relation."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dglkepa.data.index import TripleIndex
from dglkepa.data.io.rdf_names import last_part
from dglkepa.data.triples import Query
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.evidence.traits import SharedTraits
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.said import Said
from dglkepa.text import printable

_MOST_ANCHORS, _FEWEST_FACTS, _MOST_LINES = 2000, 20, 4
_LEAST_SPREAD = 0.02


class SharedValues(SharedTraits):
    name = "shared values"

    @property
    def marks(self) -> csr_array:
        return self.said.traits[0]

    def wording(self, entity: int, trait: int) -> str:
        rows = np.arange(*self.said.values.starts[entity : entity + 2])
        row = rows[self.said.traits[1][rows] == trait][0]
        return _value(
            self.said,
            row,
            about=row
            in self.said.numbers.rows[entity][~np.isnan(self.said.numbers.scores[entity])],
        )


class _Lines(NamedTuple):
    """Regressions of an answer's number on its anchor's, by their columns in `Numbers`."""

    ours: np.ndarray
    theirs: np.ndarray
    slope: np.ndarray
    offset: np.ndarray
    error: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    """These two are of the answers' numbers, whatever the anchor."""


class RelatedNumbers(Evidence):
    """Spouses are about the same age, and a town is at about the latitude of its county."""

    name, names = "numbers", ("log odds", "least log odds", "compared")

    def __init__(self, index: TripleIndex, said: Said) -> None:
        self.index, self.said, self._lines = index, said, dict[int, _Lines]()

    def columns(self, pairs: Pairs) -> np.ndarray:
        anchor, relation, candidate = pairs.flat()
        found, order = np.zeros((len(anchor), 3), np.float32), np.argsort(relation, kind="stable")
        relations, firsts = np.unique(relation[order], return_index=True)
        for own, rows in zip(relations.tolist(), np.split(order, firsts[1:]), strict=False):
            odds = self._log_odds(anchor[rows], own, candidate[rows])
            compared, odds = (~np.isnan(odds)).sum(1), np.nan_to_num(odds)
            found[rows] = np.column_stack([odds.sum(1), odds.min(1, initial=0), compared])
        return found

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        anchor, relation, answer, _ = query
        (odds,) = np.nan_to_num(self._log_odds(np.array([anchor]), relation, np.array([answer])))
        if not (odds > 0).any():
            return []
        lines, best, rows = self._lines[relation], odds.argmax(), self.said.numbers.rows
        ours, theirs = (
            f"{words.entity(end)} has {_value(self.said, rows[end, column[best]])}"
            for end, column in ((anchor, lines.ours), (answer, lines.theirs))
        )
        return [Reason(self.name, f"{ours} and {theirs}, as is usual for this relation")]

    def _log_odds(self, anchor: np.ndarray, relation: int, candidate: np.ndarray) -> np.ndarray:
        """For each pair and line: how much likelier the anchor's number makes the candidate's."""
        if relation not in self._lines:
            self._lines[relation] = self._fitted(relation)
        lines, scores = self._lines[relation], self.said.numbers.scores
        ours, theirs = scores[anchor[:, None], lines.ours], scores[candidate[:, None], lines.theirs]
        given = _log_density(theirs - lines.slope * ours - lines.offset, lines.error)
        return given - _log_density(theirs - lines.mean, lines.spread)

    def _fitted(self, relation: int) -> _Lines:
        """On one fact of each anchor, the pairs of attributes that tell most about each other."""
        (starts, anchors, _), scores = self.index.anchors, self.said.numbers.scores
        anchors = anchors[starts[relation] : starts[relation + 1]]
        anchors = anchors[:: 1 + len(anchors) // _MOST_ANCHORS]
        spans = self.index.spans(anchors, np.full(len(anchors), relation))
        answers = self.index.answers[np.random.default_rng(0).integers(*spans.T)]
        anchors, answers = anchors[anchors != answers], answers[anchors != answers]
        (x, has_x), (y, has_y) = (
            (np.nan_to_num(scores[end]), (~np.isnan(scores[end])).astype(np.float32))
            for end in (anchors, answers)
        )
        count = has_x.T @ has_y
        mean_x, mean_y, xx, yy, xy = (
            left.T @ right / count.clip(1)
            for left, right in ((x, has_y), (has_x, y), (x * x, has_y), (has_x, y * y), (x, y))
        )
        var_x, var_y = ((s - m**2).clip(_LEAST_SPREAD**2) for s, m in ((xx, mean_x), (yy, mean_y)))
        slope = (xy - mean_x * mean_y) / var_x
        error = np.sqrt((var_y - slope**2 * var_x).clip(_LEAST_SPREAD**2))
        # The log likelihood that a line gains, which by chance is seldom above 5.
        gain = count * np.log(np.sqrt(var_y) / error) * (count >= _FEWEST_FACTS)
        best = np.argsort(-gain, axis=None, kind="stable")[: min(_MOST_LINES, (gain > 5).sum())]
        parts = slope, mean_y - slope * mean_x, error, mean_y, np.sqrt(var_y)
        return _Lines(*np.divmod(best, max(1, len(count))), *(each.ravel()[best] for each in parts))


def _log_density(gap: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Of a Cauchy distribution, which forgives an outlier, up to a constant."""
    return -np.log(scale) - np.log1p((2 * gap / scale) ** 2)


def _value(said: Said, row: int, about: bool = False) -> str:
    values = said.values
    name = last_part(values.attribute_names[values.attributes[row]])
    return printable(f"{name} {'near ' * about}{values.written[row].as_py()[:80]}")
