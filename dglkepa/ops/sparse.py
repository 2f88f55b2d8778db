"""Dot products of sparse rows. A matrix is its CSR arrays: starts, sorted indices and values."""

import numpy as np
from scipy.sparse import csr_array

from dglkepa.ops.compiling import kernel_part, serial_kernel
from dglkepa.ops.top import offer

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]

_MOST_FEATURES = 128


def arrays(rows: csr_array) -> Matrix:
    """In the one set of types that the kernels are compiled for."""
    starts, indices = (each.astype(np.int32, copy=False) for each in (rows.indptr, rows.indices))
    return starts, indices.view(np.uint32), rows.data.astype(np.float32, copy=False)


@serial_kernel
def row_products(left: Matrix, right: Matrix, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of `left[first[i]]` and `right[second[i]]`, for each `i`."""
    out = np.zeros(len(first), np.float32)
    for pair in range(len(first)):
        i, j = left[0][first[pair]], right[0][second[pair]]
        i_stop, j_stop, total = left[0][first[pair] + 1], right[0][second[pair] + 1], 0.0
        while i < i_stop and j < j_stop:
            a, b = left[1][i], right[1][j]
            total += (a == b) * left[2][i] * right[2][j]
            i, j = i + (a <= b), j + (b <= a)
        out[pair] = total
    return out


@serial_kernel
def member_products(
    rows: Matrix,
    width: int,
    members: np.ndarray,
    most: int,
    spans: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    out: np.ndarray,
) -> None:
    """The best and the mean product of a candidate's row with those of the other `members` in its
    query's span, by a sample of at `most` so many. Pairs are laid out as in `ops.overlap`."""
    dense = np.zeros(width, np.float32)
    for query in range(len(spans)):
        first, last = spans[query, 0], spans[query, 1]
        stride = max(1, -(-(last - first) // most))
        for slot in range(starts[query], starts[query + 1] if last > first else 0):
            candidate, best, total, count = candidates[slot], np.float32(0), np.float32(0), 0
            for entry in range(rows[0][candidate], rows[0][candidate + 1]):
                dense[rows[1][entry]] = rows[2][entry]
            for at in range(first, last, stride):
                if members[at] != candidate:
                    product = _product(rows, members[at], dense)
                    best, total, count = max(best, product), total + product, count + 1
            out[slot, 0], out[slot, 1] = best, total / max(1, count)
            for entry in range(rows[0][candidate], rows[0][candidate + 1]):
                dense[rows[1][entry]] = 0


@serial_kernel
def nearest_by_postings(
    queries: Matrix, rows: Matrix, postings: Matrix, work: int, ids: np.ndarray, best: np.ndarray
) -> None:
    """Fill `ids` and `best`, which hold -1 and 0, with each query's highest products.

    `postings` is `rows` transposed. Those of a query's rarest features are added up, `work` entries
    at most. The rows that lead so far are then multiplied in full.
    """
    sums, met = np.zeros(len(rows[0]), np.float32), np.zeros(work + 1, np.uint32)
    dense = np.zeros(len(postings[0]), np.float32)
    leaders = np.zeros(3 * ids.shape[1] + 16, np.int64)
    leads = np.zeros(len(leaders), np.float32)
    rarest, rarities = np.zeros(_MOST_FEATURES, np.int64), np.zeros(_MOST_FEATURES, np.float32)
    for query in range(len(ids)):
        first, stop, listed = queries[0][query], queries[0][query + 1], 0
        for entry in range(first, stop):
            feature = np.int64(queries[1][entry])
            dense[feature] = queries[2][entry]
            size = postings[0][feature + 1] - postings[0][feature]
            if size:
                listed = min(listed + 1, _MOST_FEATURES)
                offer(rarest, rarities, feature, np.float32(1 / size), listed)
        for at in range(_add_up(postings, rarest[:listed], dense, sums, met)):
            offer(leaders, leads, np.int64(met[at]), sums[met[at]], len(leaders))
            sums[met[at]] = 0
        for place in range(len(leaders)):
            if leads[place]:
                product = _product(rows, leaders[place], dense)
                offer(ids[query], best[query], leaders[place], product, ids.shape[1])
                leads[place] = 0
        for entry in range(first, stop):
            dense[queries[1][entry]] = 0
        for place in range(listed):
            rarities[place] = 0


@kernel_part
def _add_up(
    postings: Matrix, features: np.ndarray, weights: np.ndarray, sums: np.ndarray, met: np.ndarray
) -> int:
    """Add postings to `sums` while `met` has room for them. Returns how many rows it then lists."""
    count, used, room = 0, 0, len(met) - 1
    for feature in features:
        first, stop = postings[0][feature], postings[0][feature + 1]
        if used and used + stop - first > room:
            return count
        used, weight = used + stop - first, weights[feature]
        for at in range(np.uint32(first), np.uint32(min(stop, first + room))):
            row = postings[1][at]
            met[count] = row
            count += sums[row] == 0
            sums[row] += weight * postings[2][at]
    return count


@kernel_part
def _product(rows: Matrix, row: int, dense: np.ndarray) -> np.float32:
    total = np.float32(0)
    for at in range(rows[0][row], rows[0][row + 1]):
        total += dense[rows[1][at]] * rows[2][at]
    return total
