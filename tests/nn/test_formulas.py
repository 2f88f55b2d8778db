"""Each formula against a case worked by hand. h = (1, 2), r = (0.5, -1) and t = (3, 1)."""

import math

import pytest
import torch

from dglkepa import InputError, dgl, nn


def worked(model, **weights):
    weights = {"entities__embedding": [[1, 2], [3, 1]], "relation": [[0.5, -1]]} | weights
    with torch.no_grad():
        for name, value in weights.items():
            model.get_parameter(name.replace("__", ".")).copy_(torch.tensor(value))
    graph = dgl.heterograph({("e", "r", "e"): ([0], [1])})
    model.attach(graph)
    graph.apply_edges(model.edge_udf)
    return {name: value[0].tolist() for name, value in graph.edata.items()}


def make(kind, **options):
    return kind(2, 1, 2, **{"readout": False} | options)


PROJECTIONS = {"entities__projection": [[1, 1], [0, 2]]}  # p·e is 3 for h and 2 for t
CASES = [
    (nn.TransE, {}, {}, [-1.5, 0]),
    (nn.TransEPA, {}, {"entities__tail_offset": [[9, 9], [1, -2]]}, [-2.5, 2]),
    (nn.TransH, {}, {"maps__0": [[2, 0]]}, [0.5, 0]),
    (nn.TransHPA, {}, {"maps__0": [[2, 0]], "maps__1": [[0, 3]]}, [-2.5, 1]),
    (nn.TransR, {}, {"maps__0": [[[1, 2], [0, -1]]]}, [0.5, -2]),
    (nn.TransR, {"diagonal": True}, {"maps__0": [[2, -1]]}, [-3.5, -2]),
    (nn.TransR, {"blocks": True}, {"maps__0": [[1, -1, 2, 3]]}, [0.5, -8]),
    (nn.TransRPA, {}, {"maps__0": [[[1, 2], [0, -1]]], "maps__1": [[[0, 1], [1, 0]]]}, [4.5, -6]),
    (nn.TransD, {}, PROJECTIONS | {"maps__0": [[1, -1]]}, [-0.5, -1]),
    (nn.TransDPA, {}, PROJECTIONS | {"maps__0": [[1, -1]], "maps__1": [[0, 1]]}, [1.5, -5]),
]


@pytest.mark.parametrize(("kind", "options", "weights", "residual"), CASES)
def test_transx(kind, options, weights, residual):
    found = worked(make(kind, **options), **weights)
    assert found["residual"] == pytest.approx(residual)
    assert found["edge_embedding"] == [0.5, -1]
    assert found["distance"] == pytest.approx(sum(map(abs, residual)))


def test_squared_norm_with_biases():
    found = worked(make(nn.TransE, norm="l2", bias=True), entities__bias=[[0.25], [-1]])
    assert found["distance"] == pytest.approx(2.25 + 0.25 - 1)


def test_unit_length_rescales_before_and_after_the_map():
    model = make(nn.TransR, diagonal=True, unit_length=True)
    found = worked(model, entities__embedding=[[6, 8], [0, 5]], maps__0=[[16, 9]])
    assert found["residual"] == pytest.approx([0.8 + 0.5, 0.6 - 1 - 1])


def test_context_projection():
    # The unit contexts are (1, 0) and (0, 1), so the MLP gives tanh of (atanh 0.3, atanh 0.4).
    a, b = math.atanh(0.3), math.atanh(0.4)
    found = worked(
        make(nn.TransEdgeCP),
        entities__context=[[2, 0], [0, 3]],
        mlp__weights=[[[a, 7], [0, 7]], [[7, 0], [7, b - 1]]],
        mlp__bias=[0, 1],
    )
    # w = (0.6, 0.8) and w·r = -0.5.
    assert found["edge_embedding"] == pytest.approx([0.8, -0.6])
    assert found["distance"] == pytest.approx(1.2**2 + 0.4**2)


def test_context_compression():
    identity, zero = [[1, 0], [0, 1]], [[0, 0], [0, 0]]
    found = worked(
        make(nn.TransEdgeCC),
        relation=[[0, -2]],
        entities__context=[[2, 0], [0, 3]],
        branches__0__weights=[identity, identity],  # tanh (1, -1), or (1, -1) / √2 at length 1
        branches__1__weights=[identity, zero],  # tanh (0, 1), or (0, 1)
        mlp__weights=[identity, identity],
    )
    expected = [math.tanh(0.5**0.5), math.tanh(1 - 0.5**0.5)]
    assert found["edge_embedding"] == pytest.approx(expected)
    assert found["residual"] == pytest.approx([expected[0] - 2, expected[1] + 1])


def test_the_papers_readout_by_hand():
    readout = nn.LinearReadout(2, heads=2, squared=False)
    with torch.no_grad():
        readout.weights[:] = torch.tensor([[1, 0], [0, -1], [3, -1], [0, 0]])
    assert readout(torch.tensor([[1.0, 2.0]])).item() == 1 + 2 + 1 + 0


def test_readout_by_hand():
    readout = nn.AttentionReadout(2, heads=2, tokens=2, squared=False)
    with torch.no_grad():
        readout.weights[0] = torch.eye(2)
        readout.weights[1] = 0
    # Tokens 1 and 2 have the scores (1, 2) and (2, 4). The second head passes the residual on.
    first = (1 + 2 * math.e) / (1 + math.e)
    second = (1 + 2 * math.e**2) / (1 + math.e**2)
    expected = ((1 + first + 2 + second) + 3) / 2
    assert readout(torch.tensor([[1.0, 2.0]])).item() == pytest.approx(expected)


def test_ties():
    ids, relation = torch.tensor([0, 1]), torch.tensor([0, 0])
    model = make(nn.TransHPA)
    worked(model, maps__0=[[1, 0]], maps__1=[[0, 1]])
    assert model.tie(model.lookup(ids), relation, model.lookup(ids)).item() == 2 * 2
    model = make(nn.TransEPA)
    worked(model, entities__tail_offset=[[1, -1], [0, 3]])
    assert model.tie(model.lookup(ids[:1]), relation[:1], model.lookup(ids[1:])).item() == 2 + 3


def test_a_triple_gets_the_mean_of_its_two_directions():
    model = make(nn.TransE, reverse=True)
    worked(model, relation=[[0.5, -1], [0, 0]])
    assert model.triple_distances(torch.tensor([[0, 0, 1]])).item() == (1.5 + 3) / 2


@pytest.mark.parametrize("name", [name for name in nn.MODELS if name.endswith("-pa")])
def test_the_readout_starts_at_the_plain_distance_and_learns(name):
    torch.manual_seed(0)
    model = nn.MODELS[name](20, 3, 30)
    assert model.readout.weights.numel() == 12 * 30**2
    triples = torch.randint(3, (40, 3))
    distances = model.triple_distances(triples)
    with model.without_readout():
        torch.testing.assert_close(distances, model.triple_distances(triples), rtol=1e-3, atol=0)
    distances.sum().backward()
    assert (model.readout.weights.grad.abs().sum((2, 3)) > 0).all()


def test_a_model_refuses_a_graph_of_another_size_and_an_unknown_option():
    with pytest.raises(InputError, match="2 entities"):
        make(nn.TransE).attach(dgl.graph(([0], [2])))
    with pytest.raises(InputError, match="'haeds'"):
        make(nn.TransE, haeds=2)
