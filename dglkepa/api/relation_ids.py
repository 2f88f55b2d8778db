"""Another graph's relations, numbered as a model numbers them."""

from dataclasses import replace

import numpy as np

from dglkepa.data.facts import SETS, Facts, Triples
from dglkepa.data.graph import edge_types_of, schema_of
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel


def with_relation_ids_of(model: EdgeModel, facts: Facts) -> Facts:
    """`facts`, with its relations numbered as the model numbers them."""
    if not model.relation_names:
        if model.num_relations != len(facts.relations):
            raise InputError(
                f"The model has {model.num_relations:,} relations, and the data "
                f"{len(facts.relations):,}."
            )
        return facts
    schema = schema_of(facts)
    found = [model.find_relation(edge_type) for edge_type in schema.edge_types]
    if None in found:
        name = facts.relations[schema.relations[found.index(None)]]
        raise InputError(f"The model has no relation {name!r}. Relations are matched by name.")
    ids = np.array(found)

    # A model made for a heterograph has a relation for each edge type, where the data may have one
    # for several. An undirected fact between two node types is then ranked under one of its two.
    pairs = np.unique(np.column_stack([schema.relations, ids]), axis=0)
    is_divided = np.bincount(pairs[:, 0]) > 1
    names, undirected = list(model.relation_names), set()
    for (head, _, tail), relation, number in zip(
        schema.edge_types, schema.relations, ids.tolist(), strict=True
    ):
        if not is_divided[relation]:
            names[number] = facts.relations[relation]
        if relation in facts.undirected and (head == tail or not is_divided[relation]):
            undirected.add(number)

    def with_ids(triples: Triples) -> Triples:
        rows = np.where(is_divided[triples[:, 1:2]], facts.canonical(triples), triples)
        rows[:, 1] = ids[edge_types_of(rows, schema, facts.candidates.types)]
        return rows

    return replace(
        facts,
        relations=Vocabulary(names, "relation"),
        schema=replace(schema, relations=ids.tolist()),
        undirected=tuple(sorted(undirected)),
        target=tuple(np.unique(ids[np.isin(schema.relations, facts.target)]).tolist()),
        **{split: with_ids(getattr(facts, split)) for split in SETS},  # type: ignore[arg-type]
    )
