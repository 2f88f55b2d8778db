"""Attribute values: which are the same however they are spelt, and how rare each is.

ours, theirs = values_of(first, second)
ids, evidence = nearest(ours.rows, theirs.rows, 10)  # lexical.index
evidence = cosines(ours.rows, some, theirs.rows, others)
pairs, our_rows, their_rows = ours.shared(some, theirs, others)
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from dglkepa.data.facts import Facts
from dglkepa.data.io.grid import as_mask
from dglkepa.data.literals import ATTRIBUTE
from dglkepa.data.spans import places_in
from dglkepa.lexical.texts import Texts, literals_in
from dglkepa.lexical.words import words_of

STRING, NUMBER, DATE = range(3)
_NUMBER = r"^[-+]?(\d{1,15}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$"
_THOUSANDS = r"^-?\d{1,3}(,\d{3})+(\.\d+)?$"
_TIME = r"(\d)([T ]\d\d:\d\d[\d:.]*)?(Z|[-+]\d\d:\d\d)?$"
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y")
_NO_VALUES = ["", "na", "n a", "nan", "null", "none", "unknown"]


@dataclass(frozen=True, eq=False)
class Values:
    """A row for each attribute value of a graph. Entity `e` has `starts[e] : starts[e + 1]`."""

    starts: np.ndarray
    attributes: np.ndarray
    """Places in `attribute_names`."""
    attribute_names: list[str]
    written: pa.Array
    kinds: np.ndarray
    """`STRING`, `NUMBER` or `DATE`."""
    numbers: np.ndarray
    """NaN for a string. A date is its year with a fraction."""
    keys: np.ndarray
    """Equal values have the same key, in all the graphs of one call of `values_of`."""
    rarities: np.ndarray
    """By key: the log of 1 + the odds against an entity having it, in those graphs together."""

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def rows(self) -> csr_array:
        """One for each entity. The product of two adds up the rarities of the values they share."""
        shape = len(self.starts) - 1, len(self.rarities)
        rows = csr_array((np.ones(len(self.keys), np.float32), (self.owners, self.keys)), shape)
        rows.data = np.sqrt(self.rarities[rows.indices])
        return rows

    def strings(self) -> Texts:
        """The values that are strings, to compare by `embed` where they may be misspelt."""
        kept = self.kinds == STRING
        return Texts.of(self.written.filter(kept), self.owners[kept], len(self.starts) - 1)

    def shared(
        self, entities: np.ndarray, other: "Values", others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each value that `entities[i]` shares with `others[i]`: `i`, and its row on both sides."""
        ours, theirs = self._listed(entities), other._listed(others)
        both = ours.join(theirs, ["pair", "key"], join_type="inner", right_suffix="2")
        both = both.sort_by([(name, "ascending") for name in ("pair", "row", "row2")])
        return np.asarray(both["pair"]), np.asarray(both["row"]), np.asarray(both["row2"])

    def _listed(self, entities: np.ndarray) -> pa.Table:
        pairs, rows = places_in(self.starts[entities], self.starts[entities + 1])
        return pa.table({"pair": pairs, "key": self.keys[rows], "row": rows})


def values_of(*graphs: Facts) -> list[Values]:
    """Blanks, and values such as "N/A", are left out."""
    parts, spellings = [], []
    for facts in graphs:
        rows, owners = literals_in(facts, ATTRIBUTE)
        distinct = rows["value"].combine_chunks().dictionary_encode()
        kinds, numbers, spelled = (
            each.take(distinct.indices) for each in _read(distinct.dictionary)
        )
        kept = np.argsort(owners, kind="stable")
        kept = kept[~as_mask(pc.is_in(spelled, pa.array(_NO_VALUES)))[kept]]
        attributes = rows["attribute"].combine_chunks().take(kept).dictionary_encode()
        starts = np.searchsorted(owners[kept], np.arange(len(facts.entities) + 1))
        named = np.asarray(attributes.indices, np.int64), attributes.dictionary.to_pylist()
        written = rows["value"].combine_chunks().take(kept)
        parts.append((starts, *named, written, kinds[kept], numbers[kept]))
        spellings.append(spelled.take(kept))
    coded = pa.concat_arrays(spellings).dictionary_encode()
    keys, ends = np.asarray(coded.indices, np.int64), np.cumsum([0, *map(len, spellings)])
    rarities = np.zeros(len(coded.dictionary), np.float32)
    found = [
        Values(*part, keys[first:stop], rarities)
        for part, (first, stop) in zip(parts, pairwise(ends), strict=True)
    ]
    held = [np.unique(each.owners * len(rarities) + each.keys) % len(rarities) for each in found]
    holders = np.bincount(np.concatenate(held), minlength=len(rarities))
    rarities[:] = np.log1p(sum(len(facts.entities) for facts in graphs) / holders)
    return found


def _read(written: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """Each value's kind, its number, and one spelling for all that equal it."""
    text = pc.utf8_trim_whitespace(written)
    grouped = pc.match_substring_regex(text, _THOUSANDS)
    digits = pc.if_else(grouped, pc.replace_substring(text, ",", ""), text)
    numbers = pc.if_else(pc.match_substring_regex(digits, _NUMBER), digits, None).cast(pa.float64())
    days = pc.replace_substring_regex(text, _TIME, r"\1")
    days = pc.if_else(pc.match_substring_regex(days, r"\d{4}"), days, None)
    dates = pc.coalesce(*(pc.strptime(days, form, "s", error_is_null=True) for form in _DATES))
    years = 1970 + dates.cast(pa.int64()).to_numpy(False) / (365.2425 * 86_400)
    # A date is spelt as the number 19900503, which is how some files write it.
    compact = pc.strftime(dates, "%Y%m%d").cast(pa.float64())
    spelled = pc.coalesce(pc.coalesce(numbers, compact).cast(pa.string()), words_of(text))
    is_number, is_date = as_mask(numbers.is_valid()), as_mask(dates.is_valid())
    kinds = np.select([is_number, is_date], [NUMBER, DATE], STRING).astype(np.int8)
    return kinds, np.where(is_number, numbers.to_numpy(False), years), spelled
