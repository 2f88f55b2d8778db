"""A run carried over to a graph that has changed, or to another with the same relations."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from dglkepa.api.relation_ids import with_relation_ids_of
from dglkepa.api.saving import RunState
from dglkepa.data.changes import Changed
from dglkepa.data.direction import with_reversed_types
from dglkepa.data.facts import SPLITS, Facts, Triples
from dglkepa.data.features import NodeFeatures
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import encoder_of
from dglkepa.sampling.neighbourhoods import Neighbourhoods
from dglkepa.scoring.fitting import fit_scorer
from dglkepa.scoring.learnt import Learnt
from dglkepa.scoring.reading import Reading
from dglkepa.training.carry_over import keep_earlier_split, new_ids, renumbered, with_removal_note
from dglkepa.training.encoding import encode_all
from dglkepa.training.inferring import with_rows, with_vectors
from dglkepa.training.progress import Checkpoint

WORTH_TRAINING = 0.2
"""Once updates have changed this share of the facts, a note advises training again."""


def updated(state: RunState, change: Changed, folder: Path | None) -> RunState:
    facts, before = change.facts, state.facts
    if new := facts.relations.names[len(before.relations) :]:
        name = shlex.quote(str(folder or "RUN"))
        unknown = str(before.relations.unknown(new[0])).replace("The graph", "The run")
        raise InputError(
            f"{unknown} A new relation needs training, on the run's facts and these: "
            f"dglkepa train {name} FACTS --init-from {name} --out NEW"
        )

    def fitted(model: EdgeModel, earlier: Triples, triples: Triples) -> EdgeModel:
        graph = replace(facts, train=triples)
        return with_vectors(
            model, earlier, graph, change.rows, change.added, change.lost, state.recipe
        )

    measured = fitted(state.model, before.train, facts.train)
    final = state.final_model and fitted(state.final_model, before.train, facts.known())
    count = state.checkpoint.progress.changed + change.counts["added"] + change.counts["removed"]
    if (share := count / len(facts.known())) >= WORTH_TRAINING:
        note = (
            f"Since training, {count:,} facts have changed: {share:.0%} of the graph. Training "
            "again should pay. Give `train` the updated run as its data."
        )
        facts = replace(facts, notes=(*facts.notes, note))
    removed = state.checkpoint.progress.removed + change.counts["removed"]
    return _carried(
        state, facts, measured, final, changed=count, removed=removed, last_update=change.counts
    )


def applied(state: RunState, facts: Facts, features: NodeFeatures | None) -> RunState:
    """Answers use all of `facts`, and measurements the training facts alone."""
    before, recipe = state.facts, state.recipe
    if features is not None and features.names is not None and facts.schema is None:
        lone = [name for name in dict.fromkeys(features.names) if facts.entities.find(name) is None]
        facts = replace(facts, entities=Vocabulary([*facts.entities, *lone], "entity"))
    facts = keep_earlier_split(before, _with_relations_of(state, facts))
    facts = with_removal_note(before, facts, state.checkpoint.progress.removed)
    rows = new_ids(facts.entities, before.entities)
    inputs = None if features is None else torch.from_numpy(features.for_entities(facts))
    if inputs is not None and inputs.shape[1] != recipe.feature_width:
        raise InputError(
            f"The run was trained on {recipe.feature_width:,} features for each entity. These are "
            f"{inputs.shape[1]:,}."
        )

    def fitted(trained: EdgeModel, earlier: Triples, triples: Triples) -> EdgeModel:
        if inputs is not None:
            return _encoded(with_rows(trained, rows, facts), inputs, facts, triples)
        # An entity of the same name keeps its vector as far as it keeps its facts.
        old = renumbered(earlier, before, facts)
        kept = old.min(1) >= 0
        kept[kept] = facts.index(triples).holds(old[kept])
        ends = old[~kept, ::2]
        lost = np.bincount(ends[ends >= 0], minlength=len(rows))
        added = triples[~facts.index(old[kept]).holds(triples)]
        return with_vectors(
            trained, earlier, replace(facts, train=triples), rows, added, lost, recipe
        )

    measured, final = fitted(state.model, before.train, facts.train), None
    if state.final_model is not None:
        final = fitted(state.final_model, before.known(), facts.known())
    elif len(facts.known()) > len(facts.train):
        final = fitted(state.model, before.train, facts.known())
    if state.learnt and inputs is None and (rows < 0).mean() > 0.5:
        state = replace(state, learnt=_for_fitted_vectors(state, state.learnt, facts))
    return _carried(state, facts, measured, final, changed=0, last_update={})


def _for_fitted_vectors(state: RunState, learnt: Learnt, other: Facts) -> Learnt:
    """The ranker learns how far to trust such vectors, on the run's own graph as if it were new."""
    facts, recipe = state.facts, state.recipe_as_trained
    zeros = np.zeros(len(facts.entities), np.int64)
    model = with_vectors(state.model, facts.train, facts, zeros - 1, facts.train, zeros, recipe)
    if not (learnt.reading.sources and Reading.fit(other, recipe.but(text_model=None)).sources):
        return fit_scorer(model, facts, recipe.but(names=False), learnt.rules)
    return fit_scorer(model, facts, recipe, learnt.rules, learnt.reading.model)


def _carried(
    state: RunState, facts: Facts, measured: EdgeModel, final: EdgeModel | None, **progress: object
) -> RunState:
    """The optimiser's state does not carry over: it would keep what removed facts taught."""
    checkpoint = Checkpoint(state.checkpoint.progress.model_copy(update=progress, deep=True))
    learnt = state.learnt and replace(state.learnt, reading=state.learnt.reading.of(facts))
    return RunState(facts, state.recipe, measured, state.kept, checkpoint, final, learnt, False)


def _with_relations_of(state: RunState, facts: Facts) -> Facts:
    """Numbered and directed as the run has them, which its rules depend on."""
    numbered, undirected = with_relation_ids_of(state.model, facts), state.facts.undirected
    only_here = replace(numbered, undirected=tuple({*numbered.undirected} - {*undirected}))
    return replace(
        numbered,
        relations=state.facts.relations,
        relation_display_names=state.facts.relation_display_names,
        schema=facts.schema
        and numbered.schema
        and with_reversed_types(numbered.schema, undirected),
        undirected=undirected,
        target=numbered.target or state.facts.target,
        **{split: only_here.both_ways(getattr(numbered, split)) for split in SPLITS},  # type: ignore[arg-type]
    )


def _encoded(model: EdgeModel, inputs: torch.Tensor, facts: Facts, messages: Triples) -> EdgeModel:
    encoder = encoder_of(model)
    assert encoder is not None
    encoder.inputs.data = inputs
    sizes = len(facts.entities), len(facts.relations)
    encode_all(model, Neighbourhoods(facts.both_ways(messages), *sizes))
    return model
