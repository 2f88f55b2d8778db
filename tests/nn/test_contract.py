"""What every model must do, in every form that changes its fast path."""

import pytest
import torch
from safetensors.torch import load, save

from dglkepa._dgl import dgl
from dglkepa.nn import MODELS

ENTITIES, RELATIONS, DIM = 70, 3, 19
FORMS = {
    "as named": {},
    "l1": {"norm": "l1", "readout": False, "diagonal": True},
    "l2": {"norm": "l2", "readout": False, "diagonal": True, "bias": True},
    "full": {"norm": "l2", "readout": False, "reverse": True},
    "unit": {"unit_length": True, "readout": False, "diagonal": True, "own_context": False},
    "readout": {"norm": "l2", "readout": True, "diagonal": True, "bias": True, "tokens": 3},
    "deep": {"layers": 2, "readout": True, "tokens": 1, "heads": 1},
}


@pytest.fixture(params=[(name, form) for name in MODELS for form in FORMS], ids=" ".join)
def model(request):
    name, form = request.param
    torch.manual_seed(0)
    model = MODELS[name](ENTITIES, RELATIONS, DIM, **FORMS[form])
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return model


def on_flat_graph(model, heads, relation, tails):
    graph = dgl.graph((heads, tails), num_nodes=ENTITIES)
    graph.edata[dgl.ETYPE] = relation
    model.attach(graph)
    graph.apply_edges(model.edge_udf)
    return graph.edata["distance"]


def gradients(model, distances, weights):
    found = torch.autograd.grad(
        (distances * weights).sum(), list(model.parameters()), allow_unused=True
    )
    return [
        torch.zeros_like(p) if g is None else g
        for p, g in zip(model.parameters(), found, strict=True)
    ]


@pytest.mark.parametrize("heads", [False, True], ids=["tails", "heads"])
@pytest.mark.parametrize("own", [False, True], ids=["shared", "own"])
def test_fast_path_equals_the_edge_function(model, heads, own):
    anchors, relation = torch.randint(ENTITIES, (35,)), torch.randint(RELATIONS, (35,))
    choice = torch.randint(ENTITIES, (35, 5)) if own else None
    far = choice if own else torch.arange(ENTITIES).expand(35, -1)
    near, edge_relation = (x.repeat_interleave(far.shape[1]) for x in (anchors, relation))
    if heads and model.options.reverse:
        edges = near, edge_relation + RELATIONS, far.flatten()
    else:
        edges = (
            (far.flatten(), edge_relation, near) if heads else (near, edge_relation, far.flatten())
        )
    expected = on_flat_graph(model, *edges).view(far.shape)

    def fast():
        return model.distances(model.lookup(anchors), relation, dict(model.entities), heads, choice)

    with torch.no_grad():
        torch.testing.assert_close(fast(), expected, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(fast(), expected, rtol=1e-4, atol=1e-4)
    weights = torch.randn(far.shape) * (torch.rand(far.shape) < 0.7)
    torch.testing.assert_close(
        gradients(model, fast(), weights), gradients(model, expected, weights), rtol=1e-3, atol=2e-3
    )


def test_a_distance_does_not_depend_on_its_batch(model):
    triples = torch.randint(RELATIONS, (12, 3))
    alone = torch.cat([model.triple_distances(triple[None]) for triple in triples])
    torch.testing.assert_close(model.triple_distances(triples), alone, rtol=1e-5, atol=1e-5)


def test_a_heterograph_gives_what_the_flat_graph_gives(model):
    edges = ([0, 5, 9], [3, 3, 1])
    graph = dgl.heterograph(
        {
            ("place", "near", "place"): edges,
            ("person", "in", "place"): edges,
            ("person", "a/b.c", "person"): edges,
        },
        {"person": 30, "place": 40},
    )
    model.attach(graph)
    first = {"person": 0, "place": 30}
    for number, edge_type in enumerate(graph.canonical_etypes):
        graph.apply_edges(model.edge_udf, etype=edge_type)
        data = graph.edges[edge_type].data
        heads, tails = graph.edges(etype=edge_type)
        expected = on_flat_graph(
            model,
            heads + first[edge_type[0]],
            torch.full((3,), number),
            tails + first[edge_type[2]],
        )
        torch.testing.assert_close(data["distance"], expected)
        assert data["residual"].shape == data["edge_embedding"].shape == (3, DIM)


def test_saving_and_loading_changes_nothing(model):
    again = type(model)(ENTITIES, RELATIONS, **model.options.model_dump())
    again.load_state_dict(load(save(model.state_dict())))
    triples = torch.randint(RELATIONS, (12, 3))
    assert torch.equal(again.triple_distances(triples), model.triple_distances(triples))
