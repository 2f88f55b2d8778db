"""Path rules against brute force, and in words."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data.triples import Queries
from dglkepa.ops import paths, threads, votes
from dglkepa.ops.top import highest
from dglkepa.rules.mining import mine
from dglkepa.rules.tracing import supporting_paths
from dglkepa.rules.wording import Wording
from dglkepa.scoring.evidence.base import log_scale
from dglkepa.scoring.evidence.paths import Paths
from dglkepa.scoring.pairs import Pairs
from tests.graphs import chains, numbered, random_facts


def walk(triples, anchor, rule):
    """The chance that a random walk along a rule ends at each entity, never through the anchor."""
    edges = {(h, r, t) for h, r, t in triples} | {(t, r + 2, h) for h, r, t in triples}
    chances = {anchor: 1}
    for step in rule[rule >= 0]:
        before, chances = chances, Counter()
        for entity, chance in before.items():
            targets = [t for h, s, t in edges if (h, s) == (entity, step)]
            chances.update({t: chance / len(targets) for t in targets if t != anchor})
    return chances


def small(seed):
    facts = random_facts(seed, entities=8, relations=2, count=18)
    index = facts.index(facts.train)
    return facts, index, mine(index.graph, effort=100), facts.train.tolist()


@given(st.integers(0, 10**6))
def test_counts_and_tallies_equal_brute_force(seed):
    _, index, rules, train = small(seed)
    for rule in range(rules.starts[0], rules.starts[1])[::-7]:
        expected = np.zeros(3, int)
        for triple in (triple for triple in train if triple[1] == 0):
            others = [other for other in train if other != triple]
            known = {t for h, r, t in others if [h, r] == triple[:2]}
            new = set(walk(others, triple[0], rules.steps[rule])) - known
            expected += bool(new), len(new), triple[2] in new
        assert rules.counts[rule].tolist() == expected.tolist()

    anchor, (totals, voted) = train[0][0], np.zeros((2, 8))
    for rule in range(rules.starts[2], rules.starts[3]):
        for entity, chance in walk(train, anchor, rules.steps[rule]).items():
            totals[entity] += rules.counts[rule, 2] / (rules.counts[rule, 1] + 5)
            voted[entity] += rules.weights[rule] @ [1, chance**0.25, chance**0.5]
    pairs, _ = Pairs.of(Queries(np.full(8, anchor), np.full(8, 2), np.arange(8)), index)
    found = Paths(rules, index).columns(pairs)
    assert found[:, votes.TOTAL] == pytest.approx(log_scale(totals), rel=1e-4)
    assert found[:, votes.VOTES] == pytest.approx(voted, rel=1e-4)


@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(0, 7))
def test_a_path_that_is_shown_is_real_and_is_not_the_fact_itself(seed, relation, answer):
    facts, index, rules, train = small(seed)
    query, words = index.query(train[0][0], relation, answer), Wording(facts)
    own = words.fact(*query[:3])
    known = {words.fact(*triple) for triple in train} - {own}
    others = [triple for triple in train if words.fact(*triple) != own]
    steps = rules.steps[rules.starts[relation] : rules.starts[relation + 1]]
    reasons = supporting_paths(rules, index, query, words)
    assert bool(reasons) == any(answer in walk(others, query.anchor, rule) for rule in steps)
    for premises in (reason.premises for reason in reasons):
        assert known.issuperset(premises)
        ends = [{own.head}, *({each.head, each.tail} for each in premises), {own.tail}]
        assert all(first & second for first, second in pairwise(ends))


def test_a_planted_circle_of_four_is_found_and_worded():
    facts = chains()
    rules = mine(facts.index(facts.train).graph)
    text = "?x r0 ?a and ?a r1 ?b and ?b r2 ?y => ?x r3 ?y"
    for relation in 3, 7:
        (steps,) = rules.steps[rules.starts[relation] : rules.starts[relation + 1]]
        assert Wording(facts).rule(relation, steps) == text


@pytest.mark.parametrize("members", [10, 3000, 20_000])
def test_paths_through_a_hub_count_and_are_damped(members):
    facts = numbered(members + 1, 1, [(each, 0, members) for each in range(members)])
    graph, rule = facts.index(facts.train).graph, np.array([[0, 1, -1, -1, -1]], np.int32)
    chances = [paths.chances_of(graph, rule, 0, 0, answer, -1)[0] for answer in range(1, 6)]
    assert np.mean(chances) == pytest.approx(1 / members)


def test_threads_change_no_rule():
    facts = random_facts(0)
    graph = facts.index(facts.train).graph
    with threads(2):
        found = mine(graph, 10)
    assert len(found.steps) and all(map(np.array_equal, found, mine(graph, 10)))


@given(
    st.lists(st.sampled_from([-np.inf, np.nan, 0.0, 1.0, 2.5, np.inf])),
    st.sampled_from([1, 3, 999]),
)
def test_the_highest_equal_a_stable_sort(values, count):
    places = sorted(
        (at for at, value in enumerate(values) if value > -np.inf), key=lambda at: -values[at]
    )
    assert highest(np.array(values), count).tolist() == places[:count]


def test_the_rules_command_lists_and_saves(run, cli, tmp_path):
    found = cli("rules", run.folder, "--relation", "married_to", "--top", 3, "--json").json["rules"]
    assert "?y married_to ?x => ?x married_to ?y" in [rule["rule"] for rule in found]
    assert [-rule["confidence"] for rule in found] == sorted(-rule["confidence"] for rule in found)
    assert cli("rules", run.folder, "--out", tmp_path / "rules.csv").code == 0
    assert (
        len((tmp_path / "rules.csv").read_text().splitlines())
        == 1 + len(run.rules().to_pandas())
        > 100
    )
