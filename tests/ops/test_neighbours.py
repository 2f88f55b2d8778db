import numpy as np
import pytest
import torch

from dglkepa.ops import neighbours


@pytest.mark.parametrize(("most_compared", "least_recall"), [(6000, 0.999), (1000, 0.9)])
def test_recall_against_brute_force(most_compared, least_recall, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_COMPARED", most_compared)
    torch.manual_seed(0)
    vectors = 2 * torch.randn(40, 12).repeat(150, 1) + torch.randn(6000, 12)
    found = np.full((6000, 10), -1)
    for rows, nearest in neighbours.nearest_rows(vectors, 10):
        found[rows] = nearest
    exact = torch.cdist(vectors, vectors).topk(11, largest=False).indices[:, 1:].numpy()
    assert (found >= 0).all() and (found != np.arange(6000)[:, None]).all()
    assert (exact[:, :, None] == found[:, None]).any(2).mean() >= least_recall
