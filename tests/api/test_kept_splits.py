"""No test fact is one that a search, or an earlier run, has seen."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dglkepa
from dglkepa import InputError, Run
from dglkepa.training.carry_over import keep_earlier_split
from tests.graphs import random_facts

SMALL = {"dim": 4, "epochs": 1, "circles": 0}
FLAGS = [f"--set={name}={value}" for name, value in SMALL.items()]


def named(facts, triples):
    return {(facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in triples}


FACTS = random_facts(0)
ROWS = sorted(named(FACTS, FACTS.known()))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "facts.tsv").write_text("".join("\t".join(row) + "\n" for row in ROWS))
    return tmp_path / "facts.tsv"


@pytest.mark.parametrize("split", [None, (0.2, 0.3)])
def test_a_tuned_recipe_keeps_the_searchs_split_under_any_seed(split, file, cli, tmp_path):
    recipe, out = tmp_path / "tuned.json", tmp_path / "run"
    dglkepa.tune(file, trials=1, out=recipe, split=split, **SMALL)
    train = "train", file, "--recipe", recipe, "--seed", 1, "--out", out
    assert cli(*train).code == 0
    run = Run.load(out)
    assert run.recipe.seed == 1
    assert np.array_equal(run.facts.test, dglkepa.load(file, split=split).facts.test)
    assert cli(*train, "--resume").code == 0
    assert "another split" in cli(*train, "--overwrite", "--split", "0.1,0.4").err
    assert cli(*train, "--overwrite", "--split", "0.1,0.4", "--set", "tuned_on=none").code == 0


def test_a_tuned_recipe_refuses_another_split_and_remarks_on_another_graph(file):
    recipe = dglkepa.tune(file, trials=1, **SMALL).recipe
    with pytest.raises(InputError, match="another split"):
        dglkepa.fit(dglkepa.load(file, seed=1), recipe=recipe)
    assert "tuned" not in str(dglkepa.fit(dglkepa.load(file), recipe=recipe).facts.notes)
    grown = dglkepa.fit([*ROWS, ("new", "r0", "e0")], recipe=recipe)
    assert "tuned on another graph" in grown.facts.notes[-1]


def test_a_tuned_file_that_names_no_split_was_tuned_with_seed_0(file, cli, tmp_path):
    (recipe := tmp_path / "tuned.json").write_text('{"name": "tuned"}')
    cli("train", file, "--recipe", recipe, "--seed", 1, "--out", tmp_path / "run", *FLAGS)
    assert np.array_equal(Run.load(tmp_path / "run").facts.test, dglkepa.load(file).facts.test)


def test_resuming_keeps_the_runs_split_and_refuses_another(file, cli, tmp_path):
    train = "train", file, "--out", tmp_path / "run"
    first = cli(*train, *FLAGS, "--split", "0.2,0.2", "--seed", 3)
    for option in ("--split", "0.1,0.4"), ("--undirected", "r0"):
        refused = cli(*train, "--resume", *option)
        assert (refused.code, f"this {option[0]}" in refused.err) == (2, True)
    same, bare = cli(*train, "--resume", "--split", "0.2,0.2", "--seed", 3), cli(*train, "--resume")
    assert first.out == same.out == bare.out
    assert first.err.splitlines()[:2] == bare.err.splitlines()[:2]
    assert ("The run keeps" in same.err, "The run keeps" in bare.err) == (False, True)


def test_resuming_matches_entities_and_features_by_name(tmp_path):
    features = {name: [float(at), 1.0] for at, name in enumerate(FACTS.entities)}
    dglkepa.fit(FACTS, features=features, out=tmp_path, **SMALL)
    assert dglkepa.load(ROWS).entities != FACTS.entities
    resumed = dglkepa.fit(ROWS, features=features, out=tmp_path, resume=True)
    assert resumed.facts.entities == FACTS.entities
    with pytest.raises(InputError, match="other data"):
        dglkepa.fit(ROWS, features=features | {"e3": [0.0, 0.0]}, out=tmp_path, resume=True)


def test_init_from_counts_the_names_that_match_and_needs_some():
    earlier = dglkepa.fit(ROWS, **SMALL)
    grown = dglkepa.fit([*ROWS, ("new", "r9", "e0")], init_from=earlier)
    assert "30 of 31 entities and 3 of 4 relations" in str(grown.facts.notes)
    with pytest.raises(InputError, match=r"none of this graph's.*'e0'.*'E0'"):
        dglkepa.fit([(h.upper(), r, t.upper()) for h, r, t in ROWS], init_from=earlier)


def stored(pairs, way):
    """One relation between the pairs, in one of the ways that a file can hold it."""
    forth, back = [(a, "r", b) for a, b in pairs], [(b, "r", a) for a, b in pairs]
    rows = {
        "undirected": forth,
        "turned": back,
        "both ways": forth + back,
        "twins": forth + [(b, "rev_r", a) for a, b in pairs],
    }[way]
    return rows, "r" if way in ("undirected", "turned") else None


WAYS = st.sampled_from(["undirected", "turned", "both ways", "twins"])


@given(st.integers(0, 99), WAYS, WAYS)
def test_a_kept_split_holds_out_no_pair_that_the_earlier_run_saw(seed, old_way, new_way):
    every = [(f"n{a}", f"n{b}") for a in range(20) for b in range(a)]
    pairs = random.Random(seed).sample(every, 120)
    earlier, facts = (
        dglkepa.load(rows, undirected=undirected, seed=seed + at).facts
        for at, (rows, undirected) in enumerate(
            [stored(pairs[:90], old_way), stored(pairs, new_way)]
        )
    )
    kept = keep_earlier_split(earlier, facts)

    def ends(graph, *splits):
        return {
            frozenset(row[::2]) for split in splits for row in named(graph, getattr(graph, split))
        }

    assert not ends(kept, "valid", "test") & (ends(earlier, "train") | ends(kept, "train"))
    assert not ends(kept, "test") & (ends(earlier, "valid") | ends(kept, "valid"))
    assert ends(kept, "test") >= ends(earlier, "test")
    assert named(kept, kept.known()) == named(facts, facts.known())


def test_a_given_split_stays_as_given_although_its_mirrors_are_in_train():
    train = np.concatenate([FACTS.train, FACTS.test[:, ::-1]])
    facts = replace(FACTS, train=train, undirected=(0, 1, 2))
    assert keep_earlier_split(facts, facts) is facts
