"""TF-IDF vectors of words and of the character n-grams within them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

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

    def vectors(self, *texts: Texts) -> list[csr_array]:
        """A unit row for each text. Only the results of one call can be compared."""
        every = pa.concat_arrays([each.words for each in texts])
        lists = pc.split_pattern(every, " ")
        words = lists.flatten()
        if self.stem:
            words = pc.utf8_slice_codeunits(words, 0, self.stem)
        counts, distinct = _counted(words, np.asarray(lists.offsets))
        # The whole text is a feature too, by which the index finds equal texts of common words.
        whole, _ = _counted(every, np.arange(len(every) + 1))
        parts = [(whole, _WHOLE_SHARE), (counts, self.word_share if self.sizes else 1)]
        if self.sizes:
            parts.append((counts @ _character_ngrams(distinct, self.sizes), 1 - self.word_share))
        total = sum(share for _, share in parts)
        rows = hstack([_tf_idf(part, share / total) for part, share in parts], "csr")
        rows.sort_indices()
        ends = np.cumsum([0, *map(len, texts)])
        return [rows[first:stop] for first, stop in pairwise(ends)]


NAMES = NGrams()
PROSE = NGrams(sizes=(), stem=6)
"""For descriptions."""


def with_length(rows: csr_array, square: float = 1) -> csr_array:
    """Scale each row, in place, so that its squares add up to `square`."""
    sizes = np.diff(rows.indptr)
    sums = np.add.reduceat(np.square(rows.data), rows.indptr[:-1][sizes > 0])
    rows.data *= np.repeat(np.sqrt(square / sums), sizes[sizes > 0])
    return rows


def _counted(features: pa.Array, starts: np.ndarray) -> tuple[csr_array, pa.Array]:
    """How often each distinct feature occurs in each span of `features`, and those features."""
    coded = features.dictionary_encode()
    entries = np.ones(len(coded), np.float32), np.array(coded.indices), starts.astype(np.int32)
    counts = csr_array(entries, (len(starts) - 1, len(coded.dictionary)))
    counts.sum_duplicates()
    return counts, coded.dictionary


def _character_ngrams(words: pa.Array, sizes: Sequence[int]) -> csr_array:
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
        parts.append(_counted(pa.array(hashes), starts)[0])
    return hstack(parts, "csr")


def _tf_idf(counts: csr_array, square: float) -> csr_array:
    texts = np.bincount(counts.indices, minlength=counts.shape[1])
    rarities = np.log1p(counts.shape[0] / np.maximum(1, texts), dtype=np.float32)
    counts.data = (1 + np.log(counts.data)) * rarities[counts.indices]
    return with_length(counts, square)
