"""The named recipes. They read the training triples' shape, never a data set's name."""

from typing import Any

from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.training.recipe import Recipe

RECIPES = ("fast", "best", "paper")


def make_recipe(name: str, facts: Facts, asked: dict[str, Any]) -> Recipe:
    """The recipe `name` for this graph, with the settings that the user `asked` for."""
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    given = Recipe(**asked)
    settings = _paper(given) if name == "paper" else _fast(given, facts)
    if "epochs" in asked:
        settings["patience"] = None
    return Recipe(**settings | {"name": name} | asked)


def _paper(given: Recipe) -> dict[str, Any]:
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
    return {}


def _fast(given: Recipe, facts: Facts) -> dict[str, Any]:
    named = "model" in given.model_fields_set
    steps = -(-len(facts.train) // 1024)
    return dict(
        diagonal=True,
        readout=None if named else False,
        readout_share=0.1,
        norm="l2",
        reverse=True,
        bias=True,
        dim=128,
        negatives=256,
        start_length=0.01,
        decay=0.02,
        rate=0.1,
        self_negative=True,
        symmetric_start=0.5,
        frequent_share=0.5,
        epochs=max(20, min(100, 5000 // steps)),
        cool_down=0.5,
        patience=0.3,
    )
