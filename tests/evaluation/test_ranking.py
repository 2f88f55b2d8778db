import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from dglkepa.data.facts import Schema
from dglkepa.evaluation import ranking
from dglkepa.evaluation.link_prediction import evaluate, known_answers
from dglkepa.evaluation.metrics import metrics
from dglkepa.nn import MODELS, EdgeModel, TransE
from tests.graphs import numbered, random_facts


def joins(facts, head, relation, tail):
    if facts.schema is None:
        return True
    types = [name for name, count in facts.schema.node_counts.items() for _ in range(count)]
    return (types[head], f"r{relation}", types[tail]) in facts.schema.edge_types


@torch.no_grad()
def brute_force(model, facts):
    known = set(map(tuple, facts.known().tolist()))
    ranks = np.empty((2, 2, len(facts.test)))
    for i, (h, r, t) in enumerate(facts.test.tolist()):
        for side in 0, 1:
            rivals = [(e, r, t) if side else (h, r, e) for e in range(len(facts.entities))]
            rivals = [x for x in rivals if joins(facts, *x)]
            heads, relation, tails = torch.tensor(rivals).T
            if side and model.options.reverse:
                heads, relation, tails = tails, relation + model.num_relations, heads
            distances = model(model.lookup(heads), relation, model.lookup(tails))["distance"]
            for filtered in 0, 1:
                kept = [x for x in rivals if not filtered or x not in known or x == (h, r, t)]
                values = [distances[rivals.index(x)].item() for x in kept]
                ranks[filtered, side, i] = rankdata(values)[kept.index((h, r, t))]
    return ranks


def ranks_of(model, facts):
    return ranking.rank(model, facts, facts.test, known_answers(facts, "test"))[:2]


@given(st.integers(0, 1000), st.booleans())
def test_ranks_equal_brute_force_with_many_ties(seed, reverse):
    torch.manual_seed(seed)
    facts = random_facts(seed, entities=12, count=90)
    model = TransE(12, 3, 2, reverse=reverse, start_length=2)
    for weight in model.parameters():
        weight.data.round_()
    np.testing.assert_array_equal(ranks_of(model, facts), brute_force(model, facts))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_ranks_as_brute_force_in_small_blocks(name, monkeypatch):
    monkeypatch.setattr(ranking, "BLOCK_BYTES", 4 * 30 * 3)
    monkeypatch.setattr(ranking, "_FLOATS_OF_CANDIDATES", 256 * 7)
    torch.manual_seed(0)
    facts, model = random_facts(1), MODELS[name](30, 3, 8).eval()
    np.testing.assert_array_equal(ranks_of(model, facts), brute_force(model, facts))


def test_a_model_with_only_an_edge_function_ranks():
    class Product(EdgeModel):
        def edge_udf(self, edges):
            relation = self.relation[self.relation_ids(edges)]
            return {"distance": (edges.src["embedding"] * relation * edges.dst["embedding"]).sum(1)}

    torch.manual_seed(0)
    facts, model = random_facts(2), Product(30, 3, 8)
    np.testing.assert_array_equal(ranks_of(model, facts), brute_force(model, facts))


def test_only_entities_of_the_right_node_type_compete():
    pairs = [("a", "r0", "b"), ("b", "r0", "a"), ("b", "r0", "c"), ("b", "r1", "b")]
    schema = Schema({"a": 4, "b": 6, "c": 3}, pairs, [0, 0, 0, 1])
    test = [(0, 0, 7), (4, 1, 9), (5, 0, 11), (5, 0, 2)]
    facts = numbered(13, 2, [(0, 0, 5), (4, 1, 6), (5, 0, 12)], test=test, schema=schema)
    model = TransE(13, 2, 4)
    np.testing.assert_array_equal(ranks_of(model, facts), brute_force(model, facts))


@pytest.mark.parametrize("value", [0.0, 0.37, float("nan")])
@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_a_constant_model_scores_as_chance_does(value, norm):
    facts, model = random_facts(3, entities=101, count=400), TransE(101, 3, 40, norm=norm)
    for weight in model.parameters():
        weight.data.fill_(value)
    result = evaluate(model, facts)
    assert result.raw["mr"] == 51
    assert result.filtered["hits@10"] == 0
    assert result.ties["best"]["mrr"] == 1
    assert result.ties["worst"]["mr"] == pytest.approx(2 * result.filtered["mr"] - 1)
    assert "1.000 at their best" in str(result)


def test_nan_never_wins():
    facts, model = numbered(4, 1, [(2, 0, 3)], test=[(0, 0, 1)]), TransE(4, 1, 2)
    model.entities["embedding"].data[1] = torch.nan
    assert ranks_of(model, facts)[0, 0, 0] == 4


def test_metrics_by_hand():
    found = metrics(np.array([1, 2, 4, 20]))
    assert found == pytest.approx(
        {"mrr": 0.45, "mr": 6.75, "hits@1": 0.25, "hits@3": 0.5, "hits@10": 0.75}
    )


def test_every_triple_is_ranked_and_the_groups_add_up():
    facts = numbered(6, 2, [(0, 0, 1), (1, 1, 2)], test=[(1, 0, 0), (5, 1, 2), (2, 1, 0)])
    result = evaluate(TransE(6, 2, 4), facts)
    assert (result.ranked, result.unseen) == (3, 1)
    assert result.by_structure["one_relation_circle"]["ranked"] == 1
    for groups in result.by_side, result.by_relation, result.by_structure:
        ranked, mrr = zip(
            *((g["ranked"], g["filtered"]["mrr"]) for g in groups.values()), strict=True
        )
        assert np.average(mrr, weights=ranked) == pytest.approx(result.filtered["mrr"])
