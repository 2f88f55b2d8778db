"""The `paper` recipe: the settings of each family's authors."""

from typing import Any

from dglkepa.data.facts import Facts
from dglkepa.nn import EdgeModel
from dglkepa.nn.transedge import TransEdge
from dglkepa.nn.translational import Translational
from dglkepa.training.recipe import Recipe


def paper_settings(given: Recipe, kind: type[EdgeModel], facts: Facts) -> dict[str, Any]:
    if issubclass(kind, TransEdge):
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
        "warm_start": int(issubclass(kind, Translational) and given.model != "transe"),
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
