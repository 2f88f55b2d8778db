"""The named recipes, the race among their presets, and the averaging of weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.presets import TABLES, entrants, make_recipe
from dglkepa.training.race import raced_recipe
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


def large(typed):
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
    return numbered(2500, 3, rows[200:], rows[:100], rows[100:200])


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("name", ["fast", "best"])
def test_the_default_learns_graphs_of_either_shape(name, typed):
    facts = large(typed)
    short = {"dim": 64, "epochs": 10, "checks": 1, "validation_triples": 100, "circles": 0}
    tails = dglkepa.fit(facts, recipe=name, **short).evaluate().by_side["tail"]
    # Guessing gives 0.09 among the categories, and 0.003 among all entities.
    assert tails["filtered"]["mrr"] > (0.25 if typed else 0.12)


def ring():
    """Relation r goes r + 1 places on, round one of many rings: rotations hold that exactly."""
    heads, relations = np.indices((96, 11)).reshape(2, -1)
    tails = heads - heads % 12 + (heads + relations + 1) % 12
    rows = np.random.default_rng(0).permutation(np.column_stack([heads, relations, tails]))
    return numbered(96, 11, rows[200:], rows[:100], rows[100:200])


def test_the_race_picks_what_trains_best_and_reads_no_test_triple():
    facts, asked = ring(), {"epochs": 140, "circles": 0}
    picked = raced_recipe("fast", facts, asked)
    assert picked == raced_recipe("fast", replace(facts, test=facts.train), asked)
    scores = {
        each.preset: dglkepa.fit(facts, recipe=each, refit=False).state.kept.score
        for each in entrants("fast", facts, asked)
    }
    leader = make_recipe("fast", facts, asked).preset
    assert scores[picked.preset] == max(scores.values()) > scores[leader] + 0.1
    assert dglkepa.fit(facts, **asked).recipe == picked


def test_the_race_leaves_alone_what_the_user_sets():
    facts = ring()
    assert raced_recipe("fast", facts, {"preset": "sparse"}).preset == "sparse"
    asked = {"decay": 0.5, "pull": 0.25, "epochs": 14, "dim": 10}
    assert raced_recipe("fast", facts, asked).model_dump(include=set(asked)) == asked
    with pytest.raises(dglkepa.InputError, match="'dense' is not a preset of this model"):
        dglkepa.fit(facts, model="transe", preset="dense")


def test_a_race_is_short_however_long_training_is():
    assert raced_recipe("fast", ring(), {"epochs": 10**9}).epochs == 10**9


def test_a_race_with_no_time_or_no_validation_keeps_its_leader():
    facts = ring()
    assert raced_recipe("fast", facts, {}, seconds=0) == make_recipe("fast", facts, {})
    facts = replace(facts, valid=facts.valid[:0])
    assert raced_recipe("fast", facts, {}) == make_recipe("fast", facts, {})


@pytest.mark.parametrize("preset", TABLES["presets"])
def test_every_preset_belongs_to_a_model_and_trains_it(preset):
    users = {"context": {"model": "transedge-cp"}, "l1": {"norm": "l1"}}
    users |= {"encoder": {"encoder": "rgcn"}, "classifier": {"model": "transh"}}
    facts = replace(ring(), false_valid=ring().valid[:, ::-1])
    asked = users.get(preset.split("-")[0], {}) | {"dim": 8, "epochs": 3, "circles": 0}
    first, *_, last = dglkepa.fit(facts, preset=preset, **asked).progress.history
    assert last.loss < first.loss


def test_an_odd_dimension_goes_without_blocks():
    assert not make_recipe("fast", large(False), {"dim": 5}).blocks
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
