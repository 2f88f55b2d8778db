"""The `paper` recipe: the settings of each family's authors."""

from typing import Any

from dglkepa.data.facts import Facts
from dglkepa.nn import EdgeModel
from dglkepa.nn.fields import xavier_length
from dglkepa.nn.transedge import TransEdge
from dglkepa.nn.translational import Translational
from dglkepa.training.recipe import Recipe


def paper_settings(given: Recipe, kind: type[EdgeModel], facts: Facts) -> dict[str, Any]:
    asks_for_skip = given.model_fields_set & {"tokens", "readout_start"}
    readout_form = "skip" if asks_for_skip else "paper"
    if issubclass(kind, TransEdge):
        return {
            "readout_form": readout_form,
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
        "readout_form": readout_form,
        "dim": given.dim,
        "unit_length": True,
        # Rescaling divides a gradient by the stored vector's length, and the turn that a step makes
        # by it again. So how short the entities start sets how fast they learn.
        "start_length": xavier_length(len(facts.entities), given.dim),
        "relation_length": xavier_length(len(facts.relations), given.dim),
        "warm_start": int(issubclass(kind, Translational) and given.model != "transe"),
        "loss": "margin",
        "margin": 1,
        "average_negatives": True,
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
