import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import dglkepa
from dglkepa.experiments import budget
from dglkepa.experiments.comparison import Comparison, Outcome
from tests.graphs import VILLAGE, random_facts

SMALL = {"dim": 4, "epochs": 2, "checks": 1, "circles": 0}
SET = [part for name, value in SMALL.items() for part in ("--set", f"{name}={value}")]


def outcome(model, seed, each):
    cell = {"data": "d", "model": model, "value": None, "seed": seed, "metric": "mrr"}
    rest = {"dim": 1, "epochs": 1, "ending": "finished", "parameters": 7, "seconds": 3}
    return Outcome(**cell, **rest, score=np.mean(each), each=each, train_seconds=seed)


def exact_p(differences):
    """Every way of signing the ranks."""
    ranks = np.abs(differences).argsort().argsort() + 1
    seen = abs(ranks @ np.sign(differences))
    return np.mean([abs(ranks @ signs) >= seen for signs in product([-1, 1], repeat=len(ranks))])


def test_means_spreads_and_both_tests_against_brute_force():
    scores = np.random.default_rng(0).random((2, 6, 8)) + np.array([[[0]], [[0.15]]])
    runs = [outcome("ab"[m], seed, scores[m, seed]) for seed in range(6) for m in range(2)]
    found = Comparison.of(runs, "test", None)
    first, second = found.rows
    gains = scores[1] - scores[0]
    assert (first.gain, first.p, first.train_seconds) == (0, None, 2.5)
    assert second.spread == pytest.approx(scores[1].mean(1).std(ddof=1))
    assert (second.gain, second.p) == pytest.approx((gains.mean(), exact_p(gains.mean(0))))
    assert found.overall[0]["p"] == pytest.approx(exact_p(gains.mean(1)))
    assert Comparison.from_dict(json.loads(json.dumps(found.to_dict()))) == found


def test_a_row_is_what_fit_gives():
    facts = random_facts(0)
    found = dglkepa.compare(facts, ["transe", "transd-pa:readout=false:dim=6"], seeds=2, **SMALL)
    run = dglkepa.fit(facts, "transd-pa", **SMALL | {"dim": 6, "readout": False, "seed": 1})
    assert found.runs[3]["score"] == run.evaluate().filtered["mrr"]
    assert found.runs[0]["parameters"] == 30 * (4 + 1) + 2 * 3 * 4  # with biases and reverses


def test_a_stopped_comparison_goes_on_and_a_changed_one_is_not_taken_for_it(tmp_path):
    started = []

    def stop_at_the_third(about):
        started.append(about)
        if len(started) == 3:
            raise KeyboardInterrupt

    def compare(facts, **changes):
        asked = SMALL | {"seeds": 2, "out": tmp_path, "on_run": stop_at_the_third} | changes
        return dglkepa.compare(facts, ["transe", "default"], **asked)

    with pytest.raises(KeyboardInterrupt):
        compare(random_facts(0))
    resumed = compare(random_facts(0))
    assert [about[:5] for about in started] == ["Run 1", "Run 2", "Run 3", "Run 3", "Run 4"]
    whole = compare(random_facts(0), out=None, on_run=None)
    assert [run["score"] for run in resumed.runs] == [run["score"] for run in whole.runs]
    compare(random_facts(1), seeds=1)
    compare(random_facts(0), seeds=1, rate=0.01)
    assert len(started) == 9


def test_a_budget_buys_a_slower_model_fewer_epochs(monkeypatch):
    monkeypatch.setattr(budget, "epoch_seconds", lambda _, recipe, device: recipe.dim)
    models = ["transe:dim=2", "transe:dim=4", "transe:dim=40"]
    found = dglkepa.compare(random_facts(0), models, seeds=1, seconds=8, circles=0)
    assert [row.epochs for row in found.rows] == [4, 2, 1]


def test_a_run_that_diverges_at_once_scores_nothing():
    models = ["transe", "transe:rate=1e30:optimiser=sgd"]
    found = dglkepa.compare(random_facts(0), models, seeds=1, **SMALL | {"epochs": 9})
    assert [(row.diverged, row.score > 0) for row in found.rows] == [(0, True), (1, False)]


def test_data_with_false_triples_is_classified():
    facts, other = random_facts(0), random_facts(1)
    labelled = type(facts)(**vars(facts) | {"false_valid": other.valid, "false_test": other.test})
    (row,) = dglkepa.compare(labelled, ["transe"], seeds=1, **SMALL).rows
    run = dglkepa.fit(labelled, "transe", select_by="accuracy", **SMALL)
    assert (row.metric, row.score) == ("accuracy", run.classify().distance_accuracy)

    (row,) = dglkepa.compare(labelled, ["transe"], seeds=1, held_out="valid", **SMALL).rows
    as_test = replace(labelled, test=labelled.valid, false_test=labelled.false_valid)
    run = dglkepa.fit(as_test, "transe", select_by="accuracy", **SMALL)
    assert (row.metric, row.score) == ("accuracy", run.classify().distance_accuracy)


def test_the_command_sweeps_and_plots(cli, tmp_path):
    models = "--models", "transe,transh", "--seeds", 1, "--sweep", "dim=8,2", "--out", tmp_path
    found = json.loads(cli("compare", VILLAGE, *models, *SET, "--json").out)
    assert [(run["model"], run["dim"]) for run in found["runs"]] == [
        *product(["transe", "transh"], [2, 8])
    ]
    assert json.loads((tmp_path / "comparison.json").read_text()) == found
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")
    assert "test MRR" in cli("compare", VILLAGE, *models, *SET).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--models", "transe,tarnsh"], "tarnsh"),
        (["--models", "transe:dim"], "NAME=VALUE"),
        (["--models", "transe", "--sweep", "dim=big"], "takes numbers"),
        (["--models", "transe", "--sweep", "depth=1,2"], "depth"),
        (["--models", "transe", "--seconds", 1, "--epochs", 2], "'epochs' itself"),
        (["--models", "transe", "--sweep", "=1,2"], "setting's name"),
        (["--models", "transe", "--seeds", 0], "1 seed"),
        (["--models", "transe", "--out", VILLAGE.parent], "not a comparison's folder"),
    ],
)
def test_bad_requests_are_refused_before_any_run(options, message, cli):
    outcome = cli("compare", VILLAGE, *options)
    assert outcome.code == 2
    assert message in outcome.err
    assert "Run 1" not in outcome.err
