"""Circle evidence: the rules, their tallies, their weights, and what runs do with them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dglkepa
from dglkepa.evaluation.circle_weights import fit_circles
from dglkepa.evaluation.link_prediction import evaluate
from dglkepa.nn import TransE
from dglkepa.ops import paths, threads
from dglkepa.structure.rules import Rules
from tests.graphs import VILLAGE, numbered, random_facts


def ends(triples, relations, anchor, rule):
    """By sets: where a rule leads, never through the anchor."""
    edges = {(h, r, t) for h, r, t in triples} | {(t, r + relations, h) for h, r, t in triples}
    reached = {anchor}
    for step in rule[rule >= 0]:
        reached = {t for h, s, t in edges if h in reached and s == step} - {anchor}
    return reached


def mined(facts, effort):
    graph = facts.index(facts.train).graph
    return graph, Rules.mine(graph, len(facts.relations), effort)


@given(st.integers(0, 10**6))
def test_counts_and_tallies_equal_brute_force(seed):
    facts = random_facts(seed, entities=8, relations=2, count=18)
    (graph, rules), train = mined(facts, effort=100), facts.train.tolist()
    own = range(rules.starts[0], rules.starts[1])[::-7]
    for rule in own:
        expected = np.zeros(3, int)
        for triple in (triple for triple in train if triple[1] == 0):
            others = [other for other in train if other != triple]
            known = {t for h, r, t in others if [h, r] == triple[:2]}
            new = ends(others, 2, triple[0], rules.steps[rule]) - known
            expected += bool(new), len(new), triple[2] in new
        assert rules.counts[rule].tolist() == expected.tolist()

    anchor, totals = train[0][0], np.zeros(8)
    for rule in range(rules.starts[2], rules.starts[3]):
        _, candidates, true = rules.counts[rule]
        totals[list(ends(train, 2, anchor, rules.steps[rule]))] += true / (candidates + 5)
    _, entities, tallies = rules.tallies(graph, np.array([anchor]), np.array([2]))
    assert np.bincount(entities, tallies[:, paths.TOTAL], 8) == pytest.approx(totals, rel=1e-4)
    heads = {h for h, r, _ in train if r == 0}
    assert set(entities[tallies[:, paths.TAKEN] > 0]) == heads & set(entities)
    linked = {t if h == anchor else h for h, _, t in train if anchor in (h, t)}
    assert set(entities[tallies[:, paths.LINKED] > 0]) == linked


def chains(count=300):
    """a -0-> b -1-> c -2-> d, and always a -3-> d. Only those last are held out."""
    a, b, c, d = np.arange(4 * count).reshape(4, count)
    links = [(a, b), (b, c), (c, d), (a, d)]
    *steps, closing = (np.column_stack([x, 0 * x + r, y]) for r, (x, y) in enumerate(links))
    train, valid, test = np.split(closing, 3)
    return numbered(4 * count, 4, np.concatenate([*steps, train]), valid, test)


def untrained(facts):
    torch.manual_seed(0)
    return TransE(len(facts.entities), len(facts.relations), 8)


def test_a_planted_circle_of_four_is_found_and_used_for_both_ends():
    facts = chains()
    model = untrained(facts)
    circles = fit_circles(model, facts, effort=1, sample=100)
    rules = circles.rules
    assert rules.steps[rules.starts[3] : rules.starts[4]].tolist() == [[0, 1, 2, -1, -1]]
    found = evaluate(model, facts, circles=circles)
    assert found.filtered == evaluate(model, facts).filtered
    assert found.filtered["mrr"] < 0.05
    assert found.with_circles["filtered"]["mrr"] > 0.95


def test_evidence_that_says_nothing_of_the_validation_triples_is_not_used():
    facts = chains()
    strangers = facts.valid.copy()
    strangers[:, 2] = np.roll(strangers[:, 2], 1)
    facts = replace(facts, valid=strangers[:1])
    assert not fit_circles(untrained(facts), facts, effort=1, sample=100).weights.any()


def test_neither_the_test_triples_nor_the_threads_change_the_evidence():
    facts = dglkepa.load(VILLAGE).facts
    model = untrained(facts)
    expected = fit_circles(model, facts, 1, 100).to_tensors()
    assert expected["weights"].any()
    blind = fit_circles(model, replace(facts, test=facts.test[:0]), 1, 100).to_tensors()
    torch.testing.assert_close(blind, expected, rtol=0, atol=0)
    with threads(2):
        assert np.array_equal(mined(facts, 1)[1].counts, expected["counts"])


def test_predictions_are_ordered_with_the_evidence_and_saved_with_it(cli, tmp_path):
    facts = chains()
    run = dglkepa.fit(facts, "transe", dim=4, epochs=1, out=tmp_path)
    head, _, tail = facts.test[0]
    answers = run.predict(f"e{head}", "r3", k=5, include_known=True)
    assert answers[0].tail == f"e{tail}"
    combined = [answer.distance - answer.circles for answer in answers]
    assert combined == pytest.approx(sorted(combined), abs=1e-4)
    plain = run.predict(f"e{head}", "r3", k=1200, include_known=True, circles=False)
    assert {a.tail: a.distance for a in plain}[answers[0].tail] == answers[0].distance
    assert plain[0].circles is None
    assert dglkepa.Run.load(tmp_path).predict(f"e{head}", "r3", k=5, include_known=True) == answers
    assert "filtered, with circles" in cli("evaluate", tmp_path).out


def test_a_run_may_go_without():
    run = dglkepa.fit(chains(), "transe", dim=4, epochs=1, circles=0)
    assert run.evaluate().to_dict()["with_circles"] is None
    assert run.predict("e0", "r3")[0].circles is None
