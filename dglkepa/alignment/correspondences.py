"""Which relations and attributes of two graphs are the same, going by matched entities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, is_one_to_one
from dglkepa.lexical.values import Values
from dglkepa.structure.arrays import incidence

_LEAST_AGREEMENT = 0.1
_LEAST_SUPPORT = 2


class Correspondence(NamedTuple):
    kind: str
    """ "relation" or "attribute"."""
    first: str
    second: str
    inverse: bool
    """Whether the second graph states it the other way round."""
    agreement: float
    """`support`, over the geometric mean of each one's uses among matched entities."""
    support: int
    """How many facts or values of matched entities both have."""


class Overlaps(NamedTuple):
    """Pairs of labels, one from each graph, that are used for the same things."""

    left: np.ndarray
    right: np.ndarray
    agreement: np.ndarray
    support: np.ndarray

    @classmethod
    def of(
        cls, left: tuple[np.ndarray, np.ndarray], right: tuple[np.ndarray, np.ndarray]
    ) -> "Overlaps":
        """From each side's labels, and the things that they are used for. The best come first."""
        distinct, places = np.unique(np.r_[left[1], right[1]], return_inverse=True)
        ours, theirs = (
            (incidence(labels, at, (labels.max(initial=0) + 1, len(distinct))) > 0).astype(float)
            for labels, at in zip(
                (left[0], right[0]), np.split(places, [len(left[1])]), strict=True
            )
        )
        shared = coo_array(ours @ theirs.T)
        uses = ours.sum(axis=1)[shared.row] * theirs.sum(axis=1)[shared.col]
        found = cls(shared.row, shared.col, shared.data / np.sqrt(uses), shared.data.astype(int))
        return found.kept(np.lexsort((-found.support, -found.agreement)))

    def kept(self, rows: np.ndarray) -> "Overlaps":
        return Overlaps(*(column[rows] for column in self))

    def best(self) -> "Overlaps":
        """Each label's best counterpart, where that is a fair one."""
        fair = self.kept((self.agreement >= _LEAST_AGREEMENT) & (self.support >= _LEAST_SUPPORT))
        return fair.kept(np.union1d(*(np.unique(ids, return_index=True)[1] for ids in fair[:2])))


def link_numbers(links: Links, sizes: tuple[int, ...]) -> list[np.ndarray]:
    """For each graph's entities, the number of their one-to-one link, or -1."""
    links = links[is_one_to_one(links)]
    numbers = [np.full(size, -1) for size in sizes]
    for side, own in enumerate(numbers):
        own[links[:, side]] = np.arange(len(links))
    return numbers


def attribute_overlaps(values: list[Values], links: Links) -> Overlaps:
    numbers = link_numbers(links, tuple(len(each.starts) - 1 for each in values))
    sides = []
    for each, own in zip(values, numbers, strict=True):
        link = own[each.owners]
        sides.append((each.attributes[link >= 0], ((link << 32) | each.keys)[link >= 0]))
    return Overlaps.of(*sides)


def matched_attributes(values: list[Values], links: Links) -> list[Correspondence]:
    ours, theirs = (each.attribute_names for each in values)
    return [
        Correspondence("attribute", ours[a], theirs[b], False, round(agreement, 3), support)
        for a, b, agreement, support in _rows(attribute_overlaps(values, links).best())
    ]


def facts_between(pair: GraphPair, links: Links) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each graph, the facts that join two links: their relations, and the links' numbers."""
    sides = []
    for facts, own in zip((pair.left, pair.right), link_numbers(links, pair.sizes), strict=True):
        heads, tails = own[facts.train[:, ::2]].T
        joined = (heads >= 0) & (tails >= 0)
        sides.append((facts.train[joined, 1], heads[joined], tails[joined]))
    return sides


def matched_relations(pair: GraphPair, links: Links) -> list[Correspondence]:
    (ours, heads, tails), (theirs, starts, ends) = facts_between(pair, links)
    # The second graph's relation r is 2r as it stands, and 2r + 1 the other way round.
    both_ways = np.r_[2 * theirs, 2 * theirs + 1], np.r_[starts << 32 | ends, ends << 32 | starts]
    found = Overlaps.of((ours, heads << 32 | tails), both_ways)
    found = found.kept(np.lexsort((found.right % 2, -found.support, -found.agreement)))
    is_inverse = {(a, b // 2): b % 2 == 1 for a, b, _, _ in _rows(found)[::-1]}
    left, right = pair.left.relations, pair.right.relations
    return [
        Correspondence(
            "relation", left[a], right[b], is_inverse[a, b], round(agreement, 3), support
        )
        for a, b, agreement, support in _rows(found._replace(right=found.right // 2).best())
    ]


def _rows(overlaps: Overlaps) -> list[tuple[int, int, float, int]]:
    return list(zip(*(column.tolist() for column in overlaps), strict=True))
