"""Directed circles of one relation, from strongly connected components."""

import numpy as np
from scipy.sparse import csgraph

from dglkepa.data.facts import Triples
from dglkepa.data.sorting import numbered
from dglkepa.structure.arrays import Ids, Mask, entity_bound, find, incidence
from dglkepa.structure.dag import Dag


def components(sources: Ids, targets: Ids, size: int) -> Ids:
    """Each node's strongly connected component. An edge is on a circle if it stays within one."""
    graph = incidence(sources, targets, (size, size))
    return csgraph.connected_components(graph, connection="strong")[1].astype(np.int64)


def layers(triples: Triples) -> tuple[Ids, Ids, int]:
    """The triples as edges of one graph in which each relation has its own copy of its entities.

    Returns the edges' sources and targets, and the number of nodes.
    """
    keys = triples[:, 1] * entity_bound(triples) + triples[:, ::2].T
    nodes, ends = numbered(keys.ravel())
    return ends[: len(triples)], ends[len(triples) :], len(nodes)


class OneRelationCircles:
    """Masks over distinct triples. `self_loop`, `mutual` and `ring` divide `on_circle`: a ring's
    triples are those whose shortest circle has three or more."""

    def __init__(self, triples: Triples) -> None:
        heads, tails, size = layers(triples)
        component = components(heads, tails, size)
        self.on_circle: Mask = component[heads] == component[tails]
        self.self_loop: Mask = heads == tails
        self.mutual: Mask = np.zeros(len(triples), dtype=bool)
        self.mutual[find(np.sort(heads * size + tails), tails * size + heads)[0]] = True
        self.mutual &= ~self.self_loop
        self.ring: Mask = self.on_circle & ~self.self_loop & ~self.mutual


def would_close_circle(new: Triples, known: Triples) -> Mask:
    """Whether each new triple, added alone to the known ones, lies on a circle of its relation."""
    heads, tails, size = layers(np.concatenate([new, known]))
    count = len(new)
    component = components(heads[count:], tails[count:], size)
    heads, tails = component[heads], component[tails]
    between = np.flatnonzero(heads[count:] != tails[count:]) + count
    condensed = Dag(heads[between], tails[between], size)
    return (heads[:count] == tails[:count]) | condensed.reaches(tails[:count], heads[:count])


def shortest_circles(triples: Triples, rows: Ids) -> list[list[int]]:
    """The entities of a shortest circle through each of `rows`, starting at its head.

    `triples` are one relation's, and each of `rows` is on a circle.
    """
    entities, ends = numbered(triples[:, ::2])
    against = incidence(ends[:, 1], ends[:, 0], (len(entities), len(entities)))
    circles = []
    for head, tail in ends[rows].tolist():
        toward_head = csgraph.breadth_first_order(against, head)[1]
        circle = [head]
        while tail != head:
            circle.append(tail)
            tail = toward_head[tail]
        circles.append(entities[circle].tolist())
    return circles
