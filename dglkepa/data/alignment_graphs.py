"""One graph, made ready to be matched with another."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.data.facts import UNTYPED, Facts
from dglkepa.data.io.rdf_names import last_part
from dglkepa.data.io.records import merged
from dglkepa.data.io.texts import TEXT_FILES
from dglkepa.data.numbering import display_names
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary

_RDF_LITERAL = r'^"(.*)"(\^\^<.*>|@[\w-]+)?$'


class EntityTypes(NamedTuple):
    names: list[str]
    """The first stands for no type."""
    of_entity: NDArray[np.int32]


def with_texts(facts: Facts, files: Mapping[str, Path], options: ReadOptions) -> Facts:
    """With what a benchmark's folder says of its entities and relations."""
    read = merged([TEXT_FILES[kind][1](path, options.encoding) for kind, path in files.items()])
    values = pc.replace_substring_regex(read.literals["value"], _RDF_LITERAL, r"\1")
    shown = {name: last_part(iri) for name, iri in read.relation_names.items()}
    return replace(
        facts,
        literals=pa.concat_tables([facts.literals, read.literals.set_column(2, "value", values)]),
        relation_display_names=facts.relation_display_names | shown,
    )


def shuffled(facts: Facts, generator: np.random.Generator) -> tuple[Facts, EntityTypes]:
    """The same graph with random ids, and all triples in `train`: undirected ones both ways.

    A node that is described but has no fact becomes an entity, since its name may match.
    """

    def renumbered(names: list[str], kind: str) -> tuple[Vocabulary, np.ndarray]:
        order = generator.permutation(len(names))
        return Vocabulary(map(names.__getitem__, order), kind), np.argsort(order)

    described = facts.literals["entity"].unique()
    linked = pa.array([*facts.entities, *facts.relations], pa.string())
    alone = Vocabulary(described.filter(pc.invert(pc.is_in(described, linked))).to_pylist(), "")
    entities, entity_ids = renumbered([*facts.entities, *sorted(alone)], "entity")
    relations, relation_ids = renumbered(facts.relations.names, "relation")
    heads, kinds, tails = facts.both_ways(facts.known()).T
    triples = distinct(
        np.stack([entity_ids[heads], relation_ids[kinds], entity_ids[tails]], axis=1)
    )
    types = EntityTypes([UNTYPED], np.zeros(len(entities), np.int32))
    for name, ids in facts.schema.ranges.items() if facts.schema else ():
        if name != UNTYPED:
            types.of_entity[entity_ids[ids.start : ids.stop]] = len(types.names)
            types.names.append(name)
    return Facts(
        entities,
        relations,
        triples,
        display_names=facts.display_names | display_names(facts.literals, alone),
        notes=tuple(note for note in facts.notes if "are not entities" not in note),
        relation_display_names=facts.relation_display_names,
        literals=facts.literals,
    ), types
