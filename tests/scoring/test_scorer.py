"""The one scorer: how it is fitted, and that the commands which use it agree."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

import dglkepa
from dglkepa import InputError, Run
from dglkepa.data.facts import no_triples
from dglkepa.scoring.calibration import calibrate, calibration_error, log_odds, probabilities
from dglkepa.scoring.fitting import fit_scorer
from dglkepa.scoring.ranker import Lists, Ranker
from tests.graphs import chains, numbered, random_facts


@pytest.fixture(scope="module")
def blind(run):
    """The same run, which knows the training facts alone."""
    return knowing(run, run.facts.train)


def knowing(run, train):
    facts = replace(run.facts, train=train, valid=no_triples(), test=no_triples())
    return Run(replace(run.state, facts=facts))


def named(facts, triples):
    return [(facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in triples]


def ends(answer):
    return answer.head, answer.relation, answer.tail


def test_rules_find_what_the_model_cannot_and_are_saved(cli, tmp_path):
    facts = chains()
    run = dglkepa.fit(facts, "transe", dim=4, epochs=1, out=tmp_path)
    found = run.evaluate()
    assert found.filtered["mrr"] < 0.05 and found.with_circles["filtered"]["mrr"] > 0.95
    head, _, tail = named(facts, facts.test)[0]
    answers = run.predict(head, "r3", k=5, include_known=True)
    assert answers[0].tail == tail
    assert [a.circles - a.distance for a in answers] == pytest.approx([a.score for a in answers])
    plain = run.predict(head, "r3", k=1200, include_known=True, circles=False)
    assert {a.tail: a.distance for a in plain}[tail] == answers[0].distance
    assert (plain[0].circles, plain[0].score) == (None, -plain[0].distance)
    assert Run.load(tmp_path).predict(head, "r3", k=5, include_known=True) == answers
    assert "filtered, by the scorer" in cli("evaluate", tmp_path).out


def test_evidence_that_misleads_on_the_validation_facts_is_not_followed():
    """They join each `a` to a `d` of another chain, so the rule's answer is always wrong."""
    facts = chains()
    strangers = facts.valid.copy()
    strangers[:, 2] = strangers[np.arange(100) % 5 + 95, 2]
    run = dglkepa.fit(replace(facts, valid=strangers[:95]), "transe", dim=4, epochs=1)
    assert run.evaluate().with_circles["filtered"]["hits@1"] < 0.1


def test_evaluate_gives_the_ranks_of_what_predict_lists(run, blind):
    facts = replace(run.facts, test=run.facts.test[::5])
    true, ranks = set(named(facts, facts.known())), []
    for fact in (fact for fact in named(facts, facts.test)):
        for query in (*fact[:2], None), (None, *fact[1:]):
            listed = blind.predict(*query, k=10_000)
            assert [-a.score for a in listed] == sorted(-a.score for a in listed)
            assert listed[:10] == blind.predict(*query)
            rivals = [ends(a) for a in listed if ends(a) == fact or ends(a) not in true]
            ranks.append(1 + rivals.index(fact))
    found = Run(replace(run.state, facts=facts)).evaluate().with_circles["filtered"]
    # Only `evaluate` counts the query's own entity as a candidate.
    assert 0 <= found["mr"] - np.mean(ranks) < 0.3
    assert found["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)), abs=0.005)


def test_the_top_of_predict_is_not_doubted_by_score(run, blind):
    queries = [(head, relation, "?") for head, relation, _ in named(run.facts, run.facts.test)]
    top = blind.predict_many(list(dict.fromkeys(queries)), k=1)
    chances = np.array([each.probability for each in blind.score(list(map(ends, top)))])
    is_sure = np.array([each.probability > 0.5 for each in top])
    assert is_sure.sum() > 50 and chances[is_sure].min() > 0.5
    assert np.mean(chances > 0.5) > 0.9


def test_a_query_that_lacks_no_answer_gets_no_likely_one(run):
    complete = {(h, r, "?") for h, r, _ in named(run.facts, run.facts.train) if r == "lives_at"}
    top = run.predict_many(sorted(complete), k=1)
    assert len(top) > 50 and np.mean([each.probability > 0.5 for each in top]) < 0.05


def test_probabilities_hold_on_the_test_facts(run):
    before = knowing(run, np.concatenate([run.facts.train, run.facts.valid]))
    true = set(named(run.facts, run.facts.test))
    found = before.predict_many(sorted({(head, relation, "?") for head, relation, _ in true}), k=3)
    chances, labels = (
        np.array([get(each) for each in found])
        for get in (lambda a: a.probability, lambda a: ends(a) in true)
    )
    assert calibration_error(chances, labels) < 0.08
    assert labels[chances > 0.5].mean() > 0.7 > 0.2 > labels[chances < 0.2].mean()


def test_removing_the_facts_shown_lowers_the_score(run, blind):
    train, drops = run.facts.train, []
    for head, relation, _ in named(run.facts, run.facts.test[::4]):
        (best,) = blind.predict(head, relation, k=1, explain=True)
        shown = {ends(fact) for reason in best.explanation.evidence for fact in reason.premises}
        if shown:
            fewer = knowing(run, train[[fact not in shown for fact in named(run.facts, train)]])
            after = fewer.predict(head, relation, candidates=[best.tail])
            drops.append(best.score - after[0].score)
    assert len(drops) >= 50 and np.mean(np.array(drops) > 0) >= 0.9 and np.median(drops) > 1


def test_a_list_of_candidates_changes_no_score(blind):
    whole = blind.predict("finger", "part_of", k=20)[5:8]
    assert blind.predict("finger", "part_of", candidates=[a.tail for a in whole]) == whole


def test_the_test_facts_change_nothing_that_is_fitted(run):
    found = fit_scorer(run.model, replace(run.facts, test=run.facts.test[::2, ::-1]), run.recipe)
    torch.testing.assert_close(found.to_tensors(), run.state.learnt.to_tensors(), rtol=0, atol=0)


def test_a_missing_mirror_is_found_though_our_split_keeps_mirrors_together():
    pairs = [(f"a{each}", "wed", f"b{each}") for each in range(400)]
    likes = [(f"{side}{each}", "likes", f"c{each % 7}") for side in "ab" for each in range(400)]
    run = dglkepa.fit([*pairs, *(fact[::-1] for fact in pairs[3:]), *likes], dim=8, epochs=2)
    assert set(map(ends, run.missing(3))) == {fact[::-1] for fact in pairs[:3]}
    assert run.predict("b0", "wed")[0].tail == "a0"


def test_with_no_validation_facts_some_training_facts_are_hidden():
    facts = chains()
    facts = replace(facts, train=np.concatenate([facts.train, facts.valid]), valid=no_triples())
    run = dglkepa.fit(facts, "transe", dim=4, epochs=1)
    assert run.evaluate().with_circles["filtered"]["mrr"] > 0.9


@pytest.mark.parametrize(
    ("facts", "settings", "cause"),
    [
        (random_facts(0, count=30), {}, "too few facts"),
        (chains(), {"circles": 0}, "without a scorer"),
    ],
)
def test_an_order_by_distance_says_so(facts, settings, cause):
    run = dglkepa.fit(facts, dim=4, epochs=1, **settings)
    found = run.predict(f"e{facts.train[0, 0]}", "r0")
    assert cause in found.notes[0] and run.evaluate().with_circles is None
    assert [a.distance for a in found] == sorted(a.distance for a in found)
    assert found[0].probability is None
    assert 0 < run.score([("e0", "r0", "e1")])[0].probability < 1


def test_an_entity_with_no_fact_gets_no_confident_answer():
    facts = chains()
    run = dglkepa.fit(numbered(1201, 4, facts.train, facts.valid), dim=4, epochs=1)
    for found in run.predict("e1200", "r3"), run.score([("e1200", "r3", "e900")]):
        assert "no fact about e1200" in found.notes[-1]
        assert {each.probability for each in found} == {None}


def test_every_list_is_a_data_frame_in_the_order_of_its_score(run):
    lists = (
        run.predict("finger", "part_of"),
        run.predict("finger", tail="body"),
        run.missing(queries=50),
    )
    for found, sign in *((each, -1) for each in lists), (run.doubtful(), 1):
        assert (sign * found.to_pandas()["score"]).is_monotonic_increasing and len(found) > 1


def test_rules_that_do_not_fit_the_graph_are_refused(run, tmp_path):
    learnt = run.state.learnt
    wild = learnt.rules._replace(steps=learnt.rules.steps + 10**6)
    Run(replace(run.state, learnt=replace(learnt, rules=wild))).save(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        Run.load(tmp_path)


@pytest.mark.parametrize("false_share", [0.5, 0.9])
def test_the_network_and_the_regression_find_the_true_posterior(false_share):
    # Unit normals at -1 and 1 have the log odds 2x. In relation 1 the sides are swapped.
    random = np.random.default_rng(0)
    labels, relations = random.random(40_000) < 0.5, random.integers(2, size=40_000)
    x = random.normal(2.0 * labels - 1)[:, None].astype(np.float32)
    turned, exact = (
        x * (1 - 2 * relations[:, None]).astype(np.float32),
        expit(2 * x[:, 0] - np.log(false_share / (1 - false_share))),
    )
    network = Ranker.fit(Lists(turned, labels, np.arange(40_001), relations, 1.0 - labels), 2, {})
    for odds in network.scores(turned, relations), log_odds(x, calibrate(x, labels)):
        assert np.abs(probabilities(odds, false_share) - exact).mean() < 0.02
        assert np.abs(probabilities(odds, false_share) - exact).max() < 0.03


def test_calibration_error_worked_by_hand():
    predicted, labels = np.array([0.92, 1.0, 0.15, 0.15]), np.array([True, False, False, False])
    assert calibration_error(predicted, labels) == pytest.approx((0.46 + 0.15) / 2)
