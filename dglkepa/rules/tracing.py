"""The rules that speak for one answer, each with a path of known facts."""

import numpy as np

from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.ops.paths import chances_of
from dglkepa.rules.mining import Rules
from dglkepa.rules.wording import Reason, Wording

_MOST_TRACED = 12


def supporting_paths(
    rules: Rules, index: TripleIndex, query: Query, words: Wording, top: int = 3
) -> list[Reason]:
    """Those with the largest votes first. No two go through the same entities: inverse and
    symmetric relations would otherwise fill the list with the same facts in other words."""
    own = slice(*rules.starts[query.relation : query.relation + 2])
    steps, counts, confidences = rules.steps[own], rules.counts[own], rules.confidences[own]
    chances = chances_of(index.graph, steps, *query)
    votes = (rules.weights[own] * chances[:, None] ** [0, 0.25, 0.5]).sum(1) + confidences
    reasons: dict[frozenset[int], Reason] = {}
    for rule in [each for each in np.argsort(-votes, kind="stable") if chances[each]][
        :_MOST_TRACED
    ]:
        path = _likeliest_path(index, query, steps[rule][steps[rule] >= 0])
        premises = list(map(words.fact, path[:-1], steps[rule], path[1:]))
        premises = premises[::-1] if query.relation >= index.num_relations else premises
        (_, cases, true), said = counts[rule].tolist(), words.rule(query.relation, steps[rule])
        text = f"{words.text(*premises)}; true in {true:,} of {cases:,} such cases"
        found = Reason("rules", text, premises, None, said, true, cases, float(confidences[rule]))
        # A path that comes back to an entity is a shorter one with a detour.
        if len(set(path)) == len(path) or not reasons:
            reasons.setdefault(frozenset(path), found)
        if len(reasons) == top:
            break
    return list(reasons.values())


def _likeliest_path(index: TripleIndex, query: Query, steps: np.ndarray) -> list[int]:
    """The entities on it, from the anchor to the answer. It avoids hubs where it can."""
    entities, chances, layers = np.array([query.anchor]), np.ones(1), []
    for depth, step in enumerate(steps):
        sources, targets = index.expand(entities, np.full(len(entities), step))
        chances = (chances / np.bincount(sources, minlength=len(entities)).clip(1))[sources]
        barred = [query.anchor, query.hidden if depth == 0 and step == query.relation else -1]
        order = np.lexsort((-chances, targets))
        best = order[(np.diff(targets[order], prepend=-1) > 0) & ~np.isin(targets[order], barred)]
        layers.append((targets[best], entities[sources[best]]))
        entities, chances = targets[best], chances[best]
    path = [query.answer]
    for reached, before in layers[::-1]:
        path.append(int(before[np.searchsorted(reached, path[-1])]))
    return path[::-1]
