"""What every model must do. `check_model` runs all of it on a class."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.testing import assert_close

from dglkepa._dgl import dgl
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import model_class

_ENTITIES, _RELATIONS, _EDGES = 70, 3, 35


def check_model(
    model: str | type[EdgeModel], dim: int = 18, device: str | torch.device = "cpu", **options: Any
) -> None:
    """Run the contract suite on a model with these options, at random weights.

    It raises an `AssertionError` that names the broken promise, so it can be a test's whole
    body.

    Args:
        model: A name or a class.
        dim: The width of the vectors.
        device: The fast path there is held to the edge function on the CPU.
        **options: The fields of `ModelOptions`.

    Examples:
        ```python
        check_model(MyModel, reverse=True)
        ```
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        built = model_class(model)(_ENTITIES, _RELATIONS, dim, **options).eval()
        with torch.no_grad():
            for weight in built.parameters():
                weight.add_(torch.randn_like(weight), alpha=0.2)
        promises = _PROMISES | {_FAST_PATH: partial(_fast_path, device=device)}
        for promise, check in promises.items():
            try:
                check(built)
            except AssertionError as error:
                raise AssertionError(
                    f"{type(built).__name__} breaks the contract: {promise}.\n{error}"
                ) from error


def _triples() -> Tensor:
    return torch.stack([torch.randint(n, (_EDGES,)) for n in (_ENTITIES, _RELATIONS, _ENTITIES)], 1)


def _on_flat_graph(model: EdgeModel, heads: Tensor, relation: Tensor, tails: Tensor) -> Tensor:
    graph = dgl.graph((heads, tails), num_nodes=_ENTITIES)
    graph.edata[dgl.ETYPE] = relation
    model.attach(graph)
    graph.apply_edges(model.edge_udf)
    return graph.edata["distance"]


def _gradients(model: EdgeModel, distances: Tensor, weights: Tensor) -> list[Tensor]:
    learnt = [weight for weight in model.parameters() if weight.requires_grad]
    found = torch.autograd.grad((distances * weights).sum(), learnt, materialize_grads=True)
    return [gradient.cpu() for gradient in found]


def _outputs(model: EdgeModel) -> None:
    heads, relation, tails = _triples().T
    outputs = model(model.lookup(heads), relation, model.lookup(tails))
    if "distance" not in outputs or outputs["distance"].shape != (_EDGES,):
        raise AssertionError(f"For {_EDGES} edges, its shape must be ({_EDGES},).")
    if not outputs["distance"].requires_grad:
        raise AssertionError("It has no gradient.")
    found = [outputs["distance"], *_gradients(model, outputs["distance"], torch.ones(_EDGES))]
    if not all(values.isfinite().all() for values in found):
        raise AssertionError("It, or its gradient, is not finite.")


def _batch(model: EdgeModel) -> None:
    triples = _triples()[:12]
    alone = torch.cat([model.triple_distances(triple[None]) for triple in triples])
    assert_close(model.triple_distances(triples), alone, rtol=1e-4, atol=1e-4)


def _fast_path(model: EdgeModel, device: str | torch.device) -> None:
    placed = deepcopy(model).to(device)
    for heads, own in product((False, True), repeat=2):
        anchors, relation, _ = _triples().T
        choice = torch.randint(_ENTITIES, (_EDGES, 5)) if own else None
        far = torch.arange(_ENTITIES).expand(_EDGES, -1) if choice is None else choice
        near, each = (ids.repeat_interleave(far.shape[1]) for ids in (anchors, relation))
        edges = near, each + heads * _RELATIONS, far.flatten()
        if heads and not model.options.reverse:
            edges = far.flatten(), each, near
        expected = _on_flat_graph(model, *edges).view(far.shape)

        # Ranking, without gradients, may take another path than training.
        for training in False, True:
            with torch.set_grad_enabled(training):
                everyone = placed.lookup(torch.arange(_ENTITIES))
                query = placed.lookup(anchors), relation.to(device), everyone, heads
                fast = placed.distances(*query, None if choice is None else choice.to(device)).cpu()
            assert_close(fast, expected, rtol=1e-4, atol=1e-4)
        weights = torch.randn(far.shape) * (torch.rand(far.shape) < 0.7)
        found, wanted = _gradients(placed, fast, weights), _gradients(model, expected, weights)
        assert_close(found, wanted, rtol=1e-3, atol=2e-3)


def _heterograph(model: EdgeModel) -> None:
    edges, first = ([0, 5, 9], [3, 3, 1]), {"person": 0, "place": 30}
    types = ("place", "near", "place"), ("person", "in", "place"), ("person", "a/b.c", "person")
    graph = dgl.heterograph(dict.fromkeys(types, edges), {"person": 30, "place": _ENTITIES - 30})
    model.attach(graph)
    for number, edge_type in enumerate(graph.canonical_etypes):
        graph.apply_edges(model.edge_udf, etype=edge_type)
        heads, tails = graph.edges(etype=edge_type)
        flat = heads + first[edge_type[0]], torch.full((3,), number), tails + first[edge_type[2]]
        assert_close(graph.edges[edge_type].data["distance"], _on_flat_graph(model, *flat))


def _saving(model: EdgeModel) -> None:
    again = type(model)(_ENTITIES, _RELATIONS, **model.options.model_dump()).eval()
    again.load_state_dict(load(save(model.state_dict())))
    triples = _triples()
    assert_close(again.triple_distances(triples), model.triple_distances(triples), rtol=0, atol=0)


_FAST_PATH = "the fast path equals the edge function, in values and gradients"
_PROMISES: dict[str, Callable[[EdgeModel], None]] = {
    "the edge function gives each edge a `distance` with a gradient": _outputs,
    "a triple's distance does not depend on its batch": _batch,
    "a heterograph gives what a flat graph gives": _heterograph,
    "saving and loading changes nothing": _saving,
}
