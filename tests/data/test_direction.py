"""Undirected relations, and splits that keep a fact with its mirror."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dglkepa
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts


def noise(count=600, entities=120):
    pairs = np.random.default_rng(0).permutation([*combinations(range(entities), 2)])[:count]
    return [(f"g{a}", f"g{b}") for a, b in pairs.tolist()]


BOTH_WAYS = [row for a, b in noise() for row in ((a, "r", b), (b, "r", a))]
TWINS = [row for a, b in noise() for row in ((a, "r", b), (b, "rev_r", a))]
MOSTLY = BOTH_WAYS[:900] + BOTH_WAYS[900::2]


def test_a_relation_stored_both_ways_is_one_fact_and_two_edges():
    data = dglkepa.load([*BOTH_WAYS, ("g0", "other", "g1")])
    facts = data.facts
    assert [facts.relations[each] for each in facts.undirected] == ["r"]
    assert len(facts.known()) == 601
    graph = data[0]
    assert graph.num_edges("r") == 1200
    heads, tails = graph.edges(etype="r")
    held_out = graph.edges["r"].data["test_mask"]
    assert held_out.equal(held_out[graph.edge_ids(tails, heads, etype="r")])
    assert read_facts(graph) is facts


def test_one_missing_mirror_or_one_pair_is_not_undirected():
    assert not read_facts(BOTH_WAYS[1:]).undirected
    assert len(read_facts(BOTH_WAYS[:2]).train) == 2


def test_naming_a_relation_gives_the_graph_that_is_stored_both_ways():
    named, stored = read_facts(BOTH_WAYS[1::2], ReadOptions(undirected="r")), read_facts(BOTH_WAYS)
    assert np.array_equal(named.known(), stored.known())
    with pytest.raises(dglkepa.InputError, match=r"no relation 'rr'.*'r'"):
        read_facts(BOTH_WAYS, ReadOptions(undirected="rr"))


@pytest.mark.parametrize("rows", [BOTH_WAYS, TWINS, MOSTLY], ids=["both ways", "twins", "mostly"])
@given(seed=st.integers(0, 99))
def test_no_pair_is_in_two_splits(rows, seed):
    facts = read_facts(rows, ReadOptions(seed=seed))
    splits = facts.train, facts.valid, facts.test
    train, valid, test = ({frozenset(pair) for pair in part[:, ::2].tolist()} for part in splits)
    assert len(train) + len(valid) + len(test) == 600
    assert len(facts.test) == pytest.approx(len(facts.known()) / 10, abs=1)
    assert len(np.unique(facts.train[:, ::2])) == len(facts.entities)


@pytest.mark.parametrize("rows", [BOTH_WAYS, TWINS], ids=["both ways", "twins"])
def test_noise_ranks_as_chance_does(rows):
    found = dglkepa.fit(rows, dim=32, epochs=20).evaluate()
    assert found.mirror_in_train == 0
    assert max(found.filtered["mrr"], found.with_circles["filtered"]["mrr"]) < 0.1  # chance: 0.05


def test_given_splits_stay_as_given_and_their_leaks_stand_beside_the_figure(tmp_path, write):
    train = [*TWINS[3:], ("g1", "rare", "g2")]
    test = [*TWINS[:3], TWINS[9]]
    for name, rows in ("train", train), ("valid", TWINS[:1]), ("test", test):
        write("".join("\t".join(row) + "\n" for row in rows), f"{name}.tsv")
    run = dglkepa.fit(tmp_path, dim=4, epochs=1)
    assert (len(run.facts.train), len(run.facts.test)) == (len(train), 4)
    found = run.evaluate().to_dict()
    assert (found["in_train"], found["mirror_in_train"]) == (1, 1)
    assert found["untested_relations"] == ["rare"]
    assert "1 of these triples are in train too" in str(run.evaluate())


def test_an_undirected_fact_is_known_and_answered_from_either_end():
    run = dglkepa.fit(dglkepa.load(BOTH_WAYS[::2], undirected=["r"]), dim=8, epochs=2)
    partners = {t for h, _, t in BOTH_WAYS if h == "g7"}
    tails = [answer.tail for answer in run.predict(head="g7", relation="r", k=999)]
    assert tails == [answer.head for answer in run.predict(tail="g7", relation="r", k=999)]
    assert set(tails) == set(run.facts.entities) - partners - {"g7"}
    one, other = run.score([BOTH_WAYS[0], BOTH_WAYS[1]])
    assert one.known and other.known and one.probability == pytest.approx(other.probability)
    pairs = [frozenset([each.head, each.tail]) for each in run.missing(200)]
    assert len(set(pairs)) == 200
    assert not set(pairs) & set(map(frozenset, noise()))
