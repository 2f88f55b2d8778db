"""The entities whose vectors point the most nearly the same way."""

from typing import Any, NamedTuple

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.names import shown
from dglkepa.nn.base import EdgeModel
from dglkepa.tasks.export import entity_vectors
from dglkepa.text import table


class Neighbour(NamedTuple):
    entity: str
    similarity: float
    """The cosine of the two embeddings."""


class Neighbours(list[Neighbour]):
    """Nearest first. It prints as a table."""

    def __init__(self, found: list[Neighbour], display_names: dict[str, str]) -> None:
        super().__init__(found)
        self.display_names = display_names

    def to_dict(self) -> dict[str, Any]:
        def label(name: str) -> dict[str, str]:
            return {"label": self.display_names[name]} if name in self.display_names else {}

        return {"neighbours": [each._asdict() | label(each.entity) for each in self]}

    def __repr__(self) -> str:
        rows = [(shown(name, self.display_names), similarity) for name, similarity in self]
        return table(Neighbour._fields, rows)


def nearest_entities(model: EdgeModel, facts: Facts, entity: int, k: int) -> Neighbours:
    """The `k` nearest other entities of the same node type."""
    types = facts.schema.ranges.values() if facts.schema else ()
    peers = next((each for each in types if entity in each), range(len(facts.entities)))
    vectors, own = entity_vectors(model)[peers.start : peers.stop], entity - peers.start
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)
    cosines = (vectors @ vectors[own] / lengths / lengths[own]).clip(-1, 1)
    order = np.argsort(-cosines, kind="stable")
    found = [
        Neighbour(facts.entities[peers[i]], float(cosines[i])) for i in order[order != own][:k]
    ]
    return Neighbours(found, facts.display_names)
