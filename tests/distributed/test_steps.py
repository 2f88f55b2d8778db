"""What the workers compute, on one host and on two."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa.data.sources import read_facts
from dglkepa.distributed.hosts import LOOPBACK, free_port
from dglkepa.training.building import start_model
from dglkepa.training.objective import symmetric_fill
from dglkepa.training.store import LocalStore
from tests.distributed.probe import RECIPES
from tests.graphs import VILLAGE


@pytest.mark.parametrize("layout", ["two workers", "two hosts"])
def test_workers_step_as_one_process_does_on_their_batches(layout, request, tmp_path):
    if layout == "two hosts":
        parts, listed, prefixes = map(request.getfixturevalue, ("two_parts", "hosts_file", "hosts"))
    else:
        parts, listed, prefixes = tmp_path / "part", tmp_path / "host.txt", [()]
        dglkepa.partition(VILLAGE, 1, parts)
        listed.write_text(f"localhost {free_port(LOOPBACK)}")
    probe = sys.executable, "-m", "tests.distributed.probe", parts, listed, str(2 // len(prefixes))
    root = Path(__file__).parents[2]
    supervisors = [subprocess.Popen([*prefix, *probe, tmp_path], cwd=root) for prefix in prefixes]
    assert [each.wait() for each in supervisors] == [0] * len(prefixes)
    ranks = [pickle.loads((tmp_path / f"{rank}.pickle").read_bytes()) for rank in (0, 1)]

    facts = read_facts(VILLAGE)
    for name, recipe in RECIPES.items():
        leader, follower = notes = [rank[name] for rank in ranks]
        model = start_model(facts, recipe)
        store, loss = LocalStore(model, recipe), 0
        for objective in (note["objective"] for note in notes):
            objective.model, batch = model, objective.batch(0)
            loss = loss + objective.batch_loss(batch, store.pull(batch.entities))
        store.backward(loss)
        store.update(1.0)
        torch.testing.assert_close(leader["after one step"], dict(model.state_dict()), msg=name)
        torch.testing.assert_close(leader["shared"], follower["shared"], rtol=0, atol=0)
        assert not torch.equal(leader["shared"]["relation"], leader["after one step"]["relation"])
        assert [note["device"] for note in notes] == ["cpu", "cpu"]
        assert follower["own rows"] == 0

        trained = np.concatenate([note["objective"].batches.triples for note in notes])
        assert sorted(trained.tolist()) == sorted(
            [*facts.train.tolist(), *symmetric_fill(facts, recipe).tolist()]
        )
        for note in notes if layout == "two hosts" else ():
            assert all(0.4 < rows / len(facts.entities) < 0.6 for rows in note["shard rows"])
            assert note["fetched ahead"]
            sides = [side for step in range(20) for side in note["objective"].batch(step).sides]
            drawn = [n.ids if n.choice is None else n.ids[n.choice].ravel() for _, n, *_ in sides]
            assert 0.8 < np.isin(np.concatenate(drawn), note["own entities"]).mean() < 1
