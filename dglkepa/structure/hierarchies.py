"""Relations that order their entities: acyclic or nearly so, with chains of two steps or more."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dglkepa.data.facts import Triples
from dglkepa.data.sorting import numbered
from dglkepa.structure.arrays import Ids, Mask, by_relation, distinct, share, shuffled
from dglkepa.structure.breakers import order_breakers
from dglkepa.structure.circles import OneRelationCircles, layers
from dglkepa.structure.dag import TARGETS_PER_PASS, Dag
from dglkepa.structure.orientation import looks_undirected

MAX_BREAKERS = 0.1
"""The largest share of a hierarchy's triples that may break its order."""
MAX_ON_CIRCLES = 0.2
"""The largest share that may lie on circles, shortcuts aside. A few cuts also turn a long ring or
a sparse random relation into a DAG, but those have no top."""
_ONE_CIRCLE = 10
"""In a small hierarchy a single error passes that share, so this many triples are allowed."""
MIN_CHAINED = 0.1
"""The smallest share that must continue another triple, or be continued. This leaves out
relations such as `born_in`, which have no circles only because they join two kinds of thing."""
SHORTCUT_SAMPLE = 16 * TARGETS_PER_PASS


@dataclass(frozen=True, eq=False)
class Order:
    """A hierarchy in ids. Every triple that does not break it leads up one level or more."""

    relation: int
    tail_is_parent: bool
    """True for a relation like `part_of`, False for one like `has_part`."""
    entities: Ids
    """The relation's entities, sorted. `levels`, `children` and `parents` refer to this array."""
    children: Ids
    parents: Ids
    """The lower and upper end of each of the relation's distinct triples, by head and tail."""
    breaks: Mask
    dag: Dag

    @property
    def levels(self) -> Ids:
        """The level of each of `entities`: 0 for a root, else one more than its lowest parent."""
        return self.dag.levels

    def way_up(self) -> Ids:
        """For each entity, a triple that leads up just one level, or -1 for a root."""
        rows = np.flatnonzero((self._rise() == 1) & ~self.breaks)
        way = np.full(len(self.entities), -1)
        way[self.children[rows]] = rows
        return way

    def weights(self) -> Ids:
        """How many entities hang from each, itself included, when each hangs by its `way_up`."""
        parent, weights = self.parents[self.way_up()].tolist(), [1] * len(self.entities)
        for child in np.argsort(-self.levels)[: np.count_nonzero(self.levels)].tolist():
            weights[parent[child]] += weights[child]
        return np.array(weights)

    def shortcuts(self, exact: bool = True) -> tuple[Mask, float]:
        """The triples whose ends a longer path joins too, and the share of candidates checked.

        That share is 1, unless `exact` is off and the hierarchy is very large and tangled.
        """
        checked = candidates = np.flatnonzero((self._rise() > 1) & ~self.breaks)
        if not exact and len(np.unique(self.parents[candidates])) > SHORTCUT_SAMPLE:
            checked = candidates[shuffled(len(candidates))[:SHORTCUT_SAMPLE]]
        found = np.zeros(len(self.breaks), dtype=bool)
        found[checked] = self.dag.reaches(
            self.children[checked], self.parents[checked], indirectly=True
        )
        return found, len(checked) / len(candidates) if len(candidates) else 1.0

    def looks_undirected(self, names: Sequence[str] | None) -> bool:
        """Whether the order is only that in which pairs were stored. `names` are by entity id."""
        if (self.children != self.parents)[self.breaks].any():
            return False  # a list's order has no exceptions
        own = None if names is None else [names[entity] for entity in self.entities.tolist()]
        return looks_undirected(self.children[~self.breaks], self.parents[~self.breaks], own)

    def _rise(self) -> Ids:
        return self.levels[self.children] - self.levels[self.parents]


def find_hierarchies(triples: Triples, names: Sequence[str] | None = None) -> list[Order]:
    """The relations that are hierarchies, each with its `relation`, `entities` and `levels`."""
    triples, _ = distinct(triples)
    orders = orders_among(triples, OneRelationCircles(triples))
    return [order for order in orders if not order.looks_undirected(names)]


def orders_among(triples: Triples, circles: OneRelationCircles) -> list[Order]:
    """The relations that order their entities, even if they look undirected. `triples` are as
    `distinct` returns them."""
    relations = triples[:, 1]
    size = np.bincount(relations)
    # Two cheap tests spare most relations the search for an order.
    sure_breakers = np.bincount(relations, circles.self_loop + circles.mutual / 2)
    chained = np.bincount(relations, _chained(*layers(triples)))
    hopeful = (share(sure_breakers, size) <= MAX_BREAKERS) & (share(chained, size) >= MIN_CHAINED)
    orders = (
        _order(relation, triples[rows], circles.on_circle[rows])
        for relation, rows in by_relation(triples)
        if hopeful[relation]
    )
    return [order for order in orders if order is not None]


def _order(relation: int, triples: Triples, on_circle: Mask) -> Order | None:
    entities, ends = numbered(triples[:, ::2])
    heads, tails = ends.T
    # A hierarchy narrows toward its top.
    tail_is_parent = np.count_nonzero(np.bincount(tails)) <= np.count_nonzero(np.bincount(heads))
    children, parents = (heads, tails) if tail_is_parent else (tails, heads)
    hopeless = max(MAX_BREAKERS * len(triples), _ONE_CIRCLE)
    breaks = order_breakers(children, parents, len(entities), hopeless)
    kept = children[~breaks], parents[~breaks], len(entities)
    if breaks.mean() > MAX_BREAKERS or _chained(*kept).sum() / len(triples) < MIN_CHAINED:
        return None
    order = Order(relation, bool(tail_is_parent), entities, children, parents, breaks, Dag(*kept))
    allowed = max(MAX_ON_CIRCLES * len(triples), min(_ONE_CIRCLE, len(triples) / 2))
    if on_circle.sum() > allowed:
        shortcuts, checked = order.shortcuts(exact=False)
        if on_circle.sum() - (shortcuts & on_circle).sum() / checked > allowed:
            return None
    return order


def _chained(sources: Ids, targets: Ids, size: int) -> Mask:
    """The edges that another edge leads into, or on from."""
    entered, left = (np.bincount(ends, minlength=size) > 0 for ends in (targets, sources))
    return entered[sources] | left[targets]
