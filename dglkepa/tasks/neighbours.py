"""The entities whose vectors point the most nearly the same way."""

from typing import Any, NamedTuple

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.names import shown
from dglkepa.nn.base import EdgeModel
from dglkepa.tasks.answers import FEW_FACTS, FEW_FACTS_MEANS
from dglkepa.tasks.sheets import data_frame
from dglkepa.text import table


class Neighbour(NamedTuple):
    entity: str
    similarity: float
    """The cosine of the two embeddings."""


class Neighbours(list[Neighbour]):
    """Nearest first. It prints as a table."""

    def __init__(self, found: list[Neighbour], facts: Facts) -> None:
        super().__init__(found)
        self.display_names = facts.display_names
        counts = {name: int(facts.degrees[facts.entities.id(name)]) for name, _ in found}
        self.few_facts = {name: count for name, count in counts.items() if count < FEW_FACTS}

    def to_dict(self) -> dict[str, Any]:
        def more(name: str) -> dict[str, Any]:
            columns: dict[str, dict] = {"label": self.display_names, "few_facts": self.few_facts}
            return {key: values[name] for key, values in columns.items() if name in values}

        return {"neighbours": [each._asdict() | more(each.entity) for each in self]}

    def to_pandas(self) -> Any:
        rows = self.to_dict()["neighbours"]
        keys = dict.fromkeys([*Neighbour._fields, *(key for row in rows for key in row)])
        return data_frame({key: [row.get(key) for row in rows] for key in keys})

    def __repr__(self) -> str:
        header = [*Neighbour._fields, *["few_facts"] * bool(self.few_facts)]
        rows = [
            (shown(name, self.display_names), similarity, self.few_facts.get(name))
            for name, similarity in self
        ]
        listed = table(header, [row[: len(header)] for row in rows])
        return listed + f"\n{FEW_FACTS_MEANS}" * bool(self.few_facts)


def nearest_entities(model: EdgeModel, facts: Facts, entity: int, k: int) -> Neighbours:
    """The `k` nearest other entities of the same node type."""
    types = facts.schema.ranges.values() if facts.schema else ()
    peers = next((each for each in types if entity in each), range(len(facts.entities)))
    vectors, own = (
        model.entities["embedding"].detach().numpy()[peers.start : peers.stop],
        entity - peers.start,
    )
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)
    cosines = (vectors @ vectors[own] / lengths / lengths[own]).clip(-1, 1)
    order = np.argsort(-cosines, kind="stable")
    found = [
        Neighbour(facts.entities[peers[i]], float(cosines[i])) for i in order[order != own][:k]
    ]
    return Neighbours(found, facts)
