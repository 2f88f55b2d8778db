"""A recipe's model for a graph: untrained, or on saved weights."""

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts
from dglkepa.data.limits import memory_bytes
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import RGCN, encoder_of
from dglkepa.nn.fields import tables_on_disk
from dglkepa.nn.registry import CUSTOM, model_class
from dglkepa.nn.translational import Translational
from dglkepa.structure.relations import symmetry
from dglkepa.training.ensemble import can_split
from dglkepa.training.progress import Weights
from dglkepa.training.recipe import Recipe

ModelClass = type[EdgeModel] | None
"""The class of a user's own model. None takes the one that the recipe names."""


def start_model(
    facts: Facts, recipe: Recipe, kind: ModelClass = None, features: Tensor | None = None
) -> EdgeModel:
    """An untrained model, fixed by the recipe's seed. The caller's random state is left alone."""
    kind = kind or model_class(recipe.model)
    if recipe.warm_start and not issubclass(kind, Translational):
        raise InputError(f"Only a translational model can start from TransE, not {recipe.model}.")
    if recipe.select_by == "accuracy" and len(facts.valid) and not len(facts.false_valid):
        raise InputError("select_by=accuracy needs false triples in the validation set.")
    if recipe.members > 1 and not can_split(kind, recipe):
        raise InputError(
            f"{recipe.members} members need TransR with diagonal or block matrices, the L2 norm, "
            f"no readout or encoder, and a dimension that {2 * recipe.members} divides."
        )
    _check_memory(_shell(facts, recipe, kind), recipe)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        model = kind(len(facts.entities), len(facts.relations), **recipe.model_options())
        _complete(model, facts, recipe)
        if recipe.symmetric_start is not None:
            symmetric = (
                symmetry(facts.both_ways(facts.train), len(facts.relations))
                >= recipe.symmetric_start
            )
            model.start_symmetric(torch.from_numpy(np.flatnonzero(symmetric)))
    if (encoder := encoder_of(model)) and features is not None:
        encoder.set_features(features, torch.from_numpy(np.unique(facts.train[:, ::2])))
    if not kind.__module__.startswith("dglkepa."):  # a user's class, registered or not
        _check_edge_function(model, facts)
        _check_fast_path(kind, recipe)
        for weight in model.parameters():
            weight.data = weight.data.contiguous()  # the optimiser steps rows in place
    return model


def model_with(
    weights: Weights, facts: Facts, recipe: Recipe, kind: ModelClass = None
) -> EdgeModel:
    """A model on these very tensors."""
    model = _shell(facts, recipe, kind or model_class(recipe.model))
    floats = {name: w.float() if w.is_floating_point() else w for name, w in weights.items()}
    model.load_state_dict(floats, assign=True)
    return model


def _shell(facts: Facts, recipe: Recipe, kind: type[EdgeModel]) -> EdgeModel:
    """A model of the right shapes that takes next to no memory."""
    # A user's model may hold constants that are not saved with its weights.
    # Arithmetic on the meta device imports torch's compiler, which only large maps are worth.
    is_small = len(facts.relations) * recipe.dim**2 < 2**25
    device = "cpu" if is_small or recipe.model.startswith(CUSTOM) else "meta"
    with torch.random.fork_rng(devices=[]), torch.device(device):
        model = kind(0, len(facts.relations), **recipe.model_options())
    with torch.device("meta"):
        widths = {name: table.shape[1] for name, table in model.entities.items()}
        tables = {name: torch.empty(len(facts.entities), n) for name, n in widths.items()}
        return _complete(model.with_entities(tables), facts, recipe)


def _complete(model: EdgeModel, facts: Facts, recipe: Recipe) -> EdgeModel:
    model.name_relations(facts.relations.names)
    model.entity_names = facts.entities
    if recipe.encoder:
        sizes = len(facts.entities), len(facts.relations)
        model.entity_encoder = RGCN(
            *sizes, model.entity_fields(), recipe.encoder_layers, recipe.feature_width
        )
    return model.eval()


def _check_memory(shell: EdgeModel, recipe: Recipe) -> None:
    # The weights, the best so far, and as much again while saving or in gradients.
    needed, memory = 3 * 4 * sum(weight.numel() for weight in shell.parameters()), memory_bytes()
    if needed > memory and not tables_on_disk:
        raise InputError(
            f"Training {recipe.model} at dimension {recipe.dim:,} on this graph needs "
            f"{needed / 1e9:,.1f} GB of memory; this machine has {memory / 1e9:.1f}. Lower --dim."
        )


def _check_edge_function(model: EdgeModel, facts: Facts) -> None:
    heads, relation, tails = torch.from_numpy(facts.train[[0, -1]]).T
    outputs = model(model.lookup(heads), relation, model.lookup(tails))
    if not isinstance(outputs, dict) or getattr(outputs.get("distance"), "shape", None) != (2,):
        raise InputError(
            f"{type(model).__name__}.edge_udf must return a dict whose 'distance' has one number "
            "for each edge, in the shape (edges,)."
        )


@torch.no_grad()
def _check_fast_path(kind: type[EdgeModel], recipe: Recipe) -> None:
    """A subclass that changes a piece of a formula can leave its parent's fast path behind."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = kind(4, 2, **recipe.model_options() | {"start_length": 1}).eval()
        for weight in model.parameters():
            weight.add_(torch.randn_like(weight), alpha=0.1)
    fields, relation = model.lookup(torch.arange(4)), torch.tensor([0, 1, 0, 1])
    for heads in (False,) if recipe.reverse else (False, True):
        arguments = fields, relation, fields, heads, None
        fast, slow = model.fast_distances(*arguments), model.edge_by_edge(*arguments)
        if (fast - slow).abs().max() > 1e-3 * slow.abs().max():
            raise InputError(
                f"{kind.__name__}'s fast path does not give its edge function's distances. Mend "
                "it, or drop it with `fast_distances = EdgeModel.fast_distances` in the class."
            )
