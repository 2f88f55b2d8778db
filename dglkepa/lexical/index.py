"""Nearest rows by their dot product, for a bounded amount of work on each query."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import issparse
from torch.nn.functional import normalize

from dglkepa.ops.launch import in_parts
from dglkepa.ops.matmul import matmul
from dglkepa.ops.sparse import arrays, nearest_by_postings, row_products

Rows = Any
"""A `csr_array` of float32 with sorted indices, or a dense array."""

WORK = 12_000
_QUERIES_AT_ONCE = 4096


class Neighbours(NamedTuple):
    """For each query, the best first. Spare places have the id -1 and the cosine 0."""

    ids: np.ndarray
    cosines: np.ndarray


def nearest(queries: Rows, rows: Rows, count: int, work: int = WORK) -> Neighbours:
    """The `count` of `rows` that are most like each query. Their cosines are exact and above 0.

    A query meets about `work` rows, so it can miss a near one. Sparse rows are found through the
    query's rarest features, and dense ones through its nearest clusters.
    """
    return index_of(rows).nearest(queries, count, work)


def index_of(rows: Rows) -> "Postings | Clusters":
    """For asking `nearest` several times."""
    return Postings(rows) if issparse(rows) else Clusters(rows)


def cosines(left: Rows, first: np.ndarray, right: Rows, second: np.ndarray) -> np.ndarray:
    """Of `left[first[i]]` and `right[second[i]]`, for each `i`."""

    def sparse(part: slice) -> np.ndarray:
        pairs = (np.ascontiguousarray(each[part], np.int64) for each in (first, second))
        return row_products(arrays(left), arrays(right), *pairs)

    if issparse(left):
        return np.concatenate(in_parts(sparse, len(first)))
    parts = zip(*(torch.tensor(each).split(1024) for each in (first, second)), strict=True)
    return torch.cat([(_taken(left, i) * _taken(right, j)).sum(1) for i, j in parts]).numpy()


class Postings:
    """An inverted index: for each feature, the rows that have it."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.postings = arrays(rows), arrays(rows.tocsc())

    def nearest(self, queries: Rows, count: int, work: int = WORK) -> Neighbours:
        found, (starts, *entries) = _none(queries.shape[0], count), arrays(queries)

        def search(part: slice) -> None:
            asked = starts[part.start : part.stop + 1], *entries
            out = found.ids[part], found.cosines[part]
            nearest_by_postings(asked, self.rows, self.postings, work, *out)

        in_parts(search, queries.shape[0])
        return found


class Clusters:
    """The rows, grouped by a few rounds of spherical k-means on a sample."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows, count = rows, max(1, min(len(rows) // 512, int(len(rows) ** 0.5)))
        sample = torch.from_numpy(np.random.default_rng(0).permutation(len(rows))[: 64 * count])
        points = _taken(rows, sample)
        self.centres = points[:count]
        for _ in range(5 * (count > 1)):
            own = self._nearest_centres(points.numpy(), 1)[:, 0]
            self.centres = normalize((1e-3 * self.centres).index_add_(0, own, points))
        self.members = self._by_centre(self._nearest_centres(rows, 1).ravel())

    def nearest(self, queries: np.ndarray, count: int, work: int = WORK) -> Neighbours:
        found = _none(len(queries), count)
        if not len(self.rows):
            return found
        ids, best = map(torch.from_numpy, found)
        probes = int(np.clip(work * len(self.centres) // len(self.rows), 1, len(self.centres)))
        visitors = self._by_centre(self._nearest_centres(queries, probes).ravel())
        for members, visits in zip(self.members, visitors, strict=True):
            if not (len(members) and len(visits)):
                continue
            columns = _taken(self.rows, members).T.contiguous()
            for asking in (visits // probes).split(1 + 2**22 // len(members)):
                top = matmul(_taken(queries, asking), columns).topk(min(count, len(members)))
                best[asking], places = torch.cat([best[asking], top.values], 1).topk(count)
                ids[asking] = torch.cat([ids[asking], members[top.indices]], 1).gather(1, places)
        ids[best <= 0] = -1
        return found

    def _nearest_centres(self, rows: np.ndarray, count: int) -> torch.Tensor:
        columns = self.centres.T.contiguous()
        parts = torch.from_numpy(rows).split(_QUERIES_AT_ONCE)
        count = min(count, len(self.centres))
        return torch.cat([matmul(part.float(), columns).topk(count).indices for part in parts])

    def _by_centre(self, centres: torch.Tensor) -> tuple[torch.Tensor, ...]:
        sizes = centres.bincount(minlength=len(self.centres))
        return centres.argsort(stable=True).split(sizes.tolist())


def _none(queries: int, count: int) -> Neighbours:
    return Neighbours(np.full((queries, count), -1), np.zeros((queries, count), np.float32))


def _taken(rows: np.ndarray, places: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(rows).index_select(0, places).float()
