"""Our ranking, for a run on other data, or a model or a decoder that was trained elsewhere."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dglkepa.api.relation_ids import with_relation_ids_of
from dglkepa.api.run import Run
from dglkepa.api.seen import Seen
from dglkepa.data.facts import Facts
from dglkepa.data.graph import schema_of
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.evaluation import link_prediction
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.decoder import Decoder
from dglkepa.nn.flat import Features, stacked
from dglkepa.tasks.measuring import measure
from dglkepa.training.carry_over import renumbered


@torch.no_grad()
def evaluate(
    model: Run | EdgeModel | Decoder,
    data: Any,
    features: Features | None = None,
    split: str = "test",
) -> Evaluation:
    """Rank held-out triples as `Run.evaluate` does, on other data or with a model of your own.

    Args:
        model: A run, a model or a `Decoder`. Entities are matched to the data by name where the
            model has names, and else by position. Where a run's last fit has seen the triples, the
            model before it is ranked.
        data: Whatever `load` reads. It must have its split already, as a loaded dataset, a graph
            with masks or a folder has: one made here could hold out what you trained on.
        features: For a `Decoder`: shape (nodes, in_feats), or a dict of those by node type.
        split: "test" or "valid".
    """
    if not isinstance(model, Run | EdgeModel | Decoder):
        raise InputError(
            f"Give a run, a model or a Decoder, not a {type(model).__name__}. `Run.load` opens a "
            "run's folder."
        )
    facts = read_facts(data, ReadOptions(split=(0, 0)))
    link_prediction.check_split(split)
    if not len(getattr(facts, split)):
        raise InputError(
            f"The data has no {split} triples. Pass the dataset that `load` gave for training, a "
            "graph with masks, or a folder of splits."
        )
    if isinstance(model, Decoder) == (features is None):
        raise InputError("Give `features` with a Decoder, and only with one.")
    if isinstance(model, Run):
        return _evaluate_run(model, facts, split)
    seen: Seen | None = getattr(model, "seen", None)
    if seen and seen.before and seen.last_fit and seen.last_fit() is model:
        rows = renumbered(facts.held_out(split), facts, seen.facts)
        if seen.facts.index(seen.facts.valid, seen.facts.test).holds(rows[rows.min(1) >= 0]).any():
            model, seen = seen.before, Seen(seen.facts)
    was_training = model.training
    model.eval()
    try:
        if isinstance(model, Decoder):
            assert features is not None
            fields = model.fields(stacked(features, schema_of(facts).node_counts, model.in_feats))
            scorer = model.model.with_entities(fields)
        else:
            scorer = _with_rows_for(facts, model)
        facts = with_relation_ids_of(scorer, facts)
        found = link_prediction.evaluate(scorer, facts, split)
        return _with_caveats(found, facts, seen) if seen else found
    finally:
        model.train(was_training)


def _evaluate_run(run: Run, facts: Facts, split: str) -> Evaluation:
    model = _with_rows_for(facts, run.measured_model)
    facts = with_relation_ids_of(model, facts)
    found = measure(model, facts, split, run.scorer_for(model, facts))
    return _with_caveats(found, facts, Seen(run.facts))


def _with_caveats(found: Evaluation, facts: Facts, seen: Seen) -> Evaluation:
    """The data may hold out what the model trained on, so the notes count its triples as train."""
    ids = np.full(len(seen.facts.entities), -1)
    ids[_rows(facts.entities, seen.facts.entities)] = np.arange(len(facts.entities))
    trained = seen.facts.known() if seen.before else seen.facts.train.copy()
    trained[:, ::2] = ids[trained[:, ::2]]
    both = replace(facts, train=np.concatenate([facts.train, trained[trained.min(axis=1) >= 0]]))
    return replace(found, **link_prediction.caveats(both, facts.held_out(found.split)))


def _with_rows_for(facts: Facts, model: EdgeModel) -> EdgeModel:
    """`model`, with its entities numbered as `facts` numbers them."""
    if model.entity_names is None and model.num_entities != len(facts.entities):
        raise InputError(
            f"The model has {model.num_entities:,} entities, and the data {len(facts.entities):,}."
        )
    if model.entity_names is None or model.entity_names == facts.entities:
        return model
    rows = torch.from_numpy(_rows(facts.entities, model.entity_names))
    return model.with_entities({name: table[rows] for name, table in model.entities.items()})


def _rows(wanted: Vocabulary, known: Vocabulary) -> np.ndarray:
    """Each of the `wanted` names' place among the `known` ones."""
    rows = [known.find(name) for name in wanted]
    if None in rows:
        raise InputError(
            f"The model has no vector for {rows.count(None):,} of the data's {len(wanted):,} "
            f"entities, such as {wanted[rows.index(None)]!r}. Entities are matched by name."
        )
    return np.array(rows)
