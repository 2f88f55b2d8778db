"""`dglkepa.evaluate` on data that is numbered otherwise than the model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import InputError, nn
from dglkepa.data.facts import SPLITS, Facts, Schema
from dglkepa.data.graph import to_heterograph
from dglkepa.data.vocabulary import Vocabulary
from tests.graphs import numbered, random_facts

FACTS = replace(random_facts(0), undirected=(1,))


@pytest.fixture(scope="module")
def run():
    return dglkepa.fit(FACTS, "transr-pa", dim=4, epochs=3, checks=1, refit=True)


def reordered(facts, seed):
    random = np.random.default_rng(seed)
    entities, relations = (random.permutation(len(v)) for v in (facts.entities, facts.relations))
    splits = [getattr(facts, split).T for split in SPLITS]
    return Facts(
        Vocabulary([facts.entities[old] for old in np.argsort(entities)], "entity"),
        Vocabulary([facts.relations[old] for old in np.argsort(relations)], "relation"),
        *(np.column_stack([entities[h], relations[r], entities[t]]) for h, r, t in splits),
        undirected=tuple(relations[list(facts.undirected)].tolist()),
    )


@pytest.mark.parametrize("seed", range(3))
def test_names_in_another_order_give_the_same_ranks(run, seed, tmp_path):
    other, expected = reordered(FACTS, seed), run.evaluate()
    run.save(tmp_path)
    for model in run, run.measured_model, dglkepa.Run.load(tmp_path).measured_model:
        found = dglkepa.evaluate(model, other)
        np.testing.assert_allclose(found.each, expected.each)
        assert found.by_relation["r1"]["filtered"] == expected.by_relation["r1"]["filtered"]
    assert dglkepa.evaluate(run, FACTS) == expected


def test_a_model_for_a_loaded_graph_has_its_names():
    graph = to_heterograph(FACTS)
    model = nn.TransE.for_graph(graph, 4)
    model.attach(graph)
    expected = dglkepa.evaluate(model, graph).each
    np.testing.assert_allclose(dglkepa.evaluate(model, reordered(FACTS, 0)).each, expected)


def test_a_part_of_the_graph_is_ranked_among_its_own_entities(run):
    names = Vocabulary(["e7", "e2", "e9"], "entity")
    part = replace(numbered(3, 1, [(2, 0, 2)], test=[(0, 0, 1)]), entities=names)
    tails = run.measured_model.triple_distances(torch.tensor([[7, 0, t] for t in (2, 7, 9)]))
    assert dglkepa.evaluate(run, part).by_side["tail"]["raw"]["mr"] == (tails <= tails[0]).sum()


def test_what_cannot_be_matched_is_refused(run):
    strangers = Vocabulary(["x", *FACTS.entities.names[1:]], "entity")
    with pytest.raises(InputError, match="1 of the data's 30 entities, such as 'x'"):
        dglkepa.evaluate(run.model, replace(FACTS, entities=strangers))
    with pytest.raises(InputError, match="no relation 'y'"):
        dglkepa.evaluate(run, replace(FACTS, relations=Vocabulary(["r0", "y", "r2"], "relation")))
    with pytest.raises(InputError, match="not a str"):
        dglkepa.evaluate("runs/first", FACTS)


def test_held_out_triples_that_the_run_trained_on_are_counted(run):
    test = np.concatenate([FACTS.train[:7], FACTS.test])
    other = reordered(replace(FACTS, train=FACTS.train[7:], test=test), 0)
    assert dglkepa.evaluate(run, other).in_train == 7


def test_a_relation_of_several_edge_types_is_ranked_with_each_ones_vector():
    edge_types = [("a", "r0", "a"), ("a", "r0", "b"), ("b", "r0", "a")]
    schema = Schema({"a": 4, "b": 4}, edge_types, [0, 0, 0])
    train, test = [(0, 0, 1), (2, 0, 5)], [(3, 0, 1), (6, 0, 2)]
    facts = numbered(8, 1, train, test=test, schema=schema, undirected=(0,))
    graph = to_heterograph(facts)
    model = nn.TransE.for_graph(graph, 4)
    model.attach(graph)
    found = dglkepa.evaluate(model, facts)
    assert list(found.by_relation) == ["a:r0:a", "a:r0:b"]

    def rank(answer, *others):
        distances = model.triple_distances(torch.tensor([answer, *others]))
        return int((distances <= distances[0]).sum())

    tail, head = rank((2, 1, 6), (2, 1, 4), (2, 1, 7)), rank(*[(h, 1, 6) for h in (2, 0, 1, 3)])
    assert found.by_relation["a:r0:b"]["filtered"]["mr"] == (tail + head) / 2
