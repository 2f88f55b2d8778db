"""The degree baseline against a count of every candidate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data.schema import Schema
from dglkepa.evaluation.baseline import degree_ranks
from dglkepa.tasks.trust import Trust
from tests.graphs import random_facts


def counted(facts, triple, place):
    train, known = (
        {*map(tuple, facts.both_ways(x).tolist())} for x in (facts.train, facts.known())
    )

    def degree(entity):
        return sum(row[place] == entity and row[1] == triple[1] for row in train)

    rank, types = 1, facts.candidates.types
    for entity in range(len(facts.entities)):
        other = (*triple[:place], entity, *triple[place + 1 :])
        if other not in known and types[entity] == types[triple[place]]:
            rank += (1 + np.sign(degree(entity) - degree(triple[place]))) / 2
    return rank


@given(st.integers(0, 999), st.sampled_from(["plain", "undirected", "typed"]))
def test_ranks_equal_brute_force(seed, kind):
    facts = random_facts(seed, entities=12, count=60)
    if kind == "undirected":
        facts = replace(facts, undirected=(1,))
    if kind == "typed":
        schema = Schema({"a": 12, "b": 12}, [("a", f"r{n}", "b") for n in range(3)], [0, 1, 2])
        splits = {
            name: getattr(facts, name) + np.array([0, 0, 12]) for name in ("train", "valid", "test")
        }
        facts = replace(random_facts(0, entities=24), schema=schema, **splits)
    expected = [[counted(facts, row, place) for row in facts.test.tolist()] for place in (2, 0)]
    assert degree_ranks(facts, "test", facts.index(facts.train)).tolist() == expected


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([0.3, 0.2] * 5, "better"),
        ([-0.3, -0.2] * 5, "worse"),
        ([0.3, -0.2] * 5, "no clear gain"),
        ([0.3] * 9, "too few triples"),
    ],
)
def test_a_verdict_allows_for_chance(gains, verdict):
    assert Trust.of(0.5 + np.array(gains), np.full(len(gains), 0.5)).verdict == verdict
