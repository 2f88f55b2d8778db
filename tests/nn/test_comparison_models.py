"""The comparison models against their papers' formulas, written another way."""

import numpy as np
import pytest
import torch
from scipy.signal import correlate2d
from torch.distributions import Normal, kl_divergence

from dglkepa import InputError, nn


def one_edge(kind, dim=6, **options):
    torch.manual_seed(0)
    model = kind(2, 1, dim, **options).eval().requires_grad_(False)
    for weight in model.parameters():
        weight += 0.3 * torch.randn_like(weight)
    head, tail = model.entities["embedding"].numpy()
    distance = model.triple_distances(torch.tensor([[0, 0, 1]])).item()
    return model, head, model.relation[0].numpy(), tail, pytest.approx(distance, abs=1e-4)


def as_complex(vector):
    return vector[:3] + 1j * vector[3:]


def test_distmult():
    _, h, r, t, distance = one_edge(nn.DistMult)
    assert -h @ np.diag(r) @ t == distance


def test_complex():
    _, *vectors, distance = one_edge(nn.ComplEx)
    h, r, t = map(as_complex, vectors)
    assert -(h * r * t.conj()).sum().real == distance


@pytest.mark.parametrize("n", [5, 6])
def test_hole(n):
    _, h, r, t, distance = one_edge(nn.HolE, n)
    assert -sum(r[k] * h[i] * t[(i + k) % n] for k in range(n) for i in range(n)) == distance


@pytest.mark.parametrize(("norm", "power"), [(None, 1), ("l2", 2)])
def test_rotate(norm, power):
    _, h, angles, t, distance = one_edge(nn.RotatE, norm=norm)
    assert (abs(as_complex(h) * np.exp(1j * angles) - as_complex(t)) ** power).sum() == distance


def test_kg2e():
    model, h, r, t, distance = one_edge(nn.KG2E)
    ends, relation = (0.05 + 4.95 * x.sigmoid() for x in (model.entities["spread"], model.maps[0]))
    gap = Normal(torch.tensor(t - h), ends.sum(0).sqrt())
    assert kl_divergence(gap, Normal(torch.tensor(r), relation.sqrt())).sum().item() == distance


def test_conve():
    def standard(x):
        return (x - x.mean()) / np.sqrt(x.var() + 1e-5)

    model, h, r, t, distance = one_edge(nn.ConvE)
    weights = {name: weight.numpy() for name, weight in model.state_dict().items()}
    image = np.vstack([standard(h).reshape(2, 3), standard(r).reshape(2, 3)])
    filters = zip(weights["convolution.2.weight"], weights["convolution.2.bias"], strict=True)
    maps = [correlate2d(image, kernel[0], mode="same") + bias for kernel, bias in filters]
    hidden = standard(weights["projection.weight"] @ np.maximum(maps, 0).ravel())
    hidden = np.maximum(hidden * weights["after.1.weight"] + weights["after.1.bias"], 0)
    assert -(hidden @ t + weights["entities.tail_bias"][1, 0]) == distance


@pytest.mark.parametrize("kind", [nn.ComplEx, nn.RotatE])
def test_complex_vectors_need_an_even_dimension(kind):
    with pytest.raises(InputError, match="even dimension"):
        kind(2, 1, 5)


@pytest.mark.parametrize("kind", [nn.DistMult, nn.ComplEx, nn.HolE, nn.ConvE, nn.RotatE])
def test_ranking_does_not_go_edge_by_edge(kind, monkeypatch):
    model = kind(9, 2, 4, reverse=True)
    monkeypatch.delattr(nn.EdgeModel, "edge_by_edge")
    ids = torch.tensor([0, 1])
    assert model.distances(model.lookup(ids), ids, dict(model.entities), heads=True).shape == (2, 9)
