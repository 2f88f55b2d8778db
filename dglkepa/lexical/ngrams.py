"""TF-IDF vectors of words and of the character n-grams within them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack

from dglkepa.lexical.texts import Texts

_WHOLE_SHARE = 0.01


@dataclass(frozen=True)
class NGrams:
    """The defaults suit names. Word order counts for next to nothing."""

    sizes: tuple[int, ...] = (2, 3)
    """Of character n-grams, which are taken from each word with a space at both ends."""
    word_share: float = 0.25
    """How much of a cosine comes from whole words."""
    stem: int | None = None
    """Words are cut to so many letters."""
    fading: float | None = None
    """The word at this place counts half as much as the first, and later ones still less."""
    most_words: int | None = None
    """The rest of a longer text is not read."""

    def vectors(self, *texts: Texts) -> list[csr_array]:
        """A unit row for each text. Only the results of one call can be compared."""
        every = pa.concat_arrays([each.words for each in texts])
        # The whole text is a feature too, by which the index finds equal texts of common words.
        whole, _ = _counted(every, np.arange(len(every) + 1))
        parts = [_tf_idf(whole, _WHOLE_SHARE), *(rows for rows, _ in self._parts(every))]
        rows = hstack(parts, "csr")
        rows.data /= np.float32((1 + _WHOLE_SHARE) ** 0.5)
        rows.sort_indices()
        ends = np.cumsum([0, *map(len, texts)])
        return [rows[first:stop] for first, stop in pairwise(ends)]

    def folded(self, texts: Texts, width: int) -> np.ndarray:
        """Dense rows. A hash gives each feature its column and sign, the same in every graph."""
        found = np.zeros((len(texts), width), np.float32)
        for rows, features in self._parts(texts.words):
            hashes = np.array([crc32(str(each).encode()) for each in features.to_pylist()], int)
            entries = (1 - hashes // 2**31 * 2).astype(np.float32), hashes % width
            fold = csr_array((*entries, np.arange(len(hashes) + 1)), (len(hashes), width))
            found += (rows @ fold).toarray()
        return found

    def word_counts(self, texts: pa.Array) -> tuple[csr_array, pa.Array]:
        """A row for each text from `words_of`, and the word of each column."""
        lists = pc.split_pattern(texts, " ")
        if self.most_words:
            lists = pc.list_slice(lists, 0, self.most_words)
        words, starts = lists.flatten(), np.asarray(lists.offsets)
        if self.stem:
            words = pc.utf8_slice_codeunits(words, 0, self.stem)
        if not self.fading:
            return _counted(words, starts)
        places = np.arange(len(words)) - starts[:-1].repeat(np.diff(starts))
        return _counted(words, starts, self.fading / (self.fading + places))

    def _parts(self, texts: pa.Array) -> list[tuple[csr_array, pa.Array]]:
        """The weighted rows of words and of character n-grams, each with its columns' features."""
        counts, words = self.word_counts(texts)
        if not self.sizes:
            return [(_tf_idf(counts, 1), words)]
        of_words, ngrams = _character_ngrams(words, self.sizes)
        letters = _tf_idf(counts @ of_words, 1 - self.word_share)
        return [(_tf_idf(counts, self.word_share), words), (letters, ngrams)]


NAMES = NGrams()
PROSE = NGrams(sizes=(), stem=6)
"""For descriptions."""


def with_length(rows: csr_array, square: float = 1) -> csr_array:
    """Scale each row, in place, so that its squares add up to `square`."""
    sizes = np.diff(rows.indptr)
    sums = np.add.reduceat(np.square(rows.data), rows.indptr[:-1][sizes > 0])
    rows.data *= np.repeat(np.sqrt(square / sums), sizes[sizes > 0])
    return rows


def _counted(
    features: pa.Array, starts: np.ndarray, weights: np.ndarray | float = 1
) -> tuple[csr_array, pa.Array]:
    """How often each distinct feature occurs in each span of `features`, and those features."""
    coded = features.dictionary_encode()
    entries = (
        np.full(len(coded), weights, np.float32),
        np.array(coded.indices),
        starts.astype(np.int32),
    )
    counts = csr_array(entries, (len(starts) - 1, len(coded.dictionary)))
    counts.sum_duplicates()
    return counts, coded.dictionary


def _character_ngrams(words: pa.Array, sizes: Sequence[int]) -> tuple[csr_array, pa.Array]:
    text = "".join(f" {word} " for word in words.to_pylist())
    letters = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.uint64)
    lengths = np.asarray(pc.utf8_length(words), np.int64) + 2
    room = np.repeat(lengths.cumsum(), lengths) - np.arange(len(letters))
    parts = []
    for size in sizes:
        firsts = np.flatnonzero(room >= size)
        hashes = np.zeros(len(firsts), np.uint64)
        for step in range(size):
            hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + letters[firsts + step]
        starts = np.append(0, (lengths - size + 1).clip(0).cumsum())
        parts.append(_counted(pa.array(hashes), starts))
    counts, ngrams = zip(*parts, strict=True)
    return hstack(counts, "csr"), pa.concat_arrays(ngrams)


def _tf_idf(counts: csr_array, square: float) -> csr_array:
    texts = np.bincount(counts.indices, minlength=counts.shape[1])
    rarities = np.log1p(counts.shape[0] / np.maximum(1, texts), dtype=np.float32)
    counts.data = (
        np.minimum(counts.data, 1 + np.log(counts.data.clip(1))) * rarities[counts.indices]
    )
    return with_length(counts, square)
