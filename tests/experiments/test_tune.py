import json
from dataclasses import replace

import pytest

import dglkepa
from tests.graphs import VILLAGE, random_facts


def test_the_search_starts_from_the_recipe_and_keeps_the_best():
    fixed = {"dim": 8, "epochs": 3, "checks": 3}
    found = dglkepa.tune(VILLAGE, "transe", trials=6, **fixed)
    scores = [trial["score"] for trial in found.trials]
    assert scores[0] == dglkepa.fit(VILLAGE, "transe", circles=0, **fixed).state.kept.score
    assert len(set(scores)) == 6
    assert found.recipe.dim == 8
    assert dglkepa.fit(VILLAGE, recipe=found.recipe, circles=0).state.kept.score == max(scores)


def test_the_test_triples_change_nothing():
    facts = random_facts(0)
    others = replace(facts, test=facts.test[:, ::-1])
    assert dglkepa.tune(facts, trials=3, epochs=2) == dglkepa.tune(others, trials=3, epochs=2)


def test_train_takes_the_file_and_its_split(cli, tmp_path):
    file, small = tmp_path / "tuned.json", ("--set", "epochs=2", "--set", "checks=2")
    tuning = "tune", VILLAGE, "--out", file, "--trials", 2, "--seed", 5, *small, "--json"
    tuned = json.loads(cli(*tuning).out)
    trained = cli("train", VILLAGE, "--recipe", file, "--out", tmp_path / "run", "--json")
    assert json.loads(trained.out)["valid_score"] == tuned["score"]
    assert "--overwrite" in cli(*tuning).err
    assert json.loads(file.read_text()) == tuned["recipe"]


def test_a_margin_is_searched_as_a_real_number():
    found = dglkepa.tune(random_facts(0), trials=4, epochs=1, loss="margin")
    assert len({trial["settings"]["margin"] for trial in found.trials}) == 4


def test_a_trial_that_the_time_cuts_short_does_not_count():
    with pytest.raises(dglkepa.InputError, match="No trial ended"):
        dglkepa.tune(VILLAGE, seconds=1e-6)


@pytest.mark.parametrize(("text", "message"), [("[1", "cannot be read"), ('{"dim": 0}', "'dim'")])
def test_a_bad_recipe_file_gets_a_plain_error(text, message, cli, tmp_path):
    (file := tmp_path / "bad.json").write_text(text)
    outcome = cli("train", VILLAGE, "--recipe", file, "--out", tmp_path / "run")
    assert outcome.code == 2
    assert message in outcome.err
