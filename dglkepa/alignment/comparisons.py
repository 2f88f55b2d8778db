"""Ways to compare two graphs' entities by what is said of them. Each gives scores from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dglkepa.data.alignment_links import Links
from dglkepa.data.literals import SYNONYM
from dglkepa.lexical.index import Neighbours
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.ngrams import NGrams
from dglkepa.lexical.texts import ROLES, Texts
from dglkepa.lexical.vectors import TextVectors, embed

_SYNONYM = 0.97  # of a name's cosine: another entity may have the synonym as its name
_SHARES = 1, 2  # of the n-grams, and of a text model
_SHOWN_LETTERS = 80


class Comparison(Protocol):
    def described(self) -> list[np.ndarray]:
        """For each graph, which entities have something to compare."""

    def nearest(self, count: int, work: int) -> Links:
        """From an index: about `count` pairs for each entity of either graph. Some may repeat."""

    def scores(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Of `left[i]` and `right[i]`, for each `i`."""

    def reasons(self, left: np.ndarray, right: np.ndarray) -> list[str]:
        """What each pair has in common, in the data's own words."""


@dataclass(frozen=True, eq=False)
class TextComparison:
    """By the closest two of the entities' texts. A text model's cosine joins the n-grams'."""

    spaces: list[list[TextVectors]]
    power: float

    @classmethod
    def of(
        cls, texts: Sequence[Texts], ngrams: NGrams, power: float, model: TextModel | None
    ) -> "TextComparison":
        return cls(
            [embed(texts, encoder) for encoder in (ngrams, model) if encoder is not None], power
        )

    def described(self) -> list[np.ndarray]:
        return [each.texts.counts > 0 for each in self.spaces[0]]

    def nearest(self, count: int, work: int) -> Links:
        return np.concatenate(
            [
                both_ways(ours.nearest(theirs, count, work), theirs.nearest(ours, count, work))
                for ours, theirs in self.spaces
            ]
        )

    def scores(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        cosines = []
        for ours, theirs in self.spaces:
            cosine, rows, other_rows = ours.compare(left, theirs, right)
            for texts, at in (ours.texts, rows), (theirs.texts, other_rows):
                cosine[texts.roles[at] == ROLES.index(SYNONYM)] *= _SYNONYM
            cosines.append(cosine.clip(0, 1) ** self.power)
        return np.average(cosines, 0, _SHARES[: len(cosines)]).astype(np.float32)

    def reasons(self, left: np.ndarray, right: np.ndarray) -> list[str]:
        ours, theirs = self.spaces[-1]
        _, rows, other_rows = ours.compare(left, theirs, right)
        return [
            side_by_side(ours.texts[row], theirs.texts[other]) if row >= 0 else ""
            for row, other in zip(rows, other_rows, strict=True)
        ]


def both_ways(forward: Neighbours, backward: Neighbours) -> Links:
    ours, theirs = (np.nonzero(each.ids >= 0) for each in (forward, backward))
    return np.c_[np.r_[ours[0], backward.ids[theirs]], np.r_[forward.ids[ours], theirs[0]]]


def side_by_side(ours: str, theirs: str) -> str:
    cut = (text[:_SHOWN_LETTERS] + "…" * (len(text) > _SHOWN_LETTERS) for text in (ours, theirs))
    return " ~ ".join(f'"{text}"' for text in dict.fromkeys(cut))
