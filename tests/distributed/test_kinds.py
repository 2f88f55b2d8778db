"""Whatever trains in one process trains with workers and on hosts, typed graphs too."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import dglkepa
from dglkepa import Run
from dglkepa.nn import EdgeModel
from dglkepa.training.encoding import encode_all, neighbourhoods_of
from dglkepa.training.validation import mrr_on
from tests.graphs import VILLAGE

ON_HOSTS = """
import sys, dglkepa
from tests.distributed.test_kinds import CASES, KnowsItsIds
parts, hosts, place, out = sys.argv[1:]
if place == "0":
    dglkepa.fit(parts, KnowsItsIds, hosts=hosts, out=out, threads=1, **CASES["all three"])
else:
    dglkepa.join(parts, hosts, model=KnowsItsIds, threads=1)
"""
CASES = {"all three": {"encoder": "rgcn", "encoder_layers": 2, "sampling": "truncated"}}
CASES["all three"] |= {"dim": 16, "epochs": 8, "negatives": 8, "circles": 0, "checks": 2}
CASES["all three"] |= {"refresh_epochs": 3, "refit": False}


class KnowsItsIds(EdgeModel):
    """Its distances come out right only if `edges.edges()` gives the ids of the whole graph."""

    def edge_udf(self, edges):
        residual = edges.src["embedding"] + self.relation_vectors(edges) - edges.dst["embedding"]
        return {"distance": residual.abs().sum(-1) + edges.edges()[1] % 3}


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    """The village, whose types go by the case of a name."""
    nodes = tmp_path_factory.mktemp("typed") / "nodes.csv"
    names = dglkepa.load(VILLAGE).facts.entities
    nodes.write_text(
        "id,type\n" + "".join(f"{n},{'thing' if n.islower() else 'named'}\n" for n in names)
    )
    return dglkepa.load(VILLAGE, nodes=nodes).facts


def check(run):
    """Its vectors are its encoder's, and the workers' validation is that of one process."""
    tables = {name: table.clone() for name, table in run.model.entities.items()}
    encode_all(run.model, neighbourhoods_of(run.facts))
    torch.testing.assert_close(tables, dict(run.model.entities), atol=1e-5, rtol=1e-4)
    assert not run.facts.candidates.is_everyone
    assert run.state.kept.score == pytest.approx(mrr_on(run.facts, 3000)(run.model), abs=1e-3)
    assert run.state.kept.score > 0.12  # chance is 0.03


def test_an_own_model_with_an_encoder_and_truncated_negatives_on_workers(typed):
    class Local(KnowsItsIds):
        """As in a notebook, it cannot be imported."""

    check(dglkepa.fit(typed, Local, workers=2, threads=1, **CASES["all three"]))


def test_the_same_on_two_hosts(typed, hosts, hosts_file, tmp_path):
    dglkepa.partition(typed, 2, tmp_path / "parts", method="stream")
    program = sys.executable, "-c", ON_HOSTS, tmp_path / "parts", hosts_file
    jobs = [
        subprocess.Popen(
            [*host, *program, str(place), tmp_path / "run"], cwd=Path(__file__).parents[2]
        )
        for place, host in enumerate(hosts)
    ]
    assert [job.wait(200) for job in jobs] == [0, 0]
    check(Run.load(tmp_path / "run", KnowsItsIds))


def test_hosts_with_no_shared_disk_leave_a_checkpoint_that_others_resume(
    launch, hosts, hosts_file, two_parts, tmp_path
):
    (disk := tmp_path / "disk").mkdir()
    unshared = *hosts[1], "sh", "-c", f'mount -t tmpfs none {disk} && exec "$@"', "sh"
    options = "--hosts", hosts_file, "--out", disk / "run", "--dim", 16, "--epochs", 60
    jobs = [launch(two_parts, *options, prefix=host) for host in (hosts[0], unshared)]
    jobs[0].wait_for(disk / "run" / "run.json")
    jobs[1].processes()[1].kill()
    assert [job.finish()[0] for job in jobs] == [1, 1]
    assert {"weights:0", "weights:1"} < set(
        json.loads((disk / "run/run.json").read_text())["files"]
    )
    stopped = Run.load(disk / "run")
    assert stopped.state.kept.score == pytest.approx(mrr_on(stopped.facts, 3000)(stopped.model))
    resumed = dglkepa.fit(VILLAGE, out=disk / "run", resume=True, workers=3, threads=1, refit=True)
    assert (resumed.summary()["epochs"], resumed.summary()["refitted"]) == (60, True)
    assert resumed.evaluate().with_circles["filtered"]["mrr"] > 0.7
    assert "weights" in json.loads((disk / "run/run.json").read_text())["files"]


def test_workers_keep_to_a_time_limit_together():
    run = dglkepa.fit(
        VILLAGE,
        "transe-pa",
        workers=2,
        threads=1,
        epochs=10**5,
        max_seconds=2,
        preset="sparse",
        dim=8,
        circles=0,
    )
    assert (
        run.summary().items()
        >= {"ending": "stopped", "kept_stage": "with readout", "refitted": True}.items()
    )
