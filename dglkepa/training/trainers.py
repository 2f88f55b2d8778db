"""Where training runs. A distributed job's workers have a subclass."""

from copy import deepcopy

from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import features_of
from dglkepa.training.building import ModelClass, model_with, start_model
from dglkepa.training.loop import Stage
from dglkepa.training.progress import Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Setup, local_setup, plan_stages


class Trainers:
    """Makes the models and the stages of one process, on one device."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    def check(self, recipe: Recipe) -> None:
        if recipe.encoder and self.device != "cpu":
            raise InputError(
                "An encoder trains on the CPU only: PyPI's DGL passes no messages on a GPU."
            )

    def placed(self, model: EdgeModel, recipe: Recipe) -> EdgeModel:
        self.check(recipe)
        return model.to(self.device)

    def copy(self, model: EdgeModel, facts: Facts, recipe: Recipe) -> EdgeModel:
        return self.placed(deepcopy(model), recipe)

    def untrained(self, like: EdgeModel, facts: Facts, recipe: Recipe) -> EdgeModel:
        return self.placed(start_model(facts, recipe, type(like), features_of(like)), recipe)

    def model_with(
        self, weights: Weights, facts: Facts, recipe: Recipe, kind: ModelClass
    ) -> EdgeModel:
        return model_with(weights, facts, recipe, kind)

    def detached(self, weights: Weights) -> Weights:
        """A finished trainer's weights, which a later one must not change."""
        return weights

    def setup(self, model: EdgeModel, facts: Facts, recipe: Recipe) -> Setup:
        return local_setup(facts, recipe)

    def stages(self, model: EdgeModel, facts: Facts, recipe: Recipe) -> list[Stage]:
        return plan_stages(model, facts, recipe, self.setup(model, facts, recipe))
