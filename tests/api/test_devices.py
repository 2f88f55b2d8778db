"""Training, ranking and alignment off the CPU: on a GPU if there is one, else on a pretend one."""

from contextlib import nullcontext
from importlib import import_module

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import InputError
from dglkepa.data.candidates import Candidates
from dglkepa.data.triples import Queries
from dglkepa.evaluation.ranking import distance_blocks
from dglkepa.nn import MODELS, check_model
from dglkepa.ops.devices import worker_devices
from dglkepa.sampling.negatives import SharedNegatives
from dglkepa.sampling.resident import ResidentNegatives
from tests import pretend_gpu
from tests.graphs import VILLAGE, random_facts

pytest.importorskip("triton")
pytestmark = pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
HAS_GPU = torch.cuda.is_available()


@pytest.fixture
def gpu(monkeypatch):
    """A context in which `device="cuda"` works."""
    if HAS_GPU:
        return nullcontext
    for module in "fit", "run", "align":
        monkeypatch.setattr(
            import_module(f"dglkepa.api.{module}"),
            "usable_device",
            lambda name: pretend_gpu.DEVICE if name == "cuda" else torch.device("cpu"),
        )
    # The kernels have tests of their own. Interpreting them here would take minutes.
    kernels = import_module("dglkepa.ops.triton_distances")

    def forward(queries, factors, candidates, pairs, squared):
        far = candidates[None] if pairs is None else candidates[pairs[0][pairs[1]]]
        residual = queries[:, None] - (far if factors is None else factors[:, None] * far)
        return (residual.square() if squared else residual.abs()).sum(-1)

    def backward(queries, factors, candidates, pairs, squared, gradient):
        factor = torch.ones_like(queries) if factors is None else factors
        inputs = [each.detach().requires_grad_() for each in (queries, factor, candidates)]
        with torch.enable_grad():
            found = torch.autograd.grad(forward(*inputs, pairs, squared), inputs, gradient)
        return found[0], None if factors is None else found[1], found[2]

    monkeypatch.setattr(kernels, "forward", forward)
    monkeypatch.setattr(kernels, "backward", backward)
    # Without the pretence, saving builds its model on the real meta device.
    building = import_module("dglkepa.training.building")
    shell = building._shell

    def real_shell(*arguments):
        with torch.utils._python_dispatch._disable_current_modes():
            return shell(*arguments)

    monkeypatch.setattr(building, "_shell", real_shell)
    return pretend_gpu.PretendGpu


SMOOTH = {"dim": 8, "epochs": 2, "checks": 1, "draws": 10**9, "start_length": 1, "adagrad_start": 1}
CASES = {
    **{name: {"model": name} for name in MODELS if name != "conve"},  # whose dropout differs
    "l1": {"norm": "l1", "filter_negatives": True},
    "own negatives": {"model": "transh", "sampling": "uniform", "negatives": 3, "loss": "margin"},
    "truncated": {"sampling": "truncated", "negatives": 3, "loss": "limit", "optimiser": "sgd"},
    "staged": {"model": "transd-pa", "norm": "l1", "warm_start": 0.5, "readout_share": 0.5},
}


@pytest.mark.parametrize("case", CASES)
def test_a_gpu_trains_and_ranks_as_the_cpu_does(case, gpu, tmp_path):
    facts, settings = random_facts(0), SMOOTH | CASES[case] | {"rate": 0.01}
    expected = dglkepa.fit(facts, **settings)
    with gpu():
        run = dglkepa.fit(facts, device="cuda", out=tmp_path, **settings)
        ranked = expected.evaluate(device="cuda")
    torch.testing.assert_close(
        run.model.state_dict(), expected.model.state_dict(), atol=2e-3, rtol=0
    )
    assert ranked.filtered == pytest.approx(expected.evaluate().filtered, rel=0.01)
    assert dglkepa.Run.load(tmp_path).evaluate() == run.evaluate()


@pytest.mark.skipif(HAS_GPU, reason="only the pretend GPU counts")
@pytest.mark.parametrize("preset", ["typed", "lexical"])
@pytest.mark.parametrize("filtered", [False, True])
def test_a_default_step_uploads_nothing_and_waits_for_nothing(preset, filtered, gpu):
    facts, counts = dglkepa.load(VILLAGE).facts, []
    settings = {"preset": preset, "filter_negatives": filtered, "negatives": 50, "circles": 0}

    def count(status):
        counts.append(pretend_gpu.TRANSFERS.total())

    with gpu():
        dglkepa.fit(facts, device="cuda", dim=8, epochs=1, checks=1, on_step=count, **settings)
    assert counts[0] > 0  # the tables and the epoch's triples
    assert counts[8] == counts[0]
    assert counts[-1] > counts[0]  # the check


def test_negatives_on_a_gpu_come_as_often_as_the_softmax_is_told():
    facts = dglkepa.load(VILLAGE).facts
    queries = Queries.both_ways(facts.train[:50], len(facts.relations))
    sampler = SharedNegatives(facts, 60, 0.3, 0.5, whole=True)
    resident, random = ResidentNegatives(sampler, torch.device("cpu")), np.random.default_rng(0)
    estimates, counts = np.zeros((2, 2, len(facts.entities)))
    torch.manual_seed(0)
    for _ in range(1500):
        draws = (
            resident.draw(Queries(*map(torch.from_numpy, queries))),
            sampler.draw(queries, random),
        )
        for at, (ids, _, log_chances) in enumerate(draws):
            estimates[at, ids] += np.exp(-np.asarray(log_chances)) / 1500
            counts[at, ids] += 1
    assert np.abs(estimates[0] - 1).mean() < 0.1
    assert np.corrcoef(counts)[0, 1] > 0.95


def test_distances_do_not_depend_on_the_precision_that_a_program_allows():
    device = "cuda" if HAS_GPU else "cpu"
    model = MODELS["distmult"](2000, 2, 24).to(device)
    asked = Candidates(2000, 2, None), np.arange(300), np.zeros(300, np.int64)
    ((_, _, exact),) = distance_blocks(model, *asked)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device):
            ((_, _, found),) = distance_blocks(model, *asked)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert torch.equal(found, exact)


def test_a_run_from_the_cpu_resumes_and_refits_on_a_gpu(gpu, tmp_path):
    dglkepa.fit(random_facts(0), "conve", dim=4, epochs=2, out=tmp_path)
    with gpu():
        run = dglkepa.fit(
            random_facts(0), out=tmp_path, resume=True, epochs=3, refit=True, device="cuda"
        )
    assert (run.summary()["epochs"], run.summary()["refitted"]) == (3, True)
    assert len(run.predict("e0", "r0", k=2)) == 2


@pytest.mark.parametrize("model", ["transedge-cp", "mtranse"])
def test_alignment_on_a_gpu(model, gpu):
    settings = {"epochs": 2, "dim": 8, "negatives": 4, "bootstrap_from": 1, "batch_size": 2000}
    settings["names"] = False  # they would find the matches whatever the model learnt
    with gpu():
        found = dglkepa.align(VILLAGE.parent / "twins", model=model, device="cuda", **settings)
    assert found.to_dict()["hits@1"] > 0.9


@pytest.mark.skipif(not HAS_GPU, reason="this machine has no GPU")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_the_contract_on_a_gpu(name, norm):
    check_model(name, device="cuda", norm=norm, readout=False, diagonal=True)


@pytest.mark.skipif(HAS_GPU, reason="the pretend GPU is not in use")
def test_the_pretend_gpu_is_strict_and_keeps_the_contract(gpu):
    with gpu():
        there = torch.ones(2).to(pretend_gpu.DEVICE)
        with pytest.raises(AssertionError, match="mixes devices"):
            there + torch.ones(2)
        with pytest.raises((RuntimeError, TypeError)):
            there.numpy()
        check_model("transr-pa", device=pretend_gpu.DEVICE, readout=False, diagonal=True)


def test_a_decoder_on_a_gpu_scores_a_graph_on_the_cpu(gpu):
    graph, features = dglkepa.load(random_facts(0))[0], torch.randn(30, 4)
    decoder, device = dglkepa.nn.Decoder("transd-pa", graph, 4), "cuda" if HAS_GPU else "meta"
    expected = decoder(graph, features)
    with gpu():
        found = decoder.to(device)(graph, features.to(device))
        torch.testing.assert_close({kind: each.cpu() for kind, each in found.items()}, expected)


def test_each_worker_gets_a_gpu_of_its_own(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    assert list(map(str, worker_devices("cuda", 2))) == ["cuda:0", "cuda:1"]
    assert list(map(str, worker_devices("cuda:1", 3))) == ["cuda:1", "cuda:2", "cuda:3"]
    assert list(map(str, worker_devices(None, 2))) == ["cpu", "cpu"]
    with pytest.raises(InputError, match="need a GPU each"):
        worker_devices("cuda:2", 3)


@pytest.mark.parametrize(
    ("device", "message"), [("tpu", "cpu, cuda or cuda:N"), ("cuda:99", "cuda:99")]
)
def test_a_device_that_is_not_there_gets_a_plain_error(device, message, cli, tmp_path):
    outcome = cli("train", VILLAGE, "--out", tmp_path / "run", "--device", device)
    assert outcome.code == 2
    assert message in outcome.err
    assert not (tmp_path / "run").exists()
