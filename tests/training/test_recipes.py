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


def test_a_setting_is_in_one_group_and_is_described_there():
    groups = dglkepa.Recipe, *dglkepa.Recipe.__bases__
    names = [name for group in groups for name in group.__annotations__]
    assert sorted(names) == sorted(dglkepa.Recipe().model_dump())
    assert all(field.description for field in dglkepa.Recipe.model_fields.values())


def test_the_paper_recipe_starts_as_xaviers_method_does():
    facts = numbered(300, 40, [(0, 0, 1)])
    model = start_model(facts, make_recipe("paper", facts, {"model": "transd-pa", "dim": 50}))
    tables = *model.entities.values(), model.relation, *model.maps, model.readout.weights[:50]
    for table in tables:
        expected = torch.nn.init.xavier_normal_(torch.empty(table.shape)).std()
        assert table.std().item() == pytest.approx(expected.item(), rel=0.1)


def test_a_shape_by_hand():
    train = [(0, 0, 9), (1, 0, 9), (2, 0, 8), (3, 1, 4)]
    facts = numbered(10, 2, train, valid=[(9, 1, 0), (0, 0, 8), (3, 0, 4), (5, 0, 6)])
    assert Shape.of(facts) == (10, 4, 0.5, 0.2)


def large(typed, paired):
    """Each head has a hidden group, which only its other facts reveal. Its tails are in that group
    of five or, if `typed`, are the group's own among 50 categories."""
    random = np.random.default_rng(0)
    heads, relations = random.integers([2500, 3], size=(9000, 2)).T
    if typed:
        tails = (heads + 7 * relations) % 50
    else:
        tails = heads - heads % 5 + (heads + random.integers(1, 5, len(heads))) % 5
    pairs = np.minimum(heads, tails) * 2500 + np.maximum(heads, tails)
    once = np.unique(pairs, return_index=True)[1]  # or every validation pair would be in train
    rows = random.permutation(np.column_stack([heads, relations, tails])[once])
    valid = rows[200:300, ::-1] if paired else rows[:100]
    return numbered(2500, 3, rows[200:], valid, rows[100:200])


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("name", ["fast", "best"])
def test_the_default_follows_the_graph_and_learns_it(name, typed, paired):
    facts = large(typed, paired)
    recipe = make_recipe(name, facts, {})
    assert recipe == make_recipe(name, replace(facts, test=facts.train), {})
    assert (recipe.blocks, recipe.related_share > 0) == (not typed, typed)
    assert (recipe.linked > 0) == (typed and not paired)
    short = {"dim": 64, "epochs": 10, "checks": 1, "validation_triples": 10, "circles": 0}
    tails = dglkepa.fit(facts, recipe=name, **short).evaluate().by_side["tail"]
    # Guessing gives 0.09 among the categories, and 0.003 among all entities.
    assert tails["filtered"]["mrr"] > (0.25 if typed else 0.12)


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
