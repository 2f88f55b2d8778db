"""The contract suite, on every model in every form that changes its fast path, and on bad ones."""

import pytest
import torch

from dglkepa import nn
from dglkepa.nn import MODELS, check_model
from dglkepa.nn.translational import Translational

pytestmark = pytest.mark.usefixtures("two_threads")

TRANSLATIONAL_FORMS = {
    "as named": {},
    "l1": {"norm": "l1", "readout": False, "diagonal": True},
    "l2": {"norm": "l2", "readout": False, "diagonal": True, "bias": True},
    "full": {"norm": "l2", "readout": False, "reverse": True},
    "unit": {"unit_length": True, "readout": False, "diagonal": True, "own_context": False},
    "readout": {"norm": "l2", "readout": True, "diagonal": True, "bias": True, "tokens": 3},
    "paper": {"readout": True, "readout_form": "paper", "unit_length": True, "heads": 3},
    "deep": {"layers": 2, "readout": True, "tokens": 1, "heads": 1},
}
OTHER_FORMS = {"as named": {}, "wide": {"dim": 40, "norm": "l2", "reverse": True}}


def forms():
    for name, kind in MODELS.items():
        translational = issubclass(kind, Translational)
        for form, options in (TRANSLATIONAL_FORMS if translational else OTHER_FORMS).items():
            odd = {"dim": 19} if translational else {}
            yield pytest.param(name, odd | options, id=f"{name} {form}")


@pytest.mark.parametrize(("name", "options"), list(forms()))
def test_every_model_keeps_the_contract(name, options):
    check_model(name, **options)
    model = MODELS[name](2, 1, **options)
    outputs = model(
        model.lookup(torch.tensor([0])), torch.tensor([0]), model.lookup(torch.tensor([1]))
    )
    assert outputs.keys() == {"residual", "edge_embedding", "distance"}


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_blocks_keep_the_contract(norm):
    check_model("transr-pa", dim=34, blocks=True, turn=0.5, norm=norm, readout=False, bias=True)


class Plain(nn.EdgeModel):
    def distance(self, edges):
        return (
            edges.src["embedding"] + self.relation_vectors(edges) - edges.dst["embedding"]
        ).norm(dim=1)

    def edge_udf(self, edges):
        return {"distance": self.distance(edges)}


class Column(Plain):
    def distance(self, edges):
        return super().distance(edges).unsqueeze(1)


class Centred(Plain):
    def distance(self, edges):
        return super().distance(edges) - 0.1 * super().distance(edges).mean()


class WrongValues(Plain):
    def fast_distances(self, *arguments):
        return self.edge_by_edge(*arguments) + 0.01


class WrongGradients(Plain):
    def fast_distances(self, *arguments):
        distances = self.edge_by_edge(*arguments)
        return 2 * distances - distances.detach()


class Unsaved(Plain):
    def build(self):
        self.scale = torch.rand(())

    def distance(self, edges):
        return self.scale * super().distance(edges)


@pytest.mark.parametrize(
    ("kind", "promise"),
    [
        (Column, "gives each edge a `distance`"),
        (Centred, "does not depend on its batch"),
        (WrongValues, "fast path"),
        (WrongGradients, "fast path"),
        (Unsaved, "saving and loading"),
    ],
)
def test_the_suite_names_the_broken_promise(kind, promise):
    with pytest.raises(AssertionError, match=promise):
        check_model(kind)


class OwnEdgeFunction(nn.TransE):
    def edge_udf(self, edges):
        return {"distance": super().edge_udf(edges)["distance"].sqrt()}


class OwnMapOnTransE(nn.TransE):
    def map(self, entity, vector, relation, position):
        return vector * self.relation[relation]


class OwnMapOnTransR(nn.TransR):
    def map(self, entity, vector, relation, position):
        return super().map(entity, vector, relation, position).tanh()


@pytest.mark.parametrize("kind", [Plain, OwnEdgeFunction, OwnMapOnTransE, OwnMapOnTransR])
def test_a_subclass_never_inherits_a_shortcut_that_is_wrong_for_it(kind):
    check_model(kind, diagonal=True)
    assert kind.has_fast_path() == kind.__name__.startswith("OwnMap")


@pytest.mark.parametrize(
    ("parent", "piece"),
    [
        (nn.TransE, "rescaled"),
        (nn.TransR, "place"),
        (nn.TransEdgeCP, "edge_embedding"),
        (nn.TransEdgeCC, "translation"),
        (nn.DistMult, "query"),
        (nn.ComplEx, "answer"),
        (nn.RotatE, "relation_vectors"),
    ],
)
def test_a_changed_piece_loses_the_fast_path_from_a_mixin_too(parent, piece):
    def shifted(self, *arguments):
        return getattr(parent, piece)(self, *arguments) + 0.5

    mixin = type("Mixin", (), {piece: shifted})
    for kind in type("Own", (parent,), {piece: shifted}), type("Mixed", (mixin, parent), {}):
        assert not kind.has_fast_path()
    check_model(kind, diagonal=True)


def test_every_model_with_a_kernel_keeps_it_and_so_does_a_plain_subclass():
    for name, kind in MODELS.items():
        plain = type("Plain", (kind,), {"helper": lambda self: None})
        assert kind.has_fast_path() and plain.has_fast_path(), name
