"""What a graph says of its entities in text and values, with a row for each entity."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import ndtri

from dglkepa.data.candidates import EntitySet
from dglkepa.data.facts import Facts
from dglkepa.data.literals import NAME, SYNONYM
from dglkepa.lexical.index import WORK, Clusters, Neighbours, Postings, Rows, index_of
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.ngrams import NGrams
from dglkepa.lexical.texts import ID, ROLES, Texts, texts_of
from dglkepa.lexical.values import STRING, Values, values_of
from dglkepa.lexical.vectors import TextVectors, embed

WORDS = NGrams(sizes=(), stem=6, fading=6, most_words=128)
LETTERS = NGrams(sizes=(4,), word_share=0.3, fading=6, most_words=32)
_FEATURES = 512
_MOST_NUMBERS, _BINS = 32, 16


class Space:
    """Vectors of each entity's whole text, and of its names alone."""

    def __init__(self, texts: Rows, names: Rows = None) -> None:
        self.texts, self.names = texts, names
        self._indexes: dict[bytes, Postings | Clusters] = {}

    def nearest(
        self, queries: Rows, count: int, among: EntitySet | None = None, work: int = WORK
    ) -> Neighbours:
        """By their whole texts, among some entities or all."""
        ids = among.ids if among is not None and len(among) < among.num_entities else None
        if (key := b"all" if ids is None else ids.tobytes()) not in self._indexes:
            self._indexes[key] = index_of(self.texts if ids is None else self.texts[ids])
        found = self._indexes[key].nearest(queries, count, work)
        return found if ids is None else found._replace(ids=np.append(ids, -1)[found.ids])


class Numbers(NamedTuple):
    """A column for each of the commonest attributes that hold numbers or dates."""

    scores: np.ndarray
    """Each entity's value as a normal score, which takes no notice of units or outliers; or NaN."""
    rows: np.ndarray
    """Its row in `Values`."""


class Said:
    """Each part is worked out when it is first needed. None of them reads a fact."""

    def __init__(self, facts: Facts, model: TextModel | None = None) -> None:
        self._facts, self.model = facts, model

    def is_of(self, facts: Facts) -> bool:
        return facts.literals is self._facts.literals and facts.entities == self._facts.entities

    @cached_property
    def every(self) -> Texts:
        return texts_of(self._facts, *ROLES)

    @cached_property
    def texts(self) -> Texts:
        """An entity's names and descriptions as one text."""
        return self.every.joined()

    @cached_property
    def names(self) -> Texts:
        return self.every.only(NAME, SYNONYM, ID).joined()

    @cached_property
    def words(self) -> Space:
        return Space(*(each.by_entity() for each in embed([self.texts, self.names], WORDS)))

    @cached_property
    def letters(self) -> Space:
        return Space(*(each.by_entity() for each in embed([self.texts, self.names], LETTERS)))

    @cached_property
    def stems(self) -> tuple[csr_array, pa.Array]:
        """Which words each entity's text has, and those words."""
        counts, stems = WORDS.word_counts(self.texts.words)
        return TextVectors(self.texts, counts).by_entity(), stems

    @cached_property
    def meanings(self) -> Space:
        """By the text model."""
        assert self.model is not None
        return Space(embed([self.texts], self.model)[0].by_entity())

    def features(self) -> np.ndarray:
        """The texts as node features."""
        if self.model:
            return self.meanings.texts
        return TextVectors(self.texts, LETTERS.folded(self.texts, _FEATURES)).by_entity()

    @cached_property
    def values(self) -> Values:
        return values_of(self._facts)[0]

    @cached_property
    def numbers(self) -> Numbers:
        values = self.values
        uses = np.bincount(values.attributes[values.kinds != STRING])
        common = np.argsort(-uses, kind="stable")[: min(_MOST_NUMBERS, np.count_nonzero(uses))]
        shape = len(values.starts) - 1, len(common)
        found = Numbers(np.full(shape, np.nan, np.float32), np.zeros(shape, np.int32))
        for column, attribute in enumerate(common):
            rows = np.flatnonzero((values.attributes == attribute) & (values.kinds != STRING))
            own, ordered = values.numbers[rows], np.sort(values.numbers[rows])
            ranks = np.searchsorted(ordered, own) + np.searchsorted(ordered, own, "right")
            found.scores[values.owners[rows], column] = ndtri(ranks / (2 * len(rows)))
            found.rows[values.owners[rows], column] = rows
        return found

    @cached_property
    def traits(self) -> tuple[csr_array, np.ndarray]:
        """Which attribute values each entity has, where near numbers are one; and for each row of
        `values`, its column."""
        values, (scores, rows) = self.values, self.numbers
        keys, has = values.keys + _BINS, ~np.isnan(scores)
        keys[rows[has]] = np.searchsorted(ndtri(np.arange(1, _BINS) / _BINS), scores[has])
        codes, columns = np.unique(values.attributes << 32 | keys, return_inverse=True)
        marks = np.ones(len(keys), np.float32), (values.owners, columns)
        return csr_array(marks, (len(scores), len(codes))), columns
