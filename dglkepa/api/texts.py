"""The text model that a recipe names, and texts as node features."""

from typing import Any

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.features import NodeFeatures, read_features
from dglkepa.errors import InputError
from dglkepa.lexical.model import TextModel
from dglkepa.scoring.said import Said
from dglkepa.training.recipe import Recipe


def load_text_model(settings: dict[str, Any], facts: Facts, has_features: bool) -> TextModel | None:
    """The one that a recipe's `settings` name, unless it would go unused."""
    if not (name := settings.get("text_model")):
        return None
    asked = Recipe(**{key: settings[key] for key in ("names", "circles") if key in settings})
    if not (has_features or (asked.names and asked.circles)):
        raise InputError("--text-model would have no effect with --no-names, or with circles=0.")
    _check_texts(Said(facts), "--text-model")
    return TextModel.load(name)


def node_features(source: Any, data: Any, facts: Facts, model: TextModel | None) -> NodeFeatures:
    """As `read_features`. "text" gives the vectors of the entities' names and descriptions."""

    def of_texts() -> np.ndarray:
        _check_texts(said := Said(facts, model), "--features text")
        return said.features()

    return read_features(source, data, facts, of_texts)


def _check_texts(said: Said, option: str) -> None:
    if not len(said.texts):
        raise InputError(
            f"{option} has nothing to read: no entity has a name or a description, and their ids "
            "are no words. Give a node table with --nodes."
        )
