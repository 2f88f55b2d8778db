from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dglkepa
from dglkepa import InputError, Run
from dglkepa.data.facts import Facts, no_triples
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.evaluation.thresholds import Thresholds, best_threshold
from dglkepa.sampling.mistakes import corrupt, mistakes
from dglkepa.training.presets import entrants
from dglkepa.training.validation import accuracy_on

NAMES = list("abcdefgh")


def as_set(triples):
    return set(map(tuple, triples.tolist()))


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=25))
def test_no_threshold_is_more_accurate_than_the_chosen_one(rows):
    distances, labels = map(np.array, zip(*rows, strict=True))
    best = max(((distances < cut) == labels).sum() for cut in range(-3, 5))
    assert ((distances < best_threshold(distances, labels)) == labels).sum() == best


def test_a_relation_without_both_labels_takes_the_common_threshold():
    distances, relations = np.array([1, 2, 3, 6, 8, 2.5]), np.array([0, 0, 1, 1, 1, 2])
    labels = np.array([True, False, True, False, False, True])
    found = Thresholds.fit(distances, relations, labels, 4)
    assert found.values.tolist() == [1.5, 4.5, 4.5, 4.5]
    assert found.own.tolist() == [True, True, False, False]


@pytest.fixture(scope="module")
def line(on_a_line):
    return on_a_line(
        NAMES,
        ["next", "skip"],
        train=[(0, 0, 1), (1, 0, 2), (2, 0, 3), (0, 1, 2)],
        valid=[(3, 0, 4), (3, 0, 5)],  # distances 0 and 1
        false_valid=[(0, 0, 4), (0, 0, 7)],  # 3 and 6
        test=[(4, 0, 5), (1, 0, 5), (1, 1, 4)],  # 0, 3 and 1
        false_test=[(7, 0, 0), (7, 1, 0)],  # 8 and 9
    )


def test_accuracy_by_distance_worked_by_hand(line):
    found = line.classify()
    assert (found.true, found.false, found.distance_accuracy) == (3, 2, 4 / 5)
    assert found.relations["next"].distance_accuracy == pytest.approx(2 / 3)
    assert [(r.distance_threshold, r.fallback) for r in found.relations.values()] == [
        (2, False),
        (2, True),
    ]
    assert accuracy_on(line.facts)(line.model) == 1


def test_labelled_files_replace_the_runs_sets_and_unknown_names_are_shown(line, cli, tmp_path):
    line.save(tmp_path / "run")
    valid, test = tmp_path / "valid.csv", tmp_path / "test.csv"
    valid.write_text("head,relation,tail,label\na,next,f,1\na,next,h,-1\n")
    test.write_text("b,next,f,1\nh,next,a,-1\nh,next,a,-1\nb,next,zed,1\n")
    arguments = "classify", tmp_path / "run", "--valid", valid, "--test", test
    found = cli(*arguments, "--json").json
    assert found["relations"]["next"]["distance_threshold"] == 5
    assert [found[key] for key in ("distance_accuracy", "true", "false", "skipped")] == [1, 1, 1, 1]
    text = cli(*arguments).out
    assert "line 4: unknown tail 'zed'" in text
    assert "Duplicate rows dropped from test: 1" in text


def test_accuracy_is_that_of_the_stated_thresholds_on_the_scores(village):
    facts = village.facts
    false = corrupt(facts.test, facts.known(), facts, np.random.default_rng(5))
    rows = sorted(
        (facts.entities[h], facts.relations[r], facts.entities[t], label)
        for label, triples in ((1, facts.test), (-1, false))
        for h, r, t in as_set(triples)
    )
    found, right = village.classify(test=rows), []
    unaware = replace(
        village.state,
        facts=replace(facts, valid=facts.test[:0], test=facts.test[:0]),
        final_model=None,
    )
    for row, scored in zip(rows, Run(unaware).score(rows), strict=True):
        threshold = 1 / (1 + np.exp(-found.relations[scored.relation].threshold))
        right.append((scored.probability > threshold) == (row[3] == 1))
    assert found.accuracy == pytest.approx(np.mean(right))
    assert found.accuracy > 0.93


def test_the_test_set_changes_no_threshold(village):
    blind = Run(replace(village.state, facts=replace(village.facts, test=no_triples())))
    rows = [("finger", "part_of", "body", 1), ("body", "part_of", "finger", -1)]
    assert blind.classify(test=rows).relations == village.classify(test=rows).relations


def test_generated_false_triples_follow_the_seed(village):
    assert village.classify(seed=1) == village.classify(seed=1) != village.classify(seed=2)


@given(st.integers(0, 1000))
def test_false_triples_are_no_facts_and_swap_one_end_for_one_seen_there(village, seed):
    facts, random = village.facts, np.random.default_rng(seed)
    true = facts.valid[facts.valid[:, 1] == facts.relations.id("works_as")]
    false = corrupt(true, facts.known(), facts, random)
    seen = facts.train[facts.train[:, 1] == true[0, 1]]
    assert len(false) == len(true)
    for head, _, tail in false:
        new_head = head in seen[:, 0] and tail in true[:, 2]
        assert new_head or (head in true[:, 0] and tail in seen[:, 2])
    made = np.concatenate([false, mistakes(facts.valid, facts.known(), facts, random)])
    assert not as_set(made) & as_set(facts.known())


def test_a_refitted_run_is_measured_on_the_weights_before(village):
    other = dglkepa.fit(village.facts, recipe=village.recipe, epochs=1).model
    refitted = Run(replace(village.state, final_model=other))
    assert refitted.classify() == village.classify()
    rows = [("finger", "part_of", "body")]
    assert refitted.score(rows)[0].distance != village.score(rows)[0].distance


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"test": [("x", "next", "y")]}, "none of these"),
        ({"valid": [("a", "next", "h", -1), ("b", "next", "h", -1)]}, "no true valid"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(line, arguments, message):
    with pytest.raises(InputError, match=message):
        line.classify(**arguments)


@pytest.mark.parametrize(
    ("entities", "false", "races"), [(3000, 100, True), (300, 100, False), (3000, 3, False)]
)
def test_a_classifier_joins_the_race_on_sparse_labelled_data(entities, false, races):
    triples = np.random.default_rng(0).integers([entities, 2, entities], size=(5200, 3))
    names = Vocabulary(map(str, range(entities)), "entity"), Vocabulary("rs", "relation")
    facts = Facts(*names, triples[200:], triples[:100], false_valid=triples[100 : 100 + false])
    leader, *others = [(each.select_by, each.model) for each in entrants("fast", facts, {})]
    assert leader == ("mrr", "transr-pa")
    assert (("accuracy", "transe") in others) == races
    assert {each.model for each in entrants("fast", facts, {"model": "transh"})} == {"transh"}
