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
from dglkepa.training.stages import local_setup
from dglkepa.training.store import LocalStore, is_per_entity
from tests.distributed.probe import RECIPES, labelled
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

    facts = labelled(read_facts(VILLAGE))
    for name, recipe in RECIPES.items():
        leader, follower = notes = [rank[name] for rank in ranks]
        model = start_model(facts, recipe)
        store, loss, trained = LocalStore(model, recipe), 0, []
        for note in notes:
            objective, entities = note["objective"], note["region"].entities
            objective.model, (batches,) = model, objective.batches
            batch = objective.batch(0)
            pulled = store.pull([torch.from_numpy(entities)[ids] for ids in batch.entities])
            loss = loss + objective.batch_loss(0, batch, pulled)
            trained += [[entities[h], r, entities[t]] for h, r, t in batches.triples]
        store.backward(loss)
        store.update(1.0)
        for note in notes:
            own, whole = note["own entities"], model.state_dict()
            expected = {key: w[own] if is_per_entity(key) else w for key, w in whole.items()}
            torch.testing.assert_close(note["after one step"], expected, msg=name)
            assert 0.4 < len(own) / len(facts.entities) < 0.6
            assert note["score then"] == pytest.approx(local_setup(facts, recipe).validate(model))
        torch.testing.assert_close(leader["shared"], follower["shared"], rtol=0, atol=0)
        assert not torch.equal(leader["shared"]["relation"], leader["after one step"]["relation"])
        assert sorted(trained) == sorted(
            [*facts.train.tolist(), *symmetric_fill(facts, recipe).tolist()]
        )
        for note in notes if layout == "two hosts" else ():
            assert all(0.4 < rows / len(facts.entities) < 0.6 for rows in note["shard rows"])
            assert note["fetched ahead"]
            sides = [side for step in range(20) for side in note["objective"].batch(step).sides]
            drawn = [n.ids if n.choice is None else n.ids[n.choice].ravel() for _, n, *_ in sides]
            assert 0.8 < note["region"].is_own[np.concatenate(drawn)].mean() < 1
