"""What two entities agree and disagree on. A trait is a relation with its other end, or an
attribute with its value; the relation or the attribute alone is its role."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dglkepa.lexical.index import cosines
from dglkepa.lexical.ngrams import with_length


class Traits:
    def __init__(self, owners: np.ndarray, roles: np.ndarray, ends: np.ndarray, count: int) -> None:
        """A row for each trait of each of `count` entities, by entity."""
        codes, traits = np.unique(roles.astype(np.int64) << 32 | ends, return_inverse=True)
        self.has, self.plays = marks(owners, traits, count), marks(owners, roles, count)
        self.starts, self.ids, self.roles = (
            np.searchsorted(owners, np.arange(count + 1)),
            traits,
            roles,
        )
        self.holders = self.has.sum(axis=0)
        self.sizes, self.rows = np.diff(self.has.indptr), by_rarity(self.has)
        self.masses = self.rows.power(2).sum(axis=1)
        # Two fathers tell two people apart, and two children do not.
        self.single = single = (
            self.plays.sum(axis=0) / np.maximum(1, np.bincount(roles, minlength=1))
        ) ** 4
        self._single = (
            _weighted(self.plays, single),
            _weighted(self.has, single[np.resize(codes >> 32, self.has.shape[1])]),
        )

    def columns(self, first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
        def products(rows: csr_array) -> np.ndarray:
            return cosines(rows, first, rows, second)

        shared, ends = products(self.rows), np.array([first, second])
        sizes, masses = np.sort(self.sizes[ends], axis=0), np.sort(self.masses[ends], axis=0)
        roles, values = map(products, self._single)
        singles = np.sort((self.plays @ self.single)[ends], axis=0)
        unless_none = np.where(sizes[0] > 0, 1, np.nan)
        return {
            "fewer": sizes[0],
            "more": sizes[1],
            "shared": shared,
            "shared of the fewer": unless_none * shared / (masses[0] + 1e-6),
            "shared of the more": unless_none * shared / (masses[1] + 1e-6),
            "fewer single": singles[0],
            "more single": singles[1],
            "roles shared": products(self.plays)
            / np.sqrt(1e-6 + np.diff(self.plays.indptr)[ends].prod(0)),
            "+agreements": values,
            "-conflicts": (roles - values).clip(0),
            **{f"+{name}": unless_none * products(rows) for name, rows in self.peers.items()},
        }

    @cached_property
    def peers(self) -> dict[str, np.ndarray]:
        """Unit vectors that are near where the same others share the entities' traits, or their
        roles. So two halves of an entity are near, though they have nothing in common."""
        return {"peers": _peers(self.rows, 96), "peers by role": _peers(by_rarity(self.plays), 32)}


def _peers(rows: csr_array, width: int) -> np.ndarray:
    """Latent semantic analysis, by two rounds of subspace iteration, with whitened factors."""
    rows = with_length(rows.copy())
    found = np.random.default_rng(0).standard_normal((rows.shape[0], width), np.float32)
    for _ in range(2):
        found = rows @ (rows.T @ found)
        squares, axes = np.linalg.eigh((found.T @ found).astype(np.float64))
        found = found @ (axes / np.sqrt(squares.clip(0) + 1e-5 * squares[-1] + 1e-12)).astype(
            np.float32
        )
    # An entity is then stood for by the others that have its traits.
    found = rows @ (rows.T @ found) - found * (np.diff(rows.indptr) > 0)[:, None] * 0.8
    return units(found)


def units(rows: np.ndarray) -> np.ndarray:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)).astype(np.float16)


def marks(owners: np.ndarray, columns: np.ndarray, count: int) -> csr_array:
    shape = count, columns.max(initial=0) + 1
    places = owners.astype(np.int32), columns.astype(np.int32)
    found = csr_array((np.ones(len(owners), np.float32), places), shape)
    found.data[:] = 1
    return found


def by_rarity(marks: csr_array) -> csr_array:
    return _weighted(marks, np.log1p(marks.shape[0] / np.maximum(1, marks.sum(axis=0))))


def _weighted(marks: csr_array, weights: np.ndarray) -> csr_array:
    """So that the product of two rows adds up the `weights` of what they share."""
    data = np.sqrt(weights[marks.indices], dtype=np.float32)
    return csr_array((data, marks.indices, marks.indptr), marks.shape)
