import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import InputError, Run
from tests.graphs import VILLAGE, random_facts

STAGED = {"model": "transd-pa", "warm_start": 0.5, "readout_share": 0.3, "batch_size": 50}
AVERAGED = {"average": 0.6, "negatives": 8, "related_share": 0.5, "linked": 2}
PAPER = {"model": "transd", "recipe": "paper", "batch_size": 50}
TRUNCATED = {"model": "transedge-cp", "sampling": "truncated", "negatives": 4, "refresh_epochs": 3}


def assert_same_weights(left, right):
    torch.testing.assert_close(left.model.state_dict(), right.model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    "settings",
    [{}, STAGED, TRUNCATED, AVERAGED, PAPER],
    ids=["default", "staged", "truncated", "averaged", "paper"],
)
@pytest.mark.parametrize("every", [1, 4])
def test_stopping_and_resuming_gives_the_unbroken_run(settings, every, tmp_path):
    facts, settings = random_facts(0), settings | {"dim": 8, "epochs": 7, "checks": 3, "circles": 0}
    unbroken, steps = dglkepa.fit(facts, **settings), itertools.count(1)
    for breaks in range(100):  # noqa: B007
        run = dglkepa.fit(
            facts, out=tmp_path, resume=True, on_step=lambda _: next(steps) % every == 0, **settings
        )
        if run.progress.ending:
            break
    assert breaks > 0
    dglkepa.fit(facts, out=tmp_path, resume=True)  # the last fit, if that was stopped
    assert_same_weights(Run.load(tmp_path), unbroken)
    assert run.progress.history == unbroken.progress.history


def test_a_time_limit_stops_with_a_usable_run():
    run = dglkepa.fit(random_facts(0), dim=8, epochs=10**7, max_seconds=0.05)
    assert run.summary()["ending"] == "stopped"
    assert len(run.predict(head="e0", relation="r0", k=3)) == 3


def test_resuming_may_add_epochs_and_change_nothing_else(tmp_path):
    facts = random_facts(0)
    first = dglkepa.fit(facts, dim=8, epochs=2, out=tmp_path)
    assert_same_weights(dglkepa.fit(facts, out=tmp_path, resume=True), first)
    assert dglkepa.fit(facts, epochs=5, out=tmp_path, resume=True).summary()["epochs"] == 5
    with pytest.raises(InputError, match="dim from 8 to 9"):
        dglkepa.fit(facts, dim=9, out=tmp_path, resume=True)
    with pytest.raises(InputError, match="other data"):
        dglkepa.fit(random_facts(1), out=tmp_path, resume=True)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_a_run_that_resumes_to_the_unbroken_weights(stop, code, tmp_path, cli):
    options = ["train", VILLAGE, "--dim", 16, "--epochs", 30, "--threads", 1, "--out"]
    command = [sys.executable, "-m", "dglkepa", *map(str, options), tmp_path / "broken"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        checks = (line for line in process.stderr if "validation MRR" in line)
        next(checks), next(checks)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == code
    assert Run.load(tmp_path / "broken").progress.ending is None
    assert cli(*options, tmp_path / "broken", "--resume").code == 0
    assert cli(*options, tmp_path / "unbroken").code == 0
    assert_same_weights(Run.load(tmp_path / "broken"), Run.load(tmp_path / "unbroken"))


def test_a_grown_graph_starts_from_the_earlier_vectors_and_is_tested_on_unseen_triples():
    rows = [tuple(line.split("\t")) for line in VILLAGE.read_text().splitlines()]
    earlier = dglkepa.fit(rows[300:], dim=8, epochs=5, refit=False)
    grown = [("Aaa", "aaa", "finger"), *reversed(rows)]
    run = dglkepa.fit(grown, init_from=earlier, epochs=1, rate=1e-12, map_rate=1e-12)

    for query in {"head": "finger"}, {"tail": "hand"}:
        before, after = (
            {
                (p.head, p.tail): p.distance
                for p in each.predict(relation="part_of", k=999, include_known=True, **query)
            }
            for each in (earlier, run)
        )
        assert {pair: after[pair] for pair in before} == pytest.approx(before, abs=1e-4)

    def named(facts, triples):
        return {(facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in triples}

    held_out = named(run.facts, np.concatenate([run.facts.valid, run.facts.test]))
    assert len(held_out) > 400
    assert not held_out & named(earlier.facts, earlier.facts.train)
    assert named(run.facts, run.facts.known()) == set(grown)
    with pytest.raises(InputError, match="dim"):
        dglkepa.fit(grown, init_from=earlier, dim=9)


def test_a_last_fit_learns_the_held_out_facts_and_keeps_the_metrics(tmp_path):
    facts = random_facts(0)
    # With no biases, the distances of two trainings can be compared.
    before = dglkepa.fit(facts, dim=32, epochs=60, checks=1, bias=False, out=tmp_path)
    dglkepa.fit(facts, out=tmp_path, resume=True, refit=True)
    after = Run.load(tmp_path)
    assert after.evaluate() == before.evaluate()
    assert not facts.index(facts.train).holds(facts.test).any()
    old, new = (run.model.triple_distances(torch.from_numpy(facts.test)) for run in (before, after))
    assert (new < old).float().mean() > 0.9
