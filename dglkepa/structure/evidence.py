"""The known facts that an answer would close a circle with, and how often that pattern holds."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.structure.arrays import find
from dglkepa.structure.findings import Fact, Pattern
from dglkepa.structure.labels import Labels
from dglkepa.structure.naming import named_facts, named_pattern
from dglkepa.structure.patterns import NO_STEP, Counts, Patterns

MIN_CONFIDENCE = 0.05
"""A pattern that is true less often than this is no support."""
BUDGET = 20_000_000
"""For the patterns of one relation: about a second."""
_PLAINNESS = 0.01
"""Between patterns that are as strong as each other, those in the answer's own relation win."""


@dataclass(frozen=True)
class Explanation:
    """Supporting evidence for a fact, strongest first. It comes from the graph alone, and says
    nothing of how a model reached its answer."""

    fact: Fact
    evidence: list[Pattern]
    labels: Labels = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            **asdict(self.fact),
            "evidence": [
                {**asdict(pattern), "rule": pattern.rule, "text": pattern.text(self.labels)}
                for pattern in self.evidence
            ],
        }

    def __str__(self) -> str:
        if not self.evidence:
            return (
                f"No supporting evidence for {self.fact.text(self.labels)}: it closes no pattern "
                f"of known facts that is true in {MIN_CONFIDENCE:.0%} of its cases or more."
            )
        lines = (f"  {pattern.text(self.labels)}" for pattern in self.evidence)
        return "\n".join(["Supporting evidence (not the model's reasoning):", *lines])


class Evidence:
    """Explains answers from the known `triples`; `facts` gives the names.

    The index is built at the first question, and a relation's patterns are counted once.
    """

    def __init__(self, facts: Facts, triples: Triples) -> None:
        self.facts = facts
        self._triples, self._labels = triples, Labels.of(facts)
        self._counts: dict[int, Counts] = {}

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns(self._triples, len(self.facts.entities), len(self.facts.relations))

    def counts(self, relation: int) -> Counts:
        """The patterns that end in `relation`."""
        if relation not in self._counts:
            self._counts[relation] = self.patterns.count([relation], BUDGET)
        return self._counts[relation]

    def explain(self, head: int, relation: int, tail: int, top: int = 3) -> Explanation:
        """The `top` strongest patterns that the triple closes, each with the facts of one case.

        No two go through the same entity: inverse and symmetric relations would otherwise fill
        the list with the same facts in other words.
        """
        answer = np.array([[head, relation, tail]], dtype=np.int64)
        patterns, counts = self.patterns, self.counts(int(relation))
        batches = [(p.keys, p.first_triple, p.second_triple) for p in patterns.paths(answer)]
        keys, firsts, seconds = map(np.concatenate, zip(*batches, strict=True))
        cases, rows = find(counts.keys, keys)
        _, *steps = patterns.parts(keys[cases])
        detours = sum((step != NO_STEP) & (step != 2 * relation) for step in steps)

        evidence: dict[int, Pattern] = {}
        routes = set()
        for i in np.argsort(_PLAINNESS * detours - counts.strength[rows], kind="stable"):
            if len(evidence) == top:
                break
            row = int(rows[i])
            if row in evidence or counts.confidence[row] < MIN_CONFIDENCE:
                continue
            premises = patterns.triples[[firsts[cases[i]], seconds[cases[i]]]]
            route = frozenset(premises[0, ::2].tolist())
            if route not in routes:
                routes.add(route)
                case = np.concatenate([premises, answer])
                evidence[row] = named_pattern(self.facts, patterns, counts, row, case)
        (fact,) = named_facts(self.facts, answer)
        return Explanation(fact, list(evidence.values()), self._labels)
