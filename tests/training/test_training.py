import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import InputError, Recipe
from dglkepa.data.sources import read_facts
from dglkepa.nn import MODELS
from dglkepa.training.building import start_model
from dglkepa.training.loop import Stage, Trainer
from dglkepa.training.losses import limit_loss, margin_loss, recipe_loss
from dglkepa.training.objective import symmetric_fill
from dglkepa.training.stages import PLAIN, READOUT, WARM_START, plan_stages
from tests.graphs import VILLAGE, numbered, random_facts


@pytest.fixture(scope="module")
def village():
    return read_facts(VILLAGE)


def same_weights(left, right):
    return all(map(torch.equal, left.state_dict().values(), right.state_dict().values()))


def test_losses_by_hand():
    true, false = torch.tensor([1.0, 0.1]), torch.tensor([[1.5, 4.0], [0.0, torch.inf]])
    assert margin_loss(true, false, 1).item() == pytest.approx(0.5 + 1.1)
    averaged = Recipe(loss="margin", average_negatives=True)
    found = recipe_loss(averaged, true, false, false[:, :0], None)
    assert found.item() == pytest.approx((0.5 + 1.1) / 2)
    assert limit_loss(true, false, 0.2, 2, 0.8).item() == pytest.approx(0.8 + 0.8 * (0.5 + 2))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_under_the_default_recipe(name, village):
    run = dglkepa.fit(village, name, dim=32, epochs=12, checks=1, negatives=64, circles=0)
    assert run.evaluate().filtered["mrr"] > 0.25  # chance is 0.02
    assert run.summary()["readout"] == name.endswith("-pa")


@pytest.mark.parametrize("sampling", ["shared", "uniform", "seen", "truncated"])
@pytest.mark.parametrize("loss", ["softmax", "margin", "limit"])
def test_every_loss_learns_from_every_kind_of_negative(loss, sampling, village):
    recipe = Recipe(
        model="transe", dim=16, epochs=15, checks=1, negatives=4, start_length=0.1, batch_size=256
    )
    run = dglkepa.fit(
        village, recipe=recipe, loss=loss, sampling=sampling, corrupt="bern", norm="l2"
    )
    assert run.state.kept.score > 0.1


@pytest.mark.parametrize("name", ["transd-pa", "transr", "transedge-cp"])
def test_the_paper_recipe_trains(name):
    run = dglkepa.fit(random_facts(0), name, "paper", dim=8, epochs=2, checks=2)
    first, last = run.progress.history[0], run.progress.history[-1]
    assert first.stage == (PLAIN if name == "transedge-cp" else WARM_START)
    assert last.stage == (READOUT if name == "transd-pa" else PLAIN)
    assert run.summary()["epochs"] == 2


@pytest.mark.parametrize("name", ["transe-pa", "transr-pa"])
def test_position_aware_models_fit_a_symmetric_relation_and_transe_cannot(name):
    couples = [(i, 0, i ^ 1) for i in range(20)]
    facts = numbered(20, 1, couples, test=couples)

    def hits(model):
        return (
            dglkepa.fit(facts, model, dim=16, epochs=200, reverse=False, bias=False)
            .evaluate()
            .filtered["hits@1"]
        )

    assert hits(name) == 1
    # If h + r is nearer to t than to h, then t + r is nearer to t than to h.
    assert hits("transe") <= 0.5


def test_a_named_pa_model_keeps_its_readout_and_says_so(village):
    run = dglkepa.fit(village, "transd-pa", dim=16, epochs=10)
    assert list(run.progress.epochs) == [PLAIN, READOUT]
    assert run.summary()["kept_stage"] == READOUT
    assert not dglkepa.fit(village, "transd-pa", dim=16, epochs=1, readout=False).model.reads_out


def test_a_warm_start_trains_the_models_own_vectors_and_not_its_maps():
    facts, recipe = random_facts(0), Recipe(model="transh", dim=4, epochs=1, warm_start=1)
    model, untouched = start_model(facts, recipe), start_model(facts, recipe)
    Trainer(model, plan_stages(model, facts, recipe)[:1]).run()
    assert torch.equal(model.maps[0], untouched.maps[0])
    assert not torch.equal(model.relation, untouched.relation)
    assert not torch.equal(model.entities["embedding"], untouched.entities["embedding"])


def test_a_step_touches_only_the_entities_that_it_drew():
    facts, recipe = (
        numbered(5000, 1, [(0, 0, 1)]),
        Recipe(dim=4, epochs=1, negatives=8, readout=False),
    )
    model, untouched = start_model(facts, recipe), start_model(facts, recipe)
    Trainer(model, plan_stages(model, facts, recipe)).run()
    moved = (model.entities["embedding"] != untouched.entities["embedding"]).any(1)
    assert 2 <= moved.sum() <= 10
    assert model.entities["embedding"].grad is None


def test_early_stopping_keeps_the_best_check():
    facts = random_facts(0)
    recipe = Recipe(model="transe", dim=4, epochs=10, checks=10, patience=0.25)
    model, scores, seen = start_model(facts, recipe), iter([0.1, 0.5, 0.4, 0.3, 0.2, 0.9]), []

    def validate():
        seen.append(model.relation.detach().clone())
        return next(scores)

    objective = plan_stages(model, facts, recipe)[0].objective
    progress = Trainer(model, [Stage("only", model, objective, recipe, 10, validate)]).run()
    assert (progress.ending, progress.step, progress.best.step) == ("stopped early", 5, 2)
    assert torch.equal(model.relation, seen[1])


def test_training_never_reads_the_test_set():
    facts = random_facts(0)
    other = numbered(30, 3, facts.train, facts.valid, np.roll(facts.valid, 1, axis=0) % 3)
    left, right = (dglkepa.fit(each, dim=8, epochs=6) for each in (facts, other))
    assert left.progress.history == right.progress.history
    assert same_weights(left.measured_model, right.measured_model)


def test_the_seed_fixes_the_result_and_the_callers_random_state_is_left_alone():
    state = torch.get_rng_state()
    first, again, other = (dglkepa.fit(random_facts(0), dim=8, epochs=2, seed=s) for s in (1, 1, 2))
    assert same_weights(first.model, again.model)
    assert not same_weights(first.model, other.model)
    assert torch.equal(state, torch.get_rng_state())


def test_nan_stops_training_and_keeps_the_last_good_weights(tmp_path, monkeypatch):
    def poisoned(trainer, step=Trainer._step):
        if trainer.progress.step == 5:
            trainer.model.relation.data[:] = torch.nan
        return step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_step", poisoned)
        run = dglkepa.fit(random_facts(0), dim=8, epochs=10, checks=5, out=tmp_path)
    for each in run, dglkepa.Run.load(tmp_path):
        assert (each.progress.ending, each.state.kept.step) == ("diverged", 4)
        assert all(weight.isfinite().all() for weight in each.model.parameters())
    with pytest.raises(InputError, match="diverged"):
        dglkepa.fit(random_facts(0), epochs=50, checks=1, optimiser="sgd", rate=1e9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "transx"}, "transd-pa"),
        ({"recipe": "quick"}, "fast, best, paper"),
        ({"dim": 0}, "dim"),
        ({"rate": float("nan")}, "rate"),
        ({"epoch": 3}, "epochs"),
        ({"max_seconds": 0}, "above 0"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        dglkepa.fit(random_facts(0), **settings)


def test_a_model_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(InputError, match="memory"):
        dglkepa.fit(numbered(2, 20_000, [(0, 0, 1)]), "transr", dim=4096, diagonal=False)


def test_symmetric_fill_turns_round_only_what_symmetric_relations_lack():
    train = [(0, 0, 1), (1, 0, 0), (2, 0, 3), (0, 1, 2)]
    facts = numbered(6, 2, train, valid=[(4, 0, 5)], test=[(2, 1, 0), (5, 0, 3)])
    assert symmetric_fill(facts, Recipe(symmetric_fill=0.5)).tolist() == [[3, 0, 2]]
    assert not len(symmetric_fill(facts, Recipe(symmetric_fill=0.7)))
