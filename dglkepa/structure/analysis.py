"""The whole analysis."""

from typing import Any

import numpy as np

from dglkepa.structure.advice import advise
from dglkepa.structure.arrays import distinct
from dglkepa.structure.circles import OneRelationCircles
from dglkepa.structure.hierarchies import orders_among
from dglkepa.structure.listing import list_patterns
from dglkepa.structure.locator import Locator
from dglkepa.structure.mixed import multi_relation_circles
from dglkepa.structure.patterns import BUDGET, Patterns
from dglkepa.structure.profiles import describe_hierarchy, describe_relations
from dglkepa.structure.relations import SYMMETRIC
from dglkepa.structure.result import Structures
from dglkepa.structure.selection import Selection
from dglkepa.structure.wording import counted


def analyze_structures(source: Any, mask: Any = None, *, budget: float = BUDGET) -> Structures:
    """Find a graph's circles and hierarchies, and say what they do to a model.

    Args:
        source: A heterograph, or whatever `load` reads.
        mask: By default every edge is read. This may be "train", "valid" or "test"; and for a graph
            or a dataset also the name of an edge feature, boolean tensors of shape (edges,) by edge
            type, or one such tensor if there is one type.
        budget: Triangles are counted exactly within so many look-ups, and estimated beyond.
            `math.inf` never samples.

    Examples:
        ```python
        found = analyze_structures([("hand", "part_of", "arm"), ("arm", "part_of", "body")])
        found.hierarchies["part_of"].levels  # {"arm": 1, "body": 0, "hand": 2}
        ```
    """
    selection = Selection(source, mask)
    facts, (stored, _) = selection.facts, distinct(selection.triples)
    # With its lower id first, an undirected fact is one row, and lies on no directed circle.
    triples = distinct(facts.canonical(stored))[0] if facts.undirected else stored
    circles = OneRelationCircles(triples)
    orders, seem_undirected = [], []
    for order in sorted(orders_among(triples, circles), key=lambda order: -len(order.breaks)):
        if order.relation in facts.undirected:
            continue
        if order.looks_undirected(facts.entities.names):
            seem_undirected.append(order.relation)
        else:
            orders.append(order)
    relations = describe_relations(facts, triples, circles, orders, seem_undirected)

    patterns = Patterns(facts.both_ways(triples), len(facts.entities), len(facts.relations))
    counts = patterns.count(range(len(facts.relations)), budget, patterns.min_witnesses)
    holding = counts[patterns.hold(counts.support, counts.cases, counts.witnesses)]
    holding = holding[patterns.mixes_relations(holding.keys)]
    symmetric = np.array([relations[name].symmetry >= SYMMETRIC for name in facts.relations])
    listed, totals = list_patterns(facts, patterns, holding, symmetric)
    directed = patterns.triples[~np.isin(patterns.triples[:, 1], facts.undirected)]
    mixed = multi_relation_circles(facts, directed, budget)

    locator = Locator(facts, triples, circles, orders, patterns, holding.keys)
    hierarchies = {
        facts.relations[order.relation]: describe_hierarchy(
            facts, locator.of_relation(order.relation), order, patterns, counts
        )
        for order in orders
    }

    notes = []
    if repeats := len(selection.triples) - len(stored):
        notes.append(f"Repeated triples, counted once: {repeats:,}.")
    if facts.undirected:
        notes.append("An undirected fact counts once, and forms no directed circle with others.")
    if counts.sampled_relations:
        notes.append(
            f"The triangles of {counted(len(counts.sampled_relations), 'relation')} were counted "
            "on a sample, which can miss rare patterns."
        )
    if counts.sampled_relations or mixed.sampled or any(h.sampled for h in hierarchies.values()):
        notes.append('A figure marked "about" is estimated from a sample. The others are exact.')
    return Structures(
        entities=int(np.count_nonzero(np.bincount(triples[:, ::2].ravel()))),
        triples=len(triples),
        relations=relations,
        multi_relation_circles=mixed,
        **listed,
        pattern_totals=totals,
        hierarchies=hierarchies,
        advice=advise(relations, hierarchies, listed),
        notes=notes,
        selection=selection,
        locator=locator,
    )
