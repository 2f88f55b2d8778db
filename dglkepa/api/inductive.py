"""A run's encoder on a graph that it was not trained on."""

from dataclasses import replace

import torch

from dglkepa.api.saving import RunState
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.features import NodeFeatures
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.sampling.neighbourhoods import Neighbourhoods
from dglkepa.training.building import model_with, start_model
from dglkepa.training.carry_over import carry_over, keep_earlier_split
from dglkepa.training.encoding import encode_all
from dglkepa.training.progress import Checkpoint
from dglkepa.training.store import PER_ENTITY


def apply_to(state: RunState, facts: Facts, features: NodeFeatures) -> RunState:
    """The same weights, with the entities of `facts` encoded from their features and neighbours.

    Answers use all facts as messages. Measurements use the training facts alone.
    """
    recipe = state.recipe
    if features.rows.shape[1] != recipe.feature_width:
        raise InputError(
            f"The run was trained on {recipe.feature_width:,} features for each entity. These are "
            f"{features.rows.shape[1]:,}."
        )
    if new := [name for name in facts.relations if name not in state.facts.relations]:
        raise InputError(f"The run never saw the relation {new[0]!r}. Only entities may be new.")
    if features.names is not None and facts.schema is None:
        lone = [name for name in dict.fromkeys(features.names) if facts.entities.find(name) is None]
        facts = replace(facts, entities=Vocabulary([*facts.entities, *lone], "entity"))
    facts = keep_earlier_split(state.facts, facts)
    rows = torch.from_numpy(features.for_entities(facts))

    def encoded(trained: EdgeModel, messages: Triples) -> EdgeModel:
        weights = start_model(facts, recipe, type(trained), rows).state_dict()
        old = {k: w for k, w in trained.state_dict().items() if not k.startswith(PER_ENTITY)}
        carry_over(old, state.facts, weights, facts, recipe.reverse)
        model = model_with(weights, facts, recipe, type(trained))
        encode_all(
            model,
            Neighbourhoods(facts.both_ways(messages), len(facts.entities), len(facts.relations)),
        )
        return model

    measured = encoded(state.model, facts.train)
    final = None
    if state.final_model is not None or len(facts.valid) or len(facts.test):
        final = encoded(state.final_model or state.model, facts.known())
    weights = dict(measured.state_dict())
    checkpoint = Checkpoint(state.checkpoint.progress.model_copy(deep=True), weights, dict(weights))
    return RunState(facts, recipe.but(circles=0), measured, state.kept, checkpoint, final)
