import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dglkepa import InputError, dgl
from dglkepa.data.triples import Queries
from dglkepa.sampling import TruncatedNegativeSampler, neighbour_graph, truncated
from dglkepa.sampling.batches import Batches, head_chances
from dglkepa.sampling.negatives import LinkedNegatives, SeenNegatives, SharedNegatives
from tests.graphs import numbered, random_facts


def test_bern_replaces_the_head_of_a_one_to_many_relation():
    triples = np.array([(0, 0, 1), (0, 0, 2), (0, 0, 3), (1, 1, 2)])
    assert head_chances(triples, 2, bern=True).tolist() == [0.75, 0.5]
    batches = Batches(triples[:3], np.array([0.75, 0.5]), 1, seed=0)
    asked = np.concatenate([batches[step].relation for step in range(1000)])
    assert np.mean(asked == 2) == pytest.approx(0.75, abs=0.03)


@given(st.integers(1, 200), st.integers(1, 9))
def test_two_epochs_ask_for_both_ends_of_every_triple(batches_per_epoch, run_length):
    train = random_facts(0).train
    batches = Batches(train, np.full(3, 0.5), batches_per_epoch, 1, run_length)
    asked = [
        row for step in range(2 * batches.per_epoch) for row in zip(*batches[step], strict=True)
    ]
    assert sorted(asked) == sorted(zip(*Queries.both_ways(train, 3), strict=True))


def test_seen_negatives_come_from_that_position_of_the_relation():
    facts = numbered(9, 2, [(0, 0, 1), (2, 0, 3), (4, 1, 5)])
    queries = Queries.both_ways(facts.train[:1], 2)
    drawn = SeenNegatives(facts, 50).draw(queries, np.random.default_rng(0))
    assert [set(row) for row in drawn.ids[drawn.choice].tolist()] == [{1, 3}, {0, 2}]


@pytest.mark.parametrize("whole", [False, True])
def test_shared_negatives_say_how_likely_an_entity_was(whole):
    star = [(0, 0, tail) for tail in range(1, 50)]
    facts = numbered(100, 2, [*star, *((head, 1, 60 + head % 7 // 3) for head in range(40))])
    sampler = SharedNegatives(facts, 12, frequent_share=0.2, related_share=0.4 * whole, whole=whole)
    queries, random = Queries.of(facts.train[-3:], np.zeros(3, bool), 2), np.random.default_rng(0)
    counts, said = np.zeros((2, 100))
    for _ in range(3000):
        ids, _, log_excess = sampler.draw(queries, random)
        counts[ids] += 1
        said[ids] = log_excess
    np.testing.assert_allclose(np.log(counts / (3000 if whole else counts.mean())), said, atol=0.25)
    assert (counts[60:63].min() > 1500) == whole


def test_linked_negatives_are_the_anchors_neighbours():
    facts = numbered(9, 2, [(0, 0, 1), (2, 1, 0), (0, 1, 3), (4, 1, 1)])
    queries = Queries.both_ways(facts.train[:1], 2)
    drawn = LinkedNegatives(facts.index(facts.train), 50).draw_ids(
        queries, np.random.default_rng(0)
    )
    assert [set(row) for row in drawn.tolist()] == [{1, 2, 3}, {0, 4}]


def neighbours(graph, node):
    return set(graph.formats(["csc", "coo"]).predecessors(node).tolist())


@given(st.integers(0, 100), st.integers(12, 90))
def test_the_neighbour_graph_equals_brute_force_within_groups(seed, count):
    torch.manual_seed(seed)
    vectors, groups = torch.randn(2 * count, 5), np.arange(2 * count) % 2
    graph = neighbour_graph(vectors, 0.25, groups)
    distances = np.where(groups[:, None] == groups, cdist(vectors, vectors), np.inf)
    for node in 0, count, 2 * count - 1:
        nearest = np.argsort(distances[node])[1 : 1 + max(10, -(-count // 4))]
        assert neighbours(graph, node) == set(nearest)


def test_the_neighbour_graph_is_linear_past_its_limit(monkeypatch):
    monkeypatch.setattr(truncated, "MOST_NEIGHBOURS", 20)
    assert neighbour_graph(torch.randn(1000, 3)).num_edges() == 20 * 1000


def test_each_draw_comes_from_its_own_entitys_neighbours():
    graph = neighbour_graph(torch.randn(200, 4), groups=np.arange(200) // 199)
    entities = torch.tensor([7, 199, 3, 7, 150])
    for entity, row in zip(entities, truncated.draw_neighbours(graph, entities, 30), strict=True):
        assert set(row.tolist()) <= neighbours(graph, entity.item())


def test_the_sampler_works_in_a_dgl_data_loader():
    graph = dgl.heterograph(
        {("user", "likes", "film"): ([0, 1], [0, 59]), ("user", "knows", "user"): ([0], [1])}
    )
    vectors = {"film": torch.arange(60.0)[:, None], "user": torch.randn(2, 1)}
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler([0]), negative_sampler=TruncatedNegativeSampler(vectors, 8)
    )
    loader = dgl.dataloading.DataLoader(graph, {"likes": torch.arange(2)}, sampler, batch_size=2)
    ((_, _, negative, _),) = loader
    users, films = negative.edges(etype="likes")
    users, films = negative.ndata[dgl.NID]["user"][users], negative.ndata[dgl.NID]["film"][films]
    assert users.tolist() == [0] * 8 + [1] * 8
    assert set(films[:8].tolist()) <= set(range(1, 11))
    assert set(films[8:].tolist()) <= set(range(49, 59))
    with pytest.raises(InputError, match="film"):
        TruncatedNegativeSampler(vectors["film"], 8)(graph, {"likes": torch.arange(2)})
