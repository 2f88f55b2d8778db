"""Our ranking, for a model or a decoder that was trained elsewhere."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dglkepa.data.facts import SPLITS, Facts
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


@torch.no_grad()
def evaluate(
    model: EdgeModel | Decoder, data: Any, features: Features | None = None, split: str = "test"
) -> Evaluation:
    """Rank the `test` or `valid` triples of whatever `load` reads, as `Run.evaluate` does.

    A `Decoder` needs `features`, with a row for every node. A model uses its own entity tables.
    The data must have its split already, as a loaded dataset, a graph with masks or a folder has:
    one made here could hold out what you trained on.
    """
    facts = read_facts(data, ReadOptions(split=(0, 0)))
    if split in SPLITS[1:] and not len(getattr(facts, split)):
        raise InputError(
            f"The data has no {split} triples. Pass the dataset that `load` gave for training, a "
            "graph with masks, or a folder of splits."
        )
    if isinstance(model, Decoder) == (features is None):
        raise InputError("Give `features` with a Decoder, and only with one.")
    was_training = model.training
    model.eval()
    try:
        if isinstance(model, Decoder):
            assert features is not None
            fields = model.fields(stacked(features, schema_of(facts).node_counts, model.in_feats))
            scorer = model.model.with_entities(fields)
        else:
            scorer = model
        if scorer.num_entities != len(facts.entities):
            raise InputError(
                f"The model has {scorer.num_entities:,} entities, and the data "
                f"{len(facts.entities):,}."
            )
        return link_prediction.evaluate(scorer, _with_ids_of(scorer, facts), split)
    finally:
        model.train(was_training)


def _with_ids_of(model: EdgeModel, facts: Facts) -> Facts:
    """`facts`, with its relations numbered as the model numbers them."""
    if not model.relation_names:
        if model.num_relations != len(facts.relations):
            raise InputError(
                f"The model has {model.num_relations:,} relations, and the data "
                f"{len(facts.relations):,}."
            )
        return facts
    schema = schema_of(facts)
    ids = np.array([model.relation_id(edge_type) for edge_type in schema.edge_types])
    names, edge_types = list(model.relation_names), [schema.edge_types[0]] * model.num_relations
    for name, edge_type, number in zip(facts.relations, schema.edge_types, ids, strict=True):
        names[number], edge_types[number] = name, edge_type
    splits = {split: getattr(facts, split).copy() for split in SPLITS}
    for triples in splits.values():
        triples[:, 1] = ids[triples[:, 1]]
    relations = Vocabulary(names, "relation")
    schema = replace(schema, edge_types=edge_types, relations=list(range(len(names))))
    return replace(facts, relations=relations, schema=schema, **splits)
