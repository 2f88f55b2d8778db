"""The decoder and the convolution, against one edge at a time."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import dglkepa
from dglkepa import InputError, dgl
from dglkepa.nn import MODELS, Decoder, EdgeModelConv
from tests.graphs import VILLAGE

STARS = ("film", "/film/film/starring./film/performance/actor", "person")
KNOWS, LIKES = ("person", "likes", "person"), ("person", "likes", "film")
COUNTS = {"film": 5, "person": 8}


@pytest.fixture
def graph():
    torch.manual_seed(0)
    dgl.seed(0)
    edges = {
        kind: torch.cartesian_prod(torch.arange(COUNTS[kind[0]]), torch.arange(COUNTS[kind[2]]))
        for kind in (STARS, KNOWS, LIKES)
    }
    chosen = {
        kind: tuple(pairs[torch.randperm(len(pairs))[:12]].T) for kind, pairs in edges.items()
    }
    return dgl.heterograph(chosen, COUNTS)


@pytest.fixture
def features(graph):
    return {name: torch.randn(count, 6, requires_grad=True) for name, count in COUNTS.items()}


def one_edge(decoder, relation, head, tail):
    head, tail = (decoder.fields(end[None]) for end in (head, tail))
    return {k: v[0] for k, v in decoder.model(head, torch.tensor([relation]), tail).items()}


@pytest.mark.parametrize("name", MODELS)
def test_every_model_decodes_a_heterograph_and_passes_gradients_back(name, graph, features):
    decoder = Decoder(name, graph, 6, dim=4).eval()
    found = decoder(graph, features)
    for relation, kind in enumerate(graph.canonical_etypes):
        pairs = zip(*graph.edges(etype=kind), strict=True)
        ends = [(features[kind[0]][h], features[kind[2]][t]) for h, t in pairs]
        expected = torch.stack([one_edge(decoder, relation, *two)["distance"] for two in ends])
        assert_close(found[kind], expected, rtol=1e-4, atol=1e-4)
    torch.cat(list(found.values())).square().sum().backward()
    assert all(rows.grad.abs().sum() > 0 for rows in features.values())
    assert all(weight.grad is not None for weight in decoder.parameters())
    assert not graph.nodes["film"].data


def test_pair_graphs_of_the_edge_sampler_score_as_the_whole_graph(graph, features):
    decoder = Decoder("transd-pa", graph, 6, reverse=True)
    whole = decoder(graph, features)
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler([2]),
        negative_sampler=dgl.dataloading.negative_sampler.Uniform(3),
    )
    ids = {kind: torch.arange(12) for kind in graph.canonical_etypes}
    seen = 0
    for _, true, false, _ in dgl.dataloading.DataLoader(graph, ids, sampler, batch_size=5):
        rows = {name: features[name][ids] for name, ids in true.ndata[dgl.NID].items()}
        for kind, distances in decoder(true, rows).items():
            assert_close(distances, whole[kind][true.edges[kind].data[dgl.EID]])
            assert len(decoder(false, rows)[kind]) == 3 * len(distances)
            seen += len(distances)
    assert seen == 36


def test_a_flat_graph_scores_as_its_heterograph(graph, features):
    decoder, flat = Decoder("transedge-cc", graph, 6), dgl.to_homogeneous(graph)
    rows = torch.cat([features[name] for name in graph.ntypes])
    expected = torch.cat(list(decoder(graph, features).values()))
    assert_close(decoder(flat, rows), expected)
    bare = dgl.graph(flat.edges(), num_nodes=13)
    assert_close(decoder(bare, rows, flat.edata[dgl.ETYPE]), expected)
    with pytest.raises(InputError, match="knows no relation"):
        decoder(bare, rows)


def test_features_of_the_wrong_shape_are_named(graph, features):
    decoder = Decoder("transe", graph, 6)
    with pytest.raises(InputError, match="'person' are missing"):
        decoder(graph, {"film": features["film"]})
    with pytest.raises(InputError, match=r"must be \(5, 6\)"):
        decoder(graph, features | {"film": torch.zeros(4, 6)})


def brute_force_mrr(graph, distance):
    reciprocals = []
    for kind in graph.canonical_etypes:
        edges = list(zip(*(end.tolist() for end in graph.edges(etype=kind)), strict=True))
        for h, t in np.array(edges)[graph.edges[kind].data["test_mask"].numpy()].tolist():
            tails = [(h, other) for other in range(graph.num_nodes(kind[2]))]
            heads = [(other, t) for other in range(graph.num_nodes(kind[0]))]
            for rivals in tails, heads:
                own = distance(kind, h, t)
                ahead = sum(distance(kind, *pair) < own for pair in rivals if pair not in edges)
                reciprocals.append(1 / (1 + int(ahead)))
    return np.mean(reciprocals)


@pytest.mark.parametrize("name", ["transedge-cp", "transd-pa", "complex"])
def test_outside_vectors_rank_as_brute_force(name, graph, features):
    with pytest.raises(InputError, match="no test triples"):
        dglkepa.evaluate(Decoder(name, graph, 6), graph, features)
    for kind in graph.canonical_etypes:
        graph.edges[kind].data["test_mask"] = torch.arange(12) < 3
    decoder = Decoder(name, graph, 6)

    def distance(kind, h, t):
        relation = graph.canonical_etypes.index(kind)
        return one_edge(decoder, relation, features[kind[0]][h], features[kind[2]][t])["distance"]

    found = dglkepa.evaluate(decoder, graph, features)
    assert found.filtered["mrr"] == pytest.approx(brute_force_mrr(graph, distance))
    assert decoder.training


def test_evaluate_never_makes_a_split_of_its_own():
    data = dglkepa.load(VILLAGE, seed=3)
    run = dglkepa.fit(data, dim=4, epochs=1, checks=1, circles=0)
    assert dglkepa.evaluate(run.model, data) == run.evaluate()
    with pytest.raises(InputError, match="no test triples"):
        dglkepa.evaluate(run.model, VILLAGE)


def test_a_flat_graphs_relation_ids_keep_their_meaning_past_ten_and_across_gaps():
    torch.manual_seed(0)
    flat = dgl.graph((torch.randint(9, (60,)), torch.randint(9, (60,))), num_nodes=9)
    flat.edata["etype"] = torch.arange(60) % 12 * 2
    flat.edata["test_mask"] = torch.arange(60) == 5
    decoder, rows = Decoder("distmult", flat, 4), torch.randn(9, 4)
    h, t = (end[5] for end in flat.edges())
    scores = rows @ (rows[h] * decoder.model.relation[10])
    found = dglkepa.evaluate(decoder, flat, rows)
    assert found.by_side["tail"]["raw"]["mr"] == (scores >= scores[t]).sum()
    assert list(found.by_relation) == ["10"]


@pytest.mark.parametrize("message", ["residual", "edge_embedding"])
@pytest.mark.parametrize("name", ["transedge-cp", "transh-pa", "rotate"])
def test_the_convolution_averages_its_models_messages(name, message, graph, features):
    layer = EdgeModelConv(name, graph, 6, 3, message)
    inbox = {(kind, node): [] for kind, count in COUNTS.items() for node in range(count)}
    for relation, kind in enumerate(graph.canonical_etypes):
        for h, t in zip(*(end.tolist() for end in graph.edges(etype=kind)), strict=True):
            outputs = one_edge(layer.decoder, relation, features[kind[0]][h], features[kind[2]][t])
            inbox[kind[2], t].append(outputs[message])
    found = layer(graph, features)
    for (kind, node), messages in inbox.items():
        expected = layer.own(features[kind][node])
        if messages:
            expected = expected + layer.neighbours(torch.stack(messages).mean(0))
        assert_close(found[kind][node], expected, rtol=1e-4, atol=1e-5)
    found["person"].square().sum().backward()
    assert layer.decoder.model.relation.grad.abs().sum() > 0


def test_the_convolution_on_a_block_gives_the_whole_graphs_rows(graph, features):
    layer, seeds = EdgeModelConv("transedge-cc", graph, 6, 3), {"person": torch.tensor([6, 1])}
    inputs, _, (block,) = dgl.dataloading.NeighborSampler([-1]).sample(graph, seeds)
    found = layer(block, {name: features[name][ids] for name, ids in inputs.items()})
    assert_close(found["person"], layer(graph, features)["person"][seeds["person"]])
    assert len(found["film"]) == 0
