"""Comparing entities by their attribute values, where the graphs name the attributes differently.

An entity is the sum of a unit vector for each of its values, weighted by how rare the value is and
by how far its attribute has a counterpart in the other graph.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, hstack
from scipy.sparse.csgraph import connected_components

from dglkepa.alignment.comparisons import both_ways, side_by_side
from dglkepa.alignment.correspondences import attribute_overlaps
from dglkepa.data.alignment_links import Links
from dglkepa.data.io.rdf_names import last_part
from dglkepa.lexical.index import cosines, nearest
from dglkepa.lexical.ngrams import NAMES
from dglkepa.lexical.texts import Texts
from dglkepa.lexical.values import DATE, STRING, Values

_ROUNDED_SHARE = 0.3  # of a number's weight, for one that is equal only when rounded
_PRIOR_SIZE = 0.25  # in values that only one pair has: keeps a common value from being proof
_FEWEST_LINKS = 20
_MOST_SHOWN = 4


@dataclass(frozen=True, eq=False)
class ValueComparison:
    values: list[Values]
    rows: list[csr_array]

    @classmethod
    def of(cls, values: list[Values], likely: Links | None = None) -> "ValueComparison":
        """The `likely` matches, if there are enough, show which attributes correspond."""
        groups, weights = (
            _guessed(values)
            if likely is None or len(likely) < _FEWEST_LINKS
            else _learnt(values, likely)
        )
        entities = sum(len(each.starts) - 1 for each in values)
        prior = _PRIOR_SIZE * np.log1p(entities / 2)
        rows = []
        for each, weight, vectors in zip(values, weights, _vectors(values, groups), strict=True):
            sizes = np.sqrt(each.rarities[each.keys] * weight[each.attributes], dtype=np.float32)
            shape = len(each.starts) - 1, len(sizes)
            sums = csr_array((sizes, np.arange(len(sizes)), each.starts), shape) @ vectors
            sums = diags_array((sums.power(2).sum(axis=1) + prior) ** -0.5) @ sums
            rows.append(csr_array(sums, dtype=np.float32).sorted_indices())
        return cls(values, rows)

    def described(self) -> list[np.ndarray]:
        return [np.diff(each.starts) > 0 for each in self.values]

    def nearest(self, count: int, work: int) -> Links:
        ours, theirs = self.rows
        return both_ways(nearest(ours, theirs, count, work), nearest(theirs, ours, count, work))

    def scores(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return cosines(self.rows[0], left, self.rows[1], right)

    def reasons(self, left: np.ndarray, right: np.ndarray) -> list[str]:
        """The equal values, the rarest first."""
        ours, theirs = self.values
        shared = np.stack(ours.shared(left, theirs, right), axis=1)
        found: list[list[str]] = [[] for _ in left]
        for pair, row, other in shared[
            np.argsort(-ours.rarities[ours.keys[shared[:, 1]]], stable=True)
        ]:
            if len(found[pair]) < _MOST_SHOWN:
                ends = (ours, row), (theirs, other)
                names = (last_part(v.attribute_names[v.attributes[at]]) for v, at in ends)
                written = side_by_side(*(v.written[at].as_py() for v, at in ends))
                found[pair].append(f"{' / '.join(dict.fromkeys(names))} {written}")
        return [", ".join(each) or "similar, but none is equal" for each in found]


def _guessed(values: list[Values]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """All attributes are one group. Each weighs by the share of its values in both graphs."""
    weights = [
        (np.bincount(own.attributes, np.isin(own.keys, other.keys)) + 0.5)
        / (np.bincount(own.attributes) + 0.5)
        for own, other in (values, values[::-1])
    ]
    return [np.zeros(len(each), int) for each in weights], weights


def _learnt(values: list[Values], likely: Links) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Attributes that correspond are a group. Each weighs by how often matches agree on it."""
    found = attribute_overlaps(values, likely).best()
    first, second = (len(each.attribute_names) for each in values)
    ends = found.left, first + found.right
    _, groups = connected_components(
        coo_array((found.agreement, ends), (first + second,) * 2), False
    )
    weights = 0.1 * np.concatenate(_guessed(values)[1])
    for end in ends:
        np.maximum.at(weights, end, found.agreement)
    return np.split(groups, [first]), np.split(weights, [first])


def _vectors(values: list[Values], groups: list[np.ndarray]) -> list[csr_array]:
    """A unit row for each value. Strings have their n-grams. A number meets those of its own group
    of attributes: fully where they are equal, and a little where they round to the same."""
    strings = [
        Texts.of(each.written.filter(is_text), np.flatnonzero(is_text), len(is_text))
        for each in values
        for is_text in [each.kinds == STRING]
    ]
    ngrams = [
        csr_array(
            (np.ones(len(texts), np.float32), np.arange(len(texts)), texts.starts),
            (len(texts.counts), len(texts)),
        )
        @ rows
        for texts, rows in zip(strings, NAMES.vectors(*strings), strict=True)
    ]
    kinds, numbers, keys = (
        np.concatenate([getattr(each, name) for each in values])
        for name in ("kinds", "numbers", "keys")
    )
    rows = np.flatnonzero(kinds != STRING)
    group = np.concatenate([own[v.attributes] for own, v in zip(groups, values, strict=True)])[rows]
    parts = []
    for share, key in (
        (1 - _ROUNDED_SHARE, keys[rows]),
        (_ROUNDED_SHARE, _rounded(numbers[rows], kinds[rows])),
    ):
        distinct, columns = np.unique(group.astype(np.int64) << 32 | key, return_inverse=True)
        sizes = np.full(len(rows), share**0.5, np.float32)
        parts.append(csr_array((sizes, (rows, columns)), (len(kinds), len(distinct))))
    numeric, first = hstack(parts, "csr"), len(values[0].keys)
    return [
        hstack(each, "csr") for each in zip(ngrams, (numeric[:first], numeric[first:]), strict=True)
    ]


def _rounded(numbers: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """A key shared by the dates of one year, and by numbers with the same first four digits."""
    step = 10 ** (np.floor(np.log10(np.abs(numbers) + 1e-30)) - 3)
    rounded = np.where(kinds == DATE, np.floor(numbers + 0.003), np.round(numbers / step) * step)
    return np.unique(rounded.astype(np.float32), return_inverse=True)[1]
