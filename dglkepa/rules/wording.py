"""Rules and reasons in words."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.labels import Fact, Labels
from dglkepa.text import printable


@dataclass(frozen=True)
class Reason:
    kind: str
    """The kind of evidence."""
    text: str
    premises: list[Fact] = field(default_factory=list)
    """The known facts that it rests on."""
    effect: float | None = None
    """What this kind of evidence adds to the score, beside the query's typical candidate."""
    rule: str | None = None
    support: int | None = None
    cases: int | None = None
    confidence: float | None = None
    """Of a rule: `support` / `cases`, drawn toward 0 where the cases are few."""

    @property
    def heading(self) -> str:
        return self.kind if self.effect is None else f"{self.effect:+.1f} {self.kind}"


@dataclass(frozen=True)
class Explanation:
    """The reasons for a fact, strongest first."""

    fact: Fact
    evidence: list[Reason]

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self.fact), "evidence": list(map(asdict, self.evidence))}

    def __str__(self) -> str:
        lines, last = [], None
        for reason in self.evidence:
            lines.append(f"{reason.heading if reason.heading != last else '':24}{reason.text}")
            last = reason.heading
        return "\n".join(f"  {line}".rstrip() for line in lines) or "  No evidence stands out."


class Wording:
    """Names for a graph's ids. Relations are directed, as in `Queries`."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.labels = facts, Labels.of(facts)

    def entity(self, entity: int) -> str:
        return self._short(self.facts.entities[entity])

    def fact(self, anchor: int, relation: int, answer: int) -> Fact:
        return self._joined(self.facts.entities[anchor], relation, self.facts.entities[answer])

    def text(self, *facts: Fact) -> str:
        parts = (
            (self._short(f.head), self.labels.relation(f.relation), self._short(f.tail))
            for f in facts
        )
        return " and ".join(map(" ".join, parts))

    def query(self, anchor: int, relation: int, blank: str = "?") -> str:
        return self.text(self._joined(self.facts.entities[anchor], relation, blank))

    def role(self, relation: int) -> str:
        """What the answers of a directed relation are, such as "tails of part_of"."""
        heads, number = divmod(relation, len(self.facts.relations))
        name = self.labels.relation(self.facts.relations[number])
        return f"{'heads' if heads else 'tails'} of {name}"

    def rule(self, relation: int, steps: np.ndarray) -> str:
        """Such as "?x part_of ?a and ?a part_of ?y => ?x part_of ?y"."""
        count, path = len(self.facts.relations), steps[steps >= 0].tolist()
        if relation >= count:
            path = [(step + count) % (2 * count) for step in path[::-1]]
        path = [step % count if step % count in self.facts.undirected else step for step in path]
        places = ["?x", *(f"?{letter}" for letter in "abcdefg"[: len(path) - 1]), "?y"]
        premises = self.text(*map(self._joined, places, path, places[1:]))
        return f"{premises} => {self.text(self._joined('?x', relation % count, '?y'))}"

    def _short(self, name: str) -> str:
        return printable(self.labels.short(name))

    def _joined(self, anchor: str, relation: int, answer: str) -> Fact:
        turned, number = divmod(int(relation), len(self.facts.relations))
        head, tail = (answer, anchor) if turned else (anchor, answer)
        return Fact(head, self.facts.relations[number], tail)
