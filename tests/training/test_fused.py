"""The fused training kernels against autograd through the edge function."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dglkepa import nn
from dglkepa.training import objective, packed
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.recipe import Recipe
from dglkepa.training.scoring import is_fused
from dglkepa.training.stages import plan_stages
from dglkepa.training.store import LocalStore
from tests.graphs import random_facts

pytestmark = pytest.mark.usefixtures("two_threads")

MODELS = [f"trans{letter}{form}" for letter in "ehrd" for form in ("", "-pa")]
OWN = {"sampling": "uniform", "negatives": 3}
CASES = {
    "shared": {"norm": "l2", "reverse": True, "bias": True, "self_negative": True, "pull": 0.1},
    "both sides": {"dim": 32, "negatives": 20, "frequent_share": 0.5, "self_negative": True},
    "linked": {"linked": 2, "self_negative": True, "norm": "l2", "filter_negatives": False},
    "blocks": {"blocks": True, "norm": "l2", "dim": 18},
    "blocks, L1": OWN | {"blocks": True, "unit_length": True},
    "unit length": {"unit_length": True, "norm": "l2", "dim": 21},
    "margin": OWN | {"loss": "margin", "unit_length": True, "margin": 0.1, "dim": 19},
    "limit": OWN | {"loss": "limit", "false_limit": 9, "bias": True, "self_negative": True},
    "readout, shared": {"readout": True, "bias": True, "self_negative": True, "norm": "l2"},
    "paper's readout": {"readout": True, "readout_form": "paper", "self_negative": True},
    "readout, own": OWN | {"readout": True, "loss": "margin", "unit_length": True, "dim": 7},
}
COMMON = {"dim": 6, "diagonal": True, "readout": False, "draws": None, "decay": 0.1, "tie": 0.1}


def loss_and_gradients(model, facts, recipe):
    store = LocalStore(model, recipe)
    model.zero_grad()
    loss = objective.LinkObjective(model, facts, recipe).loss(0, store)
    (0.5 * loss).backward()
    found = {name: weight.grad for name, weight in store.shared.items()}
    for name, ids, rows in store._row_gradients():
        found[name] = torch.zeros_like(store.tables[name]).index_add_(0, ids, rows)
    return loss.detach(), found


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", MODELS)
def test_a_fused_step_has_the_edge_functions_loss_and_gradients(name, case, monkeypatch):
    facts, recipe = random_facts(0), Recipe(model=name, **COMMON | CASES[case])
    model = start_model(facts, recipe)
    torch.manual_seed(0)
    for weight in model.parameters():
        weight.data.add_(torch.randn_like(weight), alpha=0.2)
    assert is_fused(model)
    fused = loss_and_gradients(model, facts, recipe)
    monkeypatch.setattr(objective, "is_fused", lambda model: False)
    torch.testing.assert_close(
        fused, loss_and_gradients(model, facts, recipe), rtol=1e-3, atol=1e-3
    )


@pytest.mark.parametrize("piece", ["map", "place", "rescaled", "squared_lengths"])
@pytest.mark.parametrize("name", MODELS)
def test_a_registered_subclass_trains_on_its_own_formula(name, piece, monkeypatch):
    parent = nn.MODELS[name]

    def halved(self, *arguments):
        return getattr(parent, piece)(self, *arguments) / 2

    monkeypatch.setitem(nn.MODELS, "halved", type("Halved", (parent,), {piece: halved}))
    facts, recipe = random_facts(0), Recipe(model="halved", **COMMON)
    model = start_model(facts, recipe)
    found = loss_and_gradients(model, facts, recipe)
    monkeypatch.setattr(objective, "is_fused", lambda model: False)
    monkeypatch.setattr(model, "fast_distances", model.edge_by_edge)
    expected = loss_and_gradients(model, facts, recipe)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_a_subclass_that_leaves_the_formula_alone_is_fused(name):
    class Restarted(nn.MODELS[name]):
        def build(self):
            super().build()
            self.relation.data.zero_()

    assert is_fused(Restarted(3, 1, diagonal=True))


PAPER = {"unit_length": True, "average_negatives": True, "readout_form": "paper", "dim": 19}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "settings",
    [
        PAPER | {"diagonal": False},
        PAPER | {"diagonal": False, "tie": 0, "map_rate": 0.03, "norm": "l2"},
        PAPER | {"readout": True, "norm": "l2", "layer_rate": 0.003},
        {"norm": "l2", "filter_negatives": False, "blocks": True, "readout": False},
    ],
    ids=["paper", "untied", "readout", "other"],
)
def test_the_packed_store_trains_as_the_edge_function_does(name, settings, monkeypatch):
    plain = {"model": name, "dim": 6, "diagonal": True, "epochs": 2, "batch_size": 40, "tie": 0.1}
    recipe = Recipe(**plain | OWN | settings, loss="margin", optimiser="sgd", rate=0.01)
    facts = random_facts(0)
    # All queries are for one side, so that both ways draw their negatives in one call.
    for heads in 0, 1:
        monkeypatch.setattr(objective, "head_chances", lambda *_, p=heads: np.full(3, p))
        found = []
        for fused in True, False:
            monkeypatch.setattr(objective, "is_fused", lambda model: False)
            monkeypatch.setattr(packed, "has_map_kernels", lambda model, fused=fused: fused)
            model = start_model(facts, recipe)
            trainer = Trainer(model, plan_stages(model, replace(facts, valid=[]), recipe))
            assert isinstance(trainer.store, packed.PackedStore) == fused
            found.append(([check.loss for check in trainer.run().history], model.state_dict()))
        torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)
