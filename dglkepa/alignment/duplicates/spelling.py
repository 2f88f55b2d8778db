"""How two names differ: by a slip of the pen, by a shortening, or by words with a meaning."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA, LCSseq, Prefix
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array

from dglkepa.lexical.ngrams import NAMES
from dglkepa.lexical.texts import Texts

_MOST_ALIKE = 30


class Spelling:
    def __init__(self, names: Texts) -> None:
        self.names = names
        self.words, distinct = NAMES.word_counts(names.words)
        self.words.data[:] = 1
        holders = (
            csr_array(
                (np.ones(len(names)), (names.owners, np.arange(len(names)))),
                (len(names.counts), len(names)),
            )
            @ self.words
        )
        uses = np.bincount(holders.indices, minlength=len(distinct))
        self.rarities = 1 / np.maximum(1, uses).astype(np.float32)
        self.is_number = np.asarray(pc.match_substring_regex(distinct, r"\d"), np.float32)
        self.is_initial = np.asarray(pc.utf8_length(distinct)) == 1
        self.short = pc.replace_substring_regex(names.words, r"(\S)\S* ", r"\1 ")
        """Each name with initials for all but its last word."""

    def abbreviations(self) -> np.ndarray:
        """Pairs of entities such as "J. R. Smith" and "John Roy Smith", which share few letters."""
        short, owners = self.short.dictionary_encode().indices, self.names.owners
        is_rare = np.bincount(short)[short] <= _MOST_ALIKE
        is_short = np.asarray(pc.equal(self.short, self.names.words))
        full = pa.table({"short": short, "first": owners}).filter(is_rare & ~is_short)
        pairs = pa.table({"short": short, "second": owners}).filter(is_short)
        pairs = pairs.join(full, "short", join_type="inner")
        return np.column_stack([pairs["first"], pairs["second"]])

    def columns(self, rows: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        """For pairs of rows of `names`."""
        texts = [self.names.words.take(each).to_pylist() for each in (rows, others)]
        shorter, longer = np.sort([list(map(len, each)) for each in texts], axis=0)
        edits = cpdist(*texts, scorer=OSA.distance)
        ours, theirs = self.words[rows], self.words[others]
        both = ours.multiply(theirs)
        own = ours - both, theirs - both
        # A slip makes a word that no other entity has. "Left" and "right" are both common.
        odd = np.sort([_highest(each, self.rarities) for each in own], axis=0)
        counts = np.sort([each.sum(axis=1) for each in own], axis=0)
        numbers = np.sort([each @ self.is_number for each in own], axis=0)
        known = (self.rarities < 1) & ~self.is_initial
        return {
            "-edits": edits,
            "-share edited": edits / longer,
            "+common start": cpdist(*texts, scorer=Prefix.similarity) / shorter,
            "-letters out of order": shorter - cpdist(*texts, scorer=LCSseq.similarity),
            "+same initials": np.asarray(pc.equal(self.short.take(rows), self.short.take(others))),
            "length": shorter,
            "+share of the length": shorter / longer,
            "-fewer own words": counts[0],
            "-more own words": counts[1],
            "-own known words": np.minimum(*(each @ known.astype(np.float32) for each in own)),
            "less rare own word": odd[0],
            "rarer own word": odd[1],
            "+rarest shared word": _highest(both, self.rarities),
            "-fewer own numbers": numbers[0],
            "-more own numbers": numbers[1],
        }


def _highest(rows: csr_array, by_word: np.ndarray) -> np.ndarray:
    found = np.zeros(rows.shape[0], np.float32)
    np.maximum.at(found, np.arange(len(found)).repeat(np.diff(rows.indptr)), by_word[rows.indices])
    return found
