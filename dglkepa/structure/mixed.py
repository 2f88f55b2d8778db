"""Directed circles of two or three entities that use several relations, by set of entities."""

from itertools import product

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.sorting import numbered
from dglkepa.structure.adjacency import Adjacency
from dglkepa.structure.arrays import Ids, Mask, shuffled
from dglkepa.structure.findings import Circle, MultiRelationCircles
from dglkepa.structure.naming import named_facts
from dglkepa.structure.patterns import BUDGET

EXAMPLES = 6
"""Of each length."""
_NONE, _SEVERAL = -1, -2


def multi_relation_circles(
    facts: Facts, triples: Triples, budget: float = BUDGET
) -> MultiRelationCircles:
    """`triples` are distinct and hold no self-loop."""
    size = len(facts.entities)
    lows, highs, up, down = _links(triples, size)
    pairs = np.flatnonzero(_mixed(up, down))
    examples = [_circle(facts, triples, [lows[i], highs[i]]) for i in _spaced(pairs)]

    # Links lead from the end with fewer edges to the other, so each triangle is met once, at its
    # two lowest corners, and no hub has many links to search.
    order = shuffled(len(lows))
    count, done = 0, len(lows)
    corners: list[tuple[list[int], bool]] = []
    for met in Adjacency(lows, highs, size).meetings(lows[order], highs[order], budget):
        base, left, right = order[met.pairs], met.from_x, met.from_y
        one_way = _mixed(up[base], up[right], down[left])
        other_way = _mixed(down[base], down[right], up[left])
        closed = np.flatnonzero(one_way | other_way)
        count, done = count + len(closed), met.done
        for i in _spaced(closed)[: EXAMPLES - len(corners)]:
            cycle = [lows[base[i]], highs[base[i]], highs[left[i]]]
            corners.append((cycle if one_way[i] else cycle[::-1], one_way[i] and other_way[i]))
    examples += [_circle(facts, triples, cycle, bool(both)) for cycle, both in corners]
    sampled = done < len(lows)
    estimate = round(count * len(lows) / done) if sampled else count
    return MultiRelationCircles(len(pairs), estimate, sampled, examples)


def _links(triples: Triples, size: int) -> tuple[Ids, Ids, Ids, Ids]:
    """Each joined pair of entities, the one of lower degree first, and the relation that leads
    from it to the other, and back: an id, `_NONE` or `_SEVERAL`."""
    heads, relations, tails = triples.T
    rank = np.bincount(triples[:, ::2].ravel(), minlength=size) * size + np.arange(size)
    descends = rank[heads] > rank[tails]
    keys = np.where(descends, tails * size + heads, heads * size + tails)
    links, link = numbered(keys)
    slots = 2 * link + descends
    relation = np.full(2 * len(links), _NONE)
    relation[slots] = relations
    relation[np.bincount(slots, minlength=len(relation)) > 1] = _SEVERAL
    return links // size, links % size, relation[0::2], relation[1::2]


def _mixed(*sides: Ids) -> Mask:
    """Whether every side has a relation, and they can be chosen so that not all are the same."""
    stacked = np.stack(sides)
    differ = (stacked != stacked[0]).any(axis=0) | (stacked[0] == _SEVERAL)
    return (stacked != _NONE).all(axis=0) & differ


def _spaced(rows: Ids) -> Ids:
    """Examples from all over `rows`, since neighbours tend to be alike."""
    return rows[:: max(1, len(rows) // EXAMPLES)][:EXAMPLES]


def _circle(facts: Facts, triples: Triples, cycle: list[int], both_ways: bool = False) -> Circle:
    sides = [
        triples[(triples[:, 0] == head) & (triples[:, 2] == tail)][:2].tolist()
        for head, tail in zip(cycle, [*cycle[1:], cycle[0]], strict=True)
    ]
    chosen = max(product(*sides), key=lambda way: len({relation for _, relation, _ in way}))
    return Circle(named_facts(facts, chosen), both_ways)
