"""From ids to named findings."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.structure.arrays import Ids
from dglkepa.structure.findings import Fact, Pattern, Step
from dglkepa.structure.patterns import NO_STEP, Counts, Patterns


def named_facts(facts: Facts, triples: Triples | Sequence[Sequence[int]]) -> list[Fact]:
    return [
        Fact(facts.entities[head], facts.relations[relation], facts.entities[tail])
        for head, relation, tail in np.asarray(triples).tolist()
    ]


def named_pattern(
    facts: Facts, patterns: Patterns, counts: Counts, row: int, case: Triples
) -> Pattern:
    """A row of `counts`, with a `case`: its first triple, its second, and their conclusion."""
    relation, first, second = (int(part) for part in patterns.parts(counts.keys[row]))
    steps = [first] if second == NO_STEP else [first, second]
    *premises, conclusion = named_facts(facts, case)
    return Pattern(
        kind=_kind(relation, first, second),
        relation=facts.relations[relation],
        steps=[Step(facts.relations[step // 2], bool(step % 2)) for step in steps],
        support=int(counts.support[row]),
        cases=int(counts.cases[row]),
        confidence=float(counts.confidence[row]),
        sampled=bool(counts.sampled[row]),
        premises=premises[: len(steps)],
        conclusion=conclusion,
    )


def pattern_key(facts: Facts, patterns: Patterns, pattern: Pattern) -> Ids:
    """The key of a named pattern, in an array of one."""
    steps = [2 * facts.relations.id(step.relation) + step.reversed for step in pattern.steps]
    second = steps[1] if len(steps) > 1 else NO_STEP
    return patterns.key(facts.relations.id(pattern.relation), np.array(steps[:1]), second)


def _kind(
    relation: int, first: int, second: int
) -> Literal["symmetry", "inverse", "shared_pair", "triangle"]:
    if second != NO_STEP:
        return "triangle"
    if first // 2 == relation:
        return "symmetry"
    return "inverse" if first % 2 else "shared_pair"
