"""A run's own copy of its graph, so that it needs no data files."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from dglkepa.data.disk import pieces
from dglkepa.data.facts import SETS, SPLITS, Facts, Schema, no_triples
from dglkepa.data.literals import LITERALS, no_literals
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.storage.folder import (
    damaged,
    read_json,
    read_table,
    read_tensors,
    write_json,
    write_table,
    write_tensors,
)


class _Names(BaseModel):
    entities: list[str]
    relations: list[str]
    types: Schema | None
    display_names: dict[str, str]
    relation_display_names: dict[str, str]
    undirected: tuple[int, ...]
    target: tuple[int, ...] = ()
    notes: tuple[str, ...]


def write_facts(folder: Path, facts: Facts) -> dict[str, str]:
    names = {
        "entities": facts.entities.names,
        "relations": facts.relations.names,
        "types": facts.schema and asdict(facts.schema),
        "display_names": facts.display_names,
        "relation_display_names": facts.relation_display_names,
        "undirected": facts.undirected,
        "target": facts.target,
        "notes": facts.notes,
    }
    # Sets may be views of one array, which safetensors refuses. The large one is not copied.
    triples = {name: torch.tensor(getattr(facts, name)) for name in SETS if name != "train"}
    triples["train"] = torch.from_numpy(np.require(facts.train, requirements="W"))
    files = {
        "names": write_json(folder, "names", names),
        "triples": write_tensors(folder, "triples", triples),
    }
    if len(facts.literals):
        files["literals"] = write_table(folder, "literals", facts.literals)
    return files


def read_facts(folder: Path, files: dict[str, str]) -> Facts:
    names = _Names.model_validate(_from_version_1(read_json(folder, files["names"])))
    literals = read_table(folder, files["literals"]) if "literals" in files else no_literals()
    facts = Facts(
        Vocabulary(names.entities, "entity"),
        Vocabulary(names.relations, "relation"),
        **read_triples(folder, files),
        schema=names.types,
        display_names=names.display_names,
        relation_display_names=names.relation_display_names,
        literals=literals.cast(LITERALS),
        undirected=names.undirected,
        target=names.target,
        notes=names.notes,
    )
    if not _ids_are_in_range(facts):
        raise damaged(folder, "its triples do not fit its names")
    return facts


def read_triples(folder: Path, files: dict[str, str]) -> dict[str, Any]:
    triples = {"false_train": torch.from_numpy(no_triples())}  # which version 1 did not keep
    triples |= read_tensors(folder, files["triples"])
    return {name: triples[name].numpy() for name in SETS}


def _from_version_1(names: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one edge type for each relation, and every relation had a direction."""
    if "undirected" in names:
        return names
    types = names["types"] and names["types"] | {"relations": [*range(len(names["relations"]))]}
    return names | {"types": types, "relation_display_names": {}, "undirected": []}


def _ids_are_in_range(facts: Facts) -> bool:
    """The kernels trust ids, so a run from elsewhere must not bring wild ones."""
    entities, relations = len(facts.entities), len(facts.relations)
    numbers = [*facts.undirected, *facts.target, *(facts.schema.relations if facts.schema else ())]
    if not all(0 <= number < relations for number in numbers):
        return False
    if len(facts.candidates.types) != entities:
        return False
    for name in SETS:
        triples = getattr(facts, name)
        if triples.dtype != np.int64 or triples.shape[1:] != (3,):
            return False
        for block in (triples[piece] for piece in pieces(len(triples))):
            if not ((block >= 0) & (block < [entities, relations, entities])).all():
                return False
            if name in SPLITS and not (
                facts.candidates.is_everyone or facts.candidates.fit(block).all()
            ):
                return False
    return True
