"""Every setting of a training run."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from dglkepa.errors import InputError
from dglkepa.nn.options import ModelOptions
from dglkepa.nn.registry import CUSTOM, MODELS
from dglkepa.training import groups
from dglkepa.training.groups import Share as Share
from dglkepa.training.tuned_split import TunedSplit


class Recipe(
    ModelOptions,
    groups.ScheduleOptions,
    groups.ValidationOptions,
    groups.LossOptions,
    groups.RegularisationOptions,
    groups.NegativeOptions,
    groups.OptimiserOptions,
    groups.SymmetryOptions,
    groups.EncoderOptions,
):
    """The model's options, and how it is trained. With the seed and threads it fixes the result."""

    name: str = "custom"
    """The named recipe that it was made from."""
    preset: str | None = None
    """The preset of `fast` or `best` that it was made from. Naming one skips their race."""
    model: str = "transr-pa"
    """The model's name."""
    seed: int = Field(0, ge=0, lt=2**63)
    """It fixes the starting weights, the batches and the negatives."""
    tuned_on: TunedSplit | None = None
    """`tune` sets it, so that the recipe is tested on facts that the search did not see."""
    circles: float = Field(1, ge=0, le=100)
    """The effort spent on the scorer after training. At 0, `predict` goes by the distance alone."""
    names: bool = True
    """Whether names, descriptions and attributes are evidence. Without them, structure alone is."""
    text_model: str | None = None
    """A sentence-transformers model, by its name or folder, that compares texts by meaning too."""

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, name: str) -> str:
        if name.startswith(CUSTOM):
            return name
        if name.lower() not in MODELS:
            raise ValueError(f"{name!r} is not one of {', '.join(MODELS)}")
        return name.lower()

    @property
    def score_name(self) -> str:
        return "MRR" if self.select_by == "mrr" else "accuracy"

    def model_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(ModelOptions.model_fields))

    def but(self, **changes: Any) -> "Recipe":
        return Recipe(**self.model_dump() | changes)


def recipe_in(name: object) -> Recipe | None:
    """The recipe in a .json file, if `name` is the path of one."""
    if not isinstance(name, str | PathLike) or Path(name).suffix != ".json":
        return None
    try:
        return Recipe(**json.loads(Path(name).expanduser().read_bytes()))
    except InputError:
        raise
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The recipe {name} cannot be read: {error}") from None
