"""What the named recipes read from a graph, and the averaging of weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.presets import make_recipe
from dglkepa.training.shape import Shape
from dglkepa.training.stages import plan_stages
from tests.graphs import numbered, random_facts


def test_a_shape_by_hand():
    train = [(0, 0, 9), (1, 0, 9), (2, 0, 8), (3, 1, 4)]
    facts = numbered(10, 2, train, valid=[(9, 1, 0), (0, 0, 8), (3, 0, 4), (5, 0, 6)])
    assert Shape.of(facts) == (10, 4, 0.5, 0.2)


def large(typed, paired):
    facts = random_facts(0, entities=2500, relations=3, count=6000)
    if typed:
        facts.train[:, 2] %= 50
    return replace(facts, valid=facts.train[:100, ::-1]) if paired else facts


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("name", ["fast", "best"])
def test_the_default_follows_the_graph_and_trains(name, typed, paired):
    facts = large(typed, paired)
    recipe = make_recipe(name, facts, {})
    assert recipe == make_recipe(name, replace(facts, test=facts.train), {})
    assert (recipe.blocks, recipe.related_share > 0) == (not typed, typed)
    assert (recipe.linked > 0) == (typed and not paired)
    short = {"dim": 8, "epochs": 3, "checks": 2, "validation_triples": 10, "circles": 0}
    first, last = dglkepa.fit(facts, recipe=name, **short).progress.history
    assert last.loss < first.loss


def test_an_odd_dimension_goes_without_blocks():
    assert not make_recipe("fast", large(False, False), {"dim": 5}).blocks
    with pytest.raises(dglkepa.InputError, match="even dimension"):
        dglkepa.fit(random_facts(0), dim=5, blocks=True)


def test_turned_blocks_keep_lengths_and_a_reverse_undoes_them():
    model = dglkepa.nn.TransRPA(1, 1, 6, blocks=True, turn=1, reverse=True)
    vector = torch.randn(1, 6)
    turned = model.map({}, vector, torch.tensor([0]), 0)
    assert not torch.allclose(turned, vector)
    torch.testing.assert_close(turned.norm(), vector.norm())
    torch.testing.assert_close(model.map({}, turned, torch.tensor([1]), 0), vector)


def test_a_stage_ends_on_the_mean_of_its_last_steps():
    facts = replace(random_facts(0), valid=np.empty((0, 3), int))
    recipe = dglkepa.Recipe(dim=4, epochs=10, readout=False)

    def weights(recipe):
        model = start_model(facts, recipe)
        steps = Trainer(model, plan_stages(model, facts, recipe)).steps()
        return torch.stack([model.entities["embedding"].detach().clone() for _ in steps])

    torch.testing.assert_close(weights(recipe.but(average=0.4))[-1], weights(recipe)[-4:].mean(0))
