"""Which structure each held-out triple would lie on, for metrics by structure."""

from collections.abc import Sequence

import numpy as np

from dglkepa.data.facts import Triples
from dglkepa.structure.arrays import Mask, find
from dglkepa.structure.circles import would_close_circle
from dglkepa.structure.hierarchies import find_hierarchies
from dglkepa.structure.patterns import Patterns

QUICK_BUDGET = 12_000_000
"""Enough to tell the patterns that hold from those that do not, if not to count them exactly."""


def structure_of(
    triples: Triples,
    train: Triples,
    num_entities: int,
    num_relations: int,
    names: Sequence[str] | None = None,
) -> dict[str, Mask]:
    """Where each triple would lie if it alone were added to `train`. Each is in the first group
    that fits it:

    - `one_relation_circle`: on a directed circle of its own relation, of any length;
    - `multi_relation_circle`: it closes an inverse, a shared pair or a triangle of several
      relations, whose pattern is true in at least half of its cases;
    - `hierarchy`: its relation is one. The entities' `names` help to tell that;
    - `none`.
    """
    one = would_close_circle(triples, train)
    multi = np.zeros_like(one)
    multi[~one] = _would_close_pattern(triples[~one], Patterns(train, num_entities, num_relations))
    ordered = np.isin(triples[:, 1], [order.relation for order in find_hierarchies(train, names)])
    return {
        "one_relation_circle": one,
        "multi_relation_circle": multi,
        "hierarchy": ordered & ~one & ~multi,
        "none": ~(one | multi | ordered),
    }


def _would_close_pattern(triples: Triples, patterns: Patterns) -> Mask:
    # The added triple is one more closed case of each pattern that it closes.
    counts = patterns.count(np.unique(triples[:, 1]), QUICK_BUDGET, patterns.min_witnesses - 1)
    holding = counts.keys[patterns.hold(counts.support + 1, counts.cases, counts.witnesses + 1)]
    holding = holding[patterns.mixes_relations(holding)]
    closes = np.zeros(len(triples), dtype=bool)
    for paths in patterns.paths(triples):
        closes[paths.rows[find(holding, paths.keys)[0]]] = True
        if patterns.min_witnesses == 1:  # the pattern may have had no closed case, and so no count
            once = np.ones_like(paths.keys)
            new = patterns.hold(once, patterns.cases(paths.keys), once)
            closes[paths.rows[new & patterns.mixes_relations(paths.keys)]] = True
    return closes
