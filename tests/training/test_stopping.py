"""A stopped run gets averaged weights, its later stages and its last fit."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa.training import stopping
from tests.graphs import VILLAGE, random_facts

FACTS = random_facts(0)
SMALL = {"dim": 8, "circles": 0, "checks": 2, "batch_size": 1000}
"""An epoch is one step."""
STAGED = SMALL | {"model": "transd", "recipe": "paper"}


@pytest.fixture
def statuses(monkeypatch):
    """The list that a run's `on_step` is to fill. On the time limit's clock, each takes 1 s."""
    seen = []
    monkeypatch.setattr(stopping, "clock", lambda: len(seen))
    return seen


def same_weights(left, right):
    return all(map(torch.equal, left.state_dict().values(), right.state_dict().values()))


@pytest.mark.parametrize("schedule", [{"average": 0.5, "cool_down": 0}, {"cool_down": 0.5}])
def test_a_stop_keeps_a_mean_of_recent_weights(schedule):
    facts = replace(FACTS, valid=np.empty((0, 3), int))
    settings = SMALL | schedule | {"epochs": 100, "refit": False}
    runs = [
        dglkepa.fit(facts, on_step=lambda now, end=end: now.epoch == end, **settings)
        for end in (1, 2, 3)
    ]
    first, second, third = (run.state.checkpoint.current["relation"] for run in runs)
    assert not torch.allclose(second, third)
    torch.testing.assert_close(runs[-1].model.relation.data, (first + second + 2 * third) / 4)


def test_a_stop_keeps_the_present_weights_if_they_validate_better():
    run = dglkepa.fit(VILLAGE, on_step=lambda now: now.epoch >= 2, refit=False, dim=16, circles=0)
    assert torch.equal(run.model.relation, run.state.checkpoint.current["relation"])


def test_an_interrupted_run_has_its_last_fit_and_resumes_in_its_own_folder(tmp_path):
    for end in 5, 9:
        settings = SMALL | {"epochs": 20, "out": tmp_path, "resume": True}
        dglkepa.fit(FACTS, on_step=lambda now, end=end: now.epoch == end, **settings)
        expected = {"ending": "stopped", "epochs": end, "refitted": True}
        assert dglkepa.Run.load(tmp_path).summary().items() >= expected.items()


def test_a_time_limit_is_shared_among_the_stages_and_resuming_ignores_it(statuses, tmp_path):
    settings = STAGED | {"epochs": 60, "out": tmp_path, "resume": True}
    run = dglkepa.fit(FACTS, max_seconds=43, on_step=statuses.append, **settings)
    steps = {name: len([*own]) for name, own in itertools.groupby(s.stage for s in statuses)}
    expected = {"TransE warm start": 20, "without readout": 20, "last fit": 3}
    assert steps == pytest.approx(expected, abs=1)
    summary = {"ending": "stopped", "kept_stage": "without readout", "refitted": True}
    assert run.summary().items() >= (summary | {"epochs": steps["without readout"]}).items()
    resumed, unbroken = dglkepa.fit(FACTS, **settings), dglkepa.fit(FACTS, epochs=60, **STAGED)
    assert same_weights(resumed.model, unbroken.model)


def test_a_time_limit_that_is_long_enough_changes_nothing(statuses):
    free = dglkepa.fit(FACTS, epochs=20, on_step=statuses.append, **STAGED)
    limit = len(statuses) + 2
    limited = dglkepa.fit(FACTS, epochs=20, on_step=statuses.append, max_seconds=limit, **STAGED)
    assert limited.progress.ending == "finished"
    assert same_weights(limited.model, free.model)
