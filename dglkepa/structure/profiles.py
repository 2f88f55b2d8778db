"""Each relation and each hierarchy, described by name."""

from typing import Literal

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.structure.arrays import Ids, Mask, by_relation, find, share, shuffled
from dglkepa.structure.circles import OneRelationCircles, shortest_circles
from dglkepa.structure.findings import Circle, Hierarchy, Relation
from dglkepa.structure.hierarchies import Order
from dglkepa.structure.naming import named_facts
from dglkepa.structure.patterns import Counts, Patterns
from dglkepa.structure.relations import mean_tails_and_heads, symmetry

MANY = 1.5
"""Tails per head, or heads per tail, from which a side counts as N (Bordes et al., 2013)."""
_RINGS_TRIED = 5
_SHORTCUT_EXAMPLES = 5


def describe_relations(
    facts: Facts,
    triples: Triples,
    circles: OneRelationCircles,
    orders: list[Order],
    seem_undirected: list[int],
) -> dict[str, Relation]:
    """Every relation, largest first; one with no triples has zeros."""
    both_ways = facts.both_ways(triples)
    tails_per_head, heads_per_tail = mean_tails_and_heads(both_ways, len(facts.relations))
    symmetries = symmetry(both_ways, len(facts.relations))
    rows_of = dict(by_relation(triples))
    ordered = {order.relation for order in orders}
    described = {}
    for relation, name in enumerate(facts.relations):
        rows = rows_of.get(relation, slice(0))
        masks = circles.self_loop[rows], circles.mutual[rows], circles.ring[rows]
        loops, mutual, ring = (int(mask.sum()) for mask in masks)
        sides = heads_per_tail[relation], tails_per_head[relation]
        described[name] = Relation(
            triples=len(triples[rows]),
            cardinality="-".join("N" if mean >= MANY else "1" for mean in sides),
            tails_per_head=float(tails_per_head[relation]),
            heads_per_tail=float(heads_per_tail[relation]),
            symmetry=float(symmetries[relation]),
            triples_on_circles=loops + mutual + ring,
            self_loops=loops,
            mutual_pairs=mutual // 2,
            ring_triples=ring,
            is_hierarchy=relation in ordered,
            undirected=relation in facts.undirected,
            looks_undirected=relation in seem_undirected,
            circles=_circle_examples(facts, triples[rows], *masks),
        )
    return dict(sorted(described.items(), key=lambda item: -item[1].triples))


def _circle_examples(
    facts: Facts, triples: Triples, self_loop: Mask, mutual: Mask, ring: Mask
) -> list[Circle]:
    cycles = [[triples[row, 0]] for row in _some(self_loop, 1)]
    cycles += [list(triples[row, ::2]) for row in _some(mutual, 1)]
    if ring.any():
        cycles.append(min(shortest_circles(triples, _some(ring, _RINGS_TRIED)), key=len))
    return [
        Circle(named_facts(facts, np.insert(np.c_[cycle, np.roll(cycle, -1)], 1, triples[0, 1], 1)))
        for cycle in cycles
    ]


def _some(mask: Mask, count: int) -> Ids:
    rows = np.flatnonzero(mask)
    return rows[shuffled(len(rows))[:count]] if len(rows) > count else rows


def describe_hierarchy(
    facts: Facts, triples: Triples, order: Order, patterns: Patterns, counts: Counts
) -> Hierarchy:
    """`triples` are the distinct triples of the order's relation."""
    shortcuts, checked = order.shortcuts(exact=False)
    step = 2 * order.relation
    two_steps = counts[find(counts.keys, patterns.key(order.relation, np.array([step]), step))[1]]
    names = [facts.entities[entity] for entity in order.entities.tolist()]
    way_up = order.way_up()
    chain = [way_up[np.argmax(order.levels)]]
    while way_up[order.parents[chain[-1]]] >= 0:
        chain.append(way_up[order.parents[chain[-1]]])
    roots = np.flatnonzero(order.levels == 0)
    return Hierarchy(
        relation=facts.relations[order.relation],
        parent="tail" if order.tail_is_parent else "head",
        shape=_shape(order, ~order.breaks & ~shortcuts),
        depth=len(chain),
        shortcuts=round(int(shortcuts.sum()) / checked),
        transitivity=float(two_steps.confidence[0]) if len(two_steps.keys) else 0.0,
        sampled=checked < 1 or order.relation in counts.sampled_relations,
        longest_chain=named_facts(facts, triples[chain]),
        shortcut_examples=named_facts(facts, triples[_some(shortcuts, _SHORTCUT_EXAMPLES)]),
        order_breakers=named_facts(facts, triples[order.breaks]),
        roots=[names[root] for root in roots[np.argsort(-order.weights()[roots], kind="stable")]],
        levels=dict(zip(names, order.levels.tolist(), strict=True)),
    )


def _shape(order: Order, direct: Mask) -> Literal["chain", "tree", "dag"]:
    def mostly_single(ends: Ids) -> bool:
        degrees = np.bincount(ends[direct])
        return bool(share((degrees == 1).sum(), (degrees > 0).sum()) >= 0.9)

    if not mostly_single(order.children):
        return "dag"
    return "chain" if mostly_single(order.parents) else "tree"
