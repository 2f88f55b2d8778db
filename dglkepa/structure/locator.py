"""The triples that make up a finding."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.errors import InputError
from dglkepa.structure.arrays import Ids
from dglkepa.structure.circles import OneRelationCircles
from dglkepa.structure.findings import Circle, Hierarchy, Pattern
from dglkepa.structure.hierarchies import Order
from dglkepa.structure.naming import pattern_key
from dglkepa.structure.patterns import Patterns

Kind = Literal[
    "self_loop",
    "mutual_pair",
    "ring",
    "one_relation_circle",
    "multi_relation_circle",
    "hierarchy",
    "shortcut",
    "order_breaker",
]
Finding = Kind | Circle | Pattern | Hierarchy


@dataclass(frozen=True, eq=False)
class Locator:
    """What an analysis worked out in ids. `triples` are as `distinct` returns them."""

    facts: Facts
    triples: Triples
    circles: OneRelationCircles
    orders: list[Order]
    patterns: Patterns
    holding: Ids
    """The keys of the patterns of several relations that hold."""

    def of_relation(self, relation: int) -> Triples:
        start, stop = np.searchsorted(self.triples[:, 1], [relation, relation + 1])
        return self.triples[start:stop]

    def locate(self, finding: Finding) -> Triples:
        entities, relations = self.facts.entities, self.facts.relations
        match finding:
            case Circle(facts):
                return np.array(
                    [
                        (entities.id(f.head), relations.id(f.relation), entities.id(f.tail))
                        for f in facts
                    ]
                )
            case Pattern():
                return self._in_patterns(pattern_key(self.facts, self.patterns, finding))
            case Hierarchy(relation):
                return self.of_relation(relations.id(relation))
            case "self_loop":
                return self.triples[self.circles.self_loop]
            case "mutual_pair":
                return self.triples[self.circles.mutual]
            case "ring":
                return self.triples[self.circles.ring]
            case "one_relation_circle":
                return self.triples[self.circles.on_circle]
            case "multi_relation_circle":
                return self._in_patterns(self.holding)
            case "hierarchy" | "shortcut" | "order_breaker":
                return np.concatenate(
                    [self.triples[:0], *(self._in_order(order, finding) for order in self.orders)]
                )
        raise InputError(
            f"{finding!r} is not a finding. Give a circle, a pattern or a hierarchy of this "
            f"analysis, or one of: {', '.join(get_args(Kind))}."
        )

    def _in_patterns(self, keys: Ids) -> Triples:
        return self.patterns.triples[self.patterns.taking_part(keys)]

    def _in_order(self, order: Order, kind: str) -> Triples:
        triples = self.of_relation(order.relation)
        if kind == "shortcut":
            return triples[order.shortcuts()[0]]
        return triples[order.breaks] if kind == "order_breaker" else triples
