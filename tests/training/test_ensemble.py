import pytest
import torch

import dglkepa
from dglkepa.training.ensemble import member
from tests.graphs import VILLAGE


@pytest.mark.parametrize("form", ["diagonal", "blocks"])
def test_the_distance_is_the_mean_of_the_members(form):
    torch.manual_seed(0)
    model = dglkepa.nn.TransRPA(9, 2, dim=12, norm="l2", readout=False, **{form: True})
    for weights in model.maps:
        weights.data.normal_()
    ends, relation = [model.lookup(ids) for ids in torch.arange(8).split(4)], torch.arange(4) % 2
    parts = (member(model, ends, number, 3) for number in range(3))
    each = [part(head, relation, tail)["distance"] for part, (head, tail) in parts]
    assert not torch.allclose(each[0], each[1])
    assert torch.allclose(sum(each) / 3, model(ends[0], relation, ends[1])["distance"], atol=1e-4)


def test_best_trains_an_ensemble():
    run = dglkepa.fit(VILLAGE, recipe="best", preset="lexical", epochs=60, circles=0)
    assert run.recipe.members == 3 and run.evaluate().filtered["mrr"] > 0.5
