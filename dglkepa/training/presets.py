"""The named recipes. They read the training triples' shape, never a data set's name."""

from typing import Any

from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.training.labelled import labelled_settings
from dglkepa.training.recipe import Recipe

RECIPES = ("fast", "best", "paper")

_DENSE = 6
"""Triples for each entity. The L1 norm validates better below it, and the squared L2 above."""
_L1 = {"start_length": 0.016, "rate": 0.02, "map_rate": 0.02, "pull": 0.1}
_L2 = {"start_length": 0.01, "rate": 0.1, "decay": 0.05, "reverse": True, "bias": True}
_TRANSEDGE = {"start_length": 0.1, "layer_rate": 0.02, "decay": 0.02, "draws": 16}


def make_recipe(name: str, facts: Facts, asked: dict[str, Any]) -> Recipe:
    """The recipe `name` for this graph, with the settings that the user `asked` for."""
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    given = Recipe(**asked)
    settings = (
        _paper(given, facts) if name == "paper" else _tuned(given, facts, 1 + (name == "best"))
    )
    if "epochs" in asked:
        settings["patience"] = None
    return Recipe(**settings | {"name": name} | asked)


def _paper(given: Recipe, facts: Facts) -> dict[str, Any]:
    if given.model.startswith("transedge"):
        return {
            "dim": 500,
            "layers": 2,
            "reverse": True,
            "start_length": 0.2,
            "loss": "limit",
            "true_limit": 0.2,
            "false_limit": 3.5,
            "false_weight": 0.5,
            "sampling": "seen",
            "negatives": 30,
            "batch_size": 2000,
            "rate": 0.01,
            "adagrad_start": 0.1,
            "epochs": 1000,
            "checks": 50,
            "patience": 0.1,
        }
    return {
        "dim": 100,
        "unit_length": True,
        "warm_start": 0 if given.model == "transe" else 1,
        "loss": "margin",
        "margin": 1,
        "tie": 0.001,
        "sampling": "uniform",
        "negatives": 10,
        "corrupt": "bern",
        "batch_size": -(-len(facts.train) // 100),
        "optimiser": "sgd",
        "rate": 0.001,
        "epochs": 1000,
        "checks": 20,
    }


def _tuned(given: Recipe, facts: Facts, effort: int) -> dict[str, Any]:
    """`fast` at effort 1, and `best` at effort 2."""
    named = "model" in given.model_fields_set
    triples, entities = len(facts.train), len(facts.entities)
    small = entities <= 2_000
    sparse = not small and triples < _DENSE * entities
    transedge = given.model.startswith("transedge")
    norm = given.norm or ("l1" if sparse and not transedge else "l2")
    reads_out = named and given.model.endswith("-pa") if given.readout is None else given.readout
    # Only diagonal TransR and TransE are cheap enough for long vectors.
    cheap = given.model in ("transr-pa", "transr", "transe", "transe-pa") and not reads_out
    settings = {
        "diagonal": True,
        "norm": norm,
        "readout": reads_out,
        "readout_share": 0.1,
        "dim": effort * (256 if cheap and not small and entities <= 200_000 else 128),
        "epochs": effort * min(150, max(10, round((4e6 if transedge else 8e6) / triples))),
        "batch_size": min(1024, max(128, triples // 10)),
        "negatives": 768 if cheap and norm == "l2" else 256,
        "draws": 32 if norm == "l2" else 16,
        "frequent_share": 0.5,
        "filter_negatives": False,
        "self_negative": True,
        "symmetric_start": 0.5 if sparse or small else None,
        "tie": 0.001,
        "shrink": 0.3 if sparse else 0.01,
        "layer_rate": 0.001,
        "cool_down": 0.7,
        "patience": 0.4,
    }
    settings |= _L1 if norm == "l1" else _L2
    if transedge:
        settings |= _TRANSEDGE | {"self_negative": sparse or small}
        settings |= {"pull": 0.3, "negatives": 128} if sparse else {}
    if not named and len(facts.false_valid):
        settings |= {"select_by": "accuracy"} | labelled_settings(facts)
    return settings
