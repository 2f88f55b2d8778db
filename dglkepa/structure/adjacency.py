"""Common neighbours of many pairs at once, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from dglkepa.data.sorting import stable_order
from dglkepa.structure.arrays import Ids, find, spread

BATCH = 2_000_000
"""The most meetings that a batch of several pairs can hold."""


@dataclass(frozen=True)
class Meetings:
    """For a batch of pairs (x, y), every two edges x → z and y → z."""

    pairs: Ids
    """Each meeting's position among all the pairs asked for."""
    from_x: Ids
    from_y: Ids
    """The two edges, as positions in the arrays that the adjacency was made from."""
    done: int
    """The number of pairs searched, in this batch and those before it."""
    work: int
    """Neighbours looked up and meetings found, likewise."""


class Adjacency:
    """A directed multigraph over `range(size)`. A link is all the edges from a node to another."""

    def __init__(self, sources: Ids, targets: Ids, size: int) -> None:
        keys = sources * size + targets
        self._size = size
        self._edges = stable_order(keys)
        sorted_keys = keys[self._edges]
        self._edge_starts = np.flatnonzero(np.diff(sorted_keys, prepend=-1, append=-1))
        self._links = sorted_keys[self._edge_starts[:-1]]
        link_sources, self._link_targets = np.divmod(self._links, size)
        self._link_starts = np.searchsorted(link_sources, np.arange(size + 1))
        self._neighbours = np.diff(self._link_starts)
        self._degrees = np.bincount(sources, minlength=size)
        self._widest_link = np.zeros(size, dtype=np.int64)
        np.maximum.at(self._widest_link, link_sources, np.diff(self._edge_starts))
        self._hash_bits = (8 * len(self._links) + 2).bit_length()
        self._may_be_link = np.zeros(1 << self._hash_bits, dtype=bool)
        self._may_be_link[self._hash(self._links)] = True

    def link_of_edges(self) -> Ids:
        """For each edge, a number that it shares with the edges parallel to it."""
        links = np.empty(len(self._edges), dtype=np.int64)
        links[self._edges] = np.repeat(np.arange(len(self._links)), np.diff(self._edge_starts))
        return links

    def between(self, xs: Ids, ys: Ids) -> tuple[Ids, Ids]:
        """Every edge x → y, as the position of its pair and the edge."""
        pairs, links = find(self._links, xs * self._size + ys)
        owners, places = spread(self._edge_starts, links)
        return pairs[owners], self._edges[places]

    def lookups(self, xs: Ids, ys: Ids) -> Ids:
        """The cost of each pair. Only the end with fewer neighbours is searched, so a hub costs
        nothing unless it is paired with another."""
        return np.minimum(self._neighbours[xs], self._neighbours[ys])

    def meetings(self, xs: Ids, ys: Ids, budget: float = inf) -> Iterator[Meetings]:
        """The meetings of the pairs in order, until they end or the work passes `budget`."""
        most = np.minimum(
            self._degrees[xs] * self._widest_link[ys], self._degrees[ys] * self._widest_link[xs]
        )
        reached = np.concatenate([[0], most.cumsum()])
        done = work = 0
        while done < len(xs) and work <= budget:
            limit = reached[done] + int(min(BATCH, budget))
            stop = max(done + 1, int(np.searchsorted(reached, limit, side="right")) - 1)
            pairs, from_x, from_y = self._meet(xs[done:stop], ys[done:stop])
            work += len(pairs) + int(self.lookups(xs[done:stop], ys[done:stop]).sum())
            yield Meetings(pairs + done, from_x, from_y, stop, work)
            done = stop

    def _meet(self, xs: Ids, ys: Ids) -> tuple[Ids, Ids, Ids]:
        from_x = self._neighbours[xs] <= self._neighbours[ys]
        searched, other = np.where(from_x, xs, ys), np.where(from_x, ys, xs)
        pairs, near = spread(self._link_starts, searched)
        wanted = (other * self._size)[pairs] + self._link_targets[near]
        # Most look-ups miss, and a hash says so sooner than a binary search.
        likely = np.flatnonzero(self._may_be_link[self._hash(wanted)])
        found, far = find(self._links, wanted[likely])
        hits = likely[found]
        pairs, near = pairs[hits], near[hits]
        x_links, y_links = np.where(from_x[pairs], near, far), np.where(from_x[pairs], far, near)
        hit, x_places = spread(self._edge_starts, x_links)
        x_edge, y_places = spread(self._edge_starts, y_links[hit])
        return pairs[hit][x_edge], self._edges[x_places][x_edge], self._edges[y_places]

    def _hash(self, keys: Ids) -> Ids:
        mixed = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # 2**64 / the golden ratio
        return (mixed >> np.uint64(64 - self._hash_bits)).view(np.int64)
