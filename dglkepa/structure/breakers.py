"""The edges to take out of a nearly ordered relation so that no circle is left."""

from math import inf

import numpy as np
from scipy.sparse import csgraph

from dglkepa.structure.arrays import Ids, Mask, incidence
from dglkepa.structure.circles import components
from dglkepa.structure.dag import Dag

MAX_SEARCH = 20_000_000
"""Suspects times edges on circles, up to which each suspect is tried back in."""


def order_breakers(children: Ids, parents: Ids, size: int, hopeless: float = inf) -> Mask:
    """Edges whose removal leaves no circle, chosen to be the likeliest errors.

    The smallest such set is NP-hard to find. This one is the edges that lead down a guessed order,
    less those that can go back in without closing a circle. That second step is slow, and is left
    out where the first gives more than `hopeless` edges.
    """
    component = components(children, parents, size)
    on_circle = component[children] == component[parents]
    if not on_circle.any():
        return on_circle
    place = _places_from_top(children, parents, component, on_circle)
    descent = place[parents] - place[children]
    breaks = on_circle & (descent >= 0)
    suspects = np.flatnonzero(on_circle & (descent > 0))
    if len(suspects) <= hopeless and len(suspects) * int(on_circle.sum()) <= MAX_SEARCH:
        import networkx as nx

        kept = nx.DiGraph(np.column_stack([children, parents])[on_circle].tolist())
        kept.remove_edges_from(np.column_stack([children, parents])[breaks].tolist())
        for edge in suspects[np.argsort(descent[suspects], kind="stable")]:
            child, parent = int(children[edge]), int(parents[edge])
            if not nx.has_path(kept, parent, child):
                kept.add_edge(child, parent)
                breaks[edge] = False
    return breaks


def _places_from_top(children: Ids, parents: Ids, component: Ids, on_circle: Mask) -> Ids:
    """Each node's place in its component: first those nearest to a way up and out of it, then
    those with the longest chain below them, then those with most children and fewest parents."""
    size = len(component)
    height = Dag(parents[~on_circle], children[~on_circle], size).levels
    surplus = np.bincount(parents, minlength=size) - np.bincount(children, minlength=size)
    exits = children[~on_circle]
    general_first = np.lexsort((-surplus, -height))
    tops = general_first[np.unique(component[general_first], return_index=True)[1]]
    roots = tops[~np.isin(component[tops], component[exits])]
    down = incidence(parents[on_circle], children[on_circle], (size, size))
    steps = csgraph.dijkstra(down, indices=np.union1d(exits, roots), unweighted=True, min_only=True)
    order = np.lexsort((-surplus, -height, steps, component))
    return np.argsort(order)
