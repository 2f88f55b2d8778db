"""What a user asks `fit` to train on, read and gathered."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from dglkepa.api.loading import is_split, read_data
from dglkepa.api.texts import load_text_model, node_features
from dglkepa.data.facts import Facts
from dglkepa.data.options import ReadOptions
from dglkepa.lexical.model import TextModel
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import model_class, model_name
from dglkepa.training.building import ModelClass
from dglkepa.training.recipe import Recipe, recipe_in


@dataclass(frozen=True)
class Request:
    facts: Facts
    options: ReadOptions
    recipe: str | Recipe | None
    asked: dict[str, Any]
    """The settings that replace the recipe's."""
    kind: ModelClass
    features: Tensor | None
    text_model: TextModel | None = None


def read_request(
    data: Any,
    options: ReadOptions,
    model: str | type[EdgeModel] | None,
    recipe: str | Recipe | None,
    features: Any,
    settings: dict[str, Any],
) -> Request:
    kind = None if model is None or isinstance(model, str) else model_class(model)
    recipe = recipe_in(recipe) or recipe
    asked = {"model": model_name(kind) if kind else model} | settings
    asked = {name: value for name, value in asked.items() if value is not None}
    facts = read_data(data, options_for(recipe, data, options, asked))
    written = recipe.model_dump() if isinstance(recipe, Recipe) else {}
    if text_model := load_text_model(written | asked, facts, features is not None):
        asked["text_model"] = text_model.name
    rows = None
    if features is not None:
        found = node_features(features, data, facts, text_model)
        rows = torch.from_numpy(found.for_entities(facts))
        asked |= {"encoder": asked.get("encoder") or "rgcn", "feature_width": rows.shape[1]}
    return Request(facts, options, recipe, asked, kind, rows, text_model)


def options_for(
    recipe: str | Recipe | None, data: Any, options: ReadOptions, settings: dict[str, Any]
) -> ReadOptions:
    """A tuned recipe brings the search's split, whatever seed training has."""
    if not isinstance(recipe, Recipe) or is_split(data):
        return options
    if tuned_on := recipe.but(**settings).tuned_on:
        return tuned_on.repeated_in(options)
    # A recipe that version 0.1.0 tuned does not say how it split, which was with seed 0.
    return replace(options, seed=0) if recipe.name == "tuned" else options
