"""Why two entities seem to be one: their names, their values and their matched neighbours."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dglkepa.alignment.matching import Matching
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, is_among
from dglkepa.data.facts import Facts
from dglkepa.data.io.rdf_names import last_part

_MOST_NEIGHBOURS = 3
_LEAST_SCORE = 0.01


class MatchReason(NamedTuple):
    kind: str
    """ "names", "descriptions", "values", "neighbours" or "votes"."""
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


class Explainer:
    def __init__(self, pair: GraphPair, matching: Matching) -> None:
        self.pair, self.prior = pair, matching.similarity.prior
        self.edges = _Edges(pair.left), _Edges(pair.right)
        self.partners: dict[int, list[int]] = defaultdict(list)
        for left, right in np.r_[pair.known(), matching.found.links()].tolist():
            self.partners[left].append(right)

    def reasons(self, links: Links) -> list[list[MatchReason]]:
        found: list[list[MatchReason]] = [[] for _ in links]
        for kind, comparison in self.prior.used.items():
            rows = np.flatnonzero(comparison.scores(*links.T) >= _LEAST_SCORE)
            for row, text in zip(rows, comparison.reasons(*links[rows].T), strict=True):
                found[row].append(MatchReason(kind, text))
        for own, (left, right) in zip(found, links.tolist(), strict=True):
            if text := self._neighbours(left, right):
                own.append(MatchReason("neighbours", text))
        for row in np.flatnonzero(is_among(links, self.pair.votes.links())):
            found[row].append(MatchReason("votes", "the other matcher proposes this pair"))
        return found

    def _neighbours(self, left: int, right: int) -> str:
        """Those with the fewest links come first, since they say the most."""
        near, far = self.edges
        ours, theirs = near.around(left), far.around(right)
        shared = [(t, u) for t in ours for u in self.partners.get(t, ()) if u in theirs]
        shared.sort(key=lambda ends: near.degrees[ends[0]] + far.degrees[ends[1]])
        texts = [
            f"{near.text(ours[t], t)} = {far.text(theirs[u], u)}"
            for t, u in shared[:_MOST_NEIGHBOURS]
        ]
        more = len(shared) - _MOST_NEIGHBOURS
        return ", ".join(texts) + f" and {more:,} more" * (more > 0)


class _Edges:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        heads, relations, tails = facts.train[facts.train[:, 0] != facts.train[:, 2]].T
        entities = np.r_[tails, heads]
        self.rows = np.c_[np.r_[heads, tails], np.r_[~relations, relations]][
            np.argsort(entities, stable=True)
        ]
        self.degrees = np.bincount(entities, minlength=len(facts.entities))
        self.starts = np.append(0, self.degrees.cumsum())

    def around(self, entity: int) -> dict[int, int]:
        """A relation for each neighbour: `r` where that is the tail, and `~r` where the head."""
        return dict(self.rows[self.starts[entity] : self.starts[entity + 1]].tolist())

    def text(self, relation: int, neighbour: int) -> str:
        name, other = self.facts.relations[max(relation, ~relation)], self.facts.entities[neighbour]
        name = self.facts.relation_display_names.get(name, name)
        other = self.facts.display_names.get(other, other)
        arrow, other = "←→"[relation >= 0], last_part(other) if "://" in other else other
        return f"({name} {arrow} {other})"
