"""Comparing entities by their texts. One with several is as near as the nearest of them.

ours, theirs = embed([names_of(first), names_of(second)])  # or with TextModel.load(name)
ids, cosines = ours.nearest(theirs, 10)
cosines, our_rows, their_rows = ours.compare(some, theirs, others)
ours.texts[our_rows[0]]  # the name that matched
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from dglkepa.lexical.index import WORK, Neighbours, Rows, cosines, nearest
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.ngrams import NAMES, NGrams
from dglkepa.lexical.texts import Texts

_MOST_TEXTS = 32
"""Of one entity, in `compare`."""
_PAIRS_AT_ONCE = 2**18


class Closest(NamedTuple):
    """For pairs of entities: the best cosine and its two rows, or 0 and -1 if one has no text."""

    cosines: np.ndarray
    rows: np.ndarray
    other_rows: np.ndarray


@dataclass(frozen=True, eq=False)
class TextVectors:
    texts: Texts
    rows: Rows
    """A unit vector for each of `texts`."""

    def by_entity(self) -> Rows:
        """Where no entity has several texts: a row for each, of zeros if it has none."""
        rows, texts = self.rows, self.texts
        shape = len(texts.counts), rows.shape[1]
        if issparse(rows):
            return csr_array((rows.data, rows.indices, rows.indptr[texts.starts]), shape)
        found = np.zeros(shape, np.float32)
        found[texts.owners] = rows
        return found

    def nearest(self, other: "TextVectors", count: int, work: int = WORK) -> Neighbours:
        """For each entity, its `count` nearest in `other`. If that is `self`, it finds itself."""
        wanted = count if other.texts.counts.max(initial=0) <= 1 else 2 * count
        rows, found = nearest(self.rows, other.rows, wanted, work)
        size = len(self.texts.counts)
        ids, best = np.full((size, count), -1), np.zeros((size, count), np.float32)
        for first in range(0, size, 4096):
            part = slice(*self.texts.starts[[first, min(size, first + 4096)]])
            asking, places = np.nonzero(rows[part] >= 0)
            own, cosine = self.texts.owners[part][asking], found[part][asking, places]
            others = other.texts.owners[rows[part][asking, places]]
            order = np.lexsort((-cosine, own))
            pairs = (own * len(other.texts.counts) + others)[order]
            order = order[np.sort(np.unique(pairs, return_index=True)[1])]
            places = np.arange(len(order)) - np.searchsorted(own[order], own[order])
            order, places = order[places < count], places[places < count]
            ids[own[order], places], best[own[order], places] = others[order], cosine[order]
        return Neighbours(ids, best)

    def compare(self, entities: np.ndarray, other: "TextVectors", others: np.ndarray) -> Closest:
        """`entities[i]` with `others[i]`, for each `i`."""
        found = Closest(np.zeros(len(entities), np.float32), *np.full((2, len(entities)), -1))
        own, their = (
            np.minimum(_MOST_TEXTS, each.texts.counts[ids])
            for each, ids in ((self, entities), (other, others))
        )
        both = np.flatnonzero(own * their)
        for first in range(0, len(both), _PAIRS_AT_ONCE):
            part = both[first : first + _PAIRS_AT_ONCE]
            sizes = own[part] * their[part]
            starts, pair = sizes.cumsum() - sizes, np.repeat(part, sizes)
            rows, other_rows = np.divmod(np.arange(len(pair)) - starts.repeat(sizes), their[pair])
            rows += self.texts.starts[entities[pair]]
            other_rows += other.texts.starts[others[pair]]
            every = cosines(self.rows, rows, other.rows, other_rows)
            tops = np.flatnonzero(every == np.maximum.reduceat(every, starts).repeat(sizes))
            tops = tops[np.searchsorted(tops, starts)]
            for out, values in zip(found, (every, rows, other_rows), strict=True):
                out[part] = values[tops]
        return found


def embed(texts: Sequence[Texts], encoder: NGrams | TextModel = NAMES) -> list[TextVectors]:
    """In one space. With n-grams, a feature weighs by how rare it is among all these texts."""
    return list(map(TextVectors, texts, encoder.vectors(*texts)))
