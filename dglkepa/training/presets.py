"""The named recipes. They read the training triples' shape, never a data set's name."""

from typing import Any

from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.nn import Bilinear, ConvE, EdgeModel, HolE, RotatE, TransR
from dglkepa.nn.registry import model_class
from dglkepa.nn.transedge import TransEdge
from dglkepa.nn.translational import Translational
from dglkepa.training.labelled import labelled_settings
from dglkepa.training.paper import paper_settings
from dglkepa.training.recipe import Recipe, recipe_in
from dglkepa.training.shape import Shape

RECIPES = ("fast", "best", "paper")

Settings = dict[str, Any]

_NOT_SMALL: Settings = {"whole_softmax": True, "average": 0.6, "cool_down": 0, "patience": None}
_LEXICAL: Settings = {"negatives": 512, "frequent_share": 0.25}
_TYPED: Settings = {
    "negatives": 1024,
    "frequent_share": 0.15,
    "related_share": 0.8,
    "batch_size": 2048,
}

_L1: Settings = {"start_length": 0.016, "rate": 0.02, "map_rate": 0.02, "pull": 0.1}
_L2: Settings = {"start_length": 0.01, "rate": 0.1, "decay": 0.05, "reverse": True, "bias": True}
_LEXICAL_L2: Settings = {"rate": 0.3, "map_rate": 0.05, "pull": 0.5, "decay": 0.01}
_TYPED_L2: Settings = {
    "rate": 0.25,
    "map_rate": 0.05,
    "pull": 0.05,
    "decay": 0.04,
    "bias": False,
    "adagrad_start": 0.05,
}
_REDUNDANT_LEXICAL: Settings = {"pull": 0.1, "map_rate": 0.02, "queries": 2.5e6}
_REDUNDANT_TYPED: Settings = {"pull": 0, "decay": 0.001, "filter_negatives": True, "queries": 5e6}
_TRANSEDGE: Settings = {"start_length": 0.1, "rate": 0.08, "layer_rate": 0.015, "decay": 0.015}
_SPARSE_TRANSEDGE: Settings = {
    "rate": 0.07,
    "layer_rate": 0.003,
    "pull": 0.2,
    "whole_softmax": False,
    "negatives": 256,
}
_DENSE_TRANSEDGE: Settings = {
    "queries": 2.5e6,  # longer, it learns the facts by heart
    "rate": 0.2,
    "layer_rate": 0.05,
    "decay": 0.06,
    "relation_decay": 0.06,
    "negatives": 512,
    "draws": 32,
}
_BILINEAR: Settings = {"start_length": 0.01, "rate": 0.1, "decay": 0.02, "reverse": True}
_CONVE: Settings = {
    "start_length": 1,
    "rate": 0.2,
    "layer_rate": 0.01,
    "decay": 0,
    "reverse": True,
}
_ROTATE: Settings = {"start_length": 0.1, "rate": 0.1, "pull": 0.05}


def make_recipe(
    name: str, facts: Facts, asked: Settings, kind: type[EdgeModel] | None = None
) -> Recipe:
    """The recipe `name` for this graph, with the settings that the user `asked` for. `kind` is the
    class of a user's own model."""
    if written := recipe_in(name):
        return written.but(**asked)
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Give {', '.join(RECIPES)} or a .json file.")
    given = Recipe(**asked)
    kind = kind or model_class(given.model)
    if name == "paper":
        settings = paper_settings(given, kind, facts)
    else:
        settings = _tuned(given, kind, facts, best=name == "best")
    settings["name"] = name
    if "epochs" in asked:
        settings["patience"] = None
    return Recipe(**settings | asked)


def _tuned(given: Recipe, kind: type[EdgeModel], facts: Facts, best: bool) -> Settings:
    """`fast`, or `best`. `queries` is about how many `fast` trains on."""
    shape = Shape.of(facts)
    settings: Settings = {
        "dim": 256 if not shape.small and shape.entities <= 200_000 else 128,
        "queries": 8e6,
        "batch_size": 1024,
        "negatives": 256,
        "frequent_share": 0.5,
        "filter_negatives": False,
        "self_negative": True,
        "cool_down": 0.7,
        "patience": 0.4,
        "validation_triples": min(3000, max(300, 300_000_000 // shape.entities)),
    }
    if not (shape.small or given.encoder):
        settings |= _NOT_SMALL | (_LEXICAL if shape.lexical else _TYPED)
        settings["symmetric_fill"] = 0.5 if shape.sparse else None
    if not kind.has_fast_path():
        settings |= _edge_by_edge(shape)
    elif issubclass(kind, Translational):
        settings |= _translational(given, kind, shape)
    elif issubclass(kind, ConvE):
        settings |= _CONVE | {"dim": 128, "queries": 2e6, "self_negative": False}
    elif issubclass(kind, Bilinear):
        settings |= _BILINEAR | {"negatives": max(768, settings["negatives"])}
        if not shape.small:
            settings["rate"] = 0.06 if issubclass(kind, HolE) else 0.3
    elif issubclass(kind, RotatE):
        settings |= _ROTATE | {"negatives": 128, "draws": 16}
    if given.encoder:
        settings |= _with_encoder(settings, shape)
    settings["batch_size"] = min(settings["batch_size"], max(128, shape.triples // 10))
    most_epochs = min(150, max(40, 2500 * settings["batch_size"] // shape.triples))
    settings["epochs"] = min(most_epochs, max(10, round(settings.pop("queries") / shape.triples)))
    if best:
        settings |= _more_effort(settings, shape)
    if "model" not in given.model_fields_set and not given.encoder:
        settings |= labelled_settings(facts)
    return settings


def _more_effort(settings: Settings, shape: Shape) -> Settings:
    more_negatives = 1 if shape.small else 2 if shape.lexical or shape.redundant else 4
    factors = {"dim": 2, "epochs": 2, "negatives": more_negatives}
    return {name: factor * settings[name] for name, factor in factors.items()} | {"circles": 3}


def _translational(given: Recipe, kind: type[Translational], shape: Shape) -> Settings:
    transedge = issubclass(kind, TransEdge)
    norm = given.norm or ("l1" if given.encoder and shape.sparse and not transedge else "l2")
    basic = shape.small or given.encoder
    reads_out = given.readout
    if reads_out is None:
        reads_out = "model" in given.model_fields_set and kind.position_aware
    settings: Settings = {
        "diagonal": True,
        "norm": norm,
        "readout": reads_out,
        "readout_share": 0.1 if given.readout_form == "skip" else 1,
        "draws": 32 if basic and norm == "l2" else 16,
        "symmetric_start": 0.5 if shape.sparse or shape.small else None,
        "tie": 0.001 if basic else 0,
        "shrink": 0.3 if shape.sparse else 0.01,
        "layer_rate": 0.001,
    }
    # Only diagonal TransR and TransE are cheap enough for long vectors.
    if reads_out or given.model not in ("transr-pa", "transr", "transe", "transe-pa"):
        settings["dim"] = 128
    elif basic:
        settings["negatives"] = 768
    settings |= _L1 | {"negatives": 256, "whole_softmax": False} if norm == "l1" else _L2
    if norm == "l2" and not (transedge or basic):
        settings |= _LEXICAL_L2 if shape.lexical else _TYPED_L2
        is_open = not given.model_fields_set & {"diagonal", "blocks"} and given.dim % 2 == 0
        if shape.lexical and issubclass(kind, TransR) and (given.blocks or is_open):
            settings |= {"blocks": True, "turn": 0.6, "map_rate": 0.004}
        if shape.redundant:
            settings |= _REDUNDANT_LEXICAL if shape.lexical else _REDUNDANT_TYPED
        elif shape.exclusive and not shape.lexical:
            settings["linked"] = 4
    if transedge:
        settings |= _TRANSEDGE | {"dim": 96, "queries": 4e6, "draws": 16}
        if shape.sparse:
            settings |= _SPARSE_TRANSEDGE
        elif not shape.small:
            settings |= _DENSE_TRANSEDGE
    return settings


def _edge_by_edge(shape: Shape) -> Settings:
    """For an unknown formula, which is run on every pair and so costs a hundred times a kernel."""
    settings: Settings = {"dim": 64, "queries": 1e6, "negatives": 32, "draws": None}
    settings |= {"start_length": 0.5, "rate": 0.1, "layer_rate": 0.05, "decay": 0.01}
    return settings | {
        "checks": 5,
        "validation_triples": min(3000, max(200, 2_000_000 // shape.entities)),
    }


def _with_encoder(settings: Settings, shape: Shape) -> Settings:
    return {
        "dim": min(settings["dim"], 128),
        "queries": settings["queries"] / 2,
        "layer_rate": 0.01,
        "batch_size": 4096,
    }
