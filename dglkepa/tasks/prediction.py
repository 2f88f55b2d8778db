"""The best answers to queries, by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
import torch

from dglkepa.data.facts import Facts
from dglkepa.evaluation.ranking import distance_blocks
from dglkepa.nn.base import EdgeModel
from dglkepa.sampling.queries import KnownAnswers
from dglkepa.structure.evidence import Explanation
from dglkepa.text import printable, table


@dataclass(frozen=True)
class Prediction:
    head: str
    relation: str
    tail: str
    distance: float
    """Lower is more plausible."""
    known: bool
    """Whether the graph already holds it, in any split."""
    explanation: Explanation | None = None

    def to_dict(self) -> dict[str, Any]:
        values = {key: value for key, value in vars(self).items() if key != "explanation"}
        if self.explanation is not None:
            values["evidence"] = self.explanation.to_dict()["evidence"]
        return values

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]


@dataclass(frozen=True, repr=False)
class Predictions(Sequence[Prediction]):
    """Answers, best first. It prints as a table."""

    answers: list[Prediction]
    display_names: dict[str, str] = field(default_factory=dict, compare=False)

    @overload
    def __getitem__(self, index: int) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice) -> "Predictions": ...
    def __getitem__(self, index: int | slice) -> "Prediction | Predictions":
        if isinstance(index, slice):
            return Predictions(self.answers[index], self.display_names)
        return self.answers[index]

    def __len__(self) -> int:
        return len(self.answers)

    def to_dict(self) -> dict[str, Any]:
        def labels(answer: Prediction) -> dict[str, str]:
            names = {end: self.display_names.get(answer[end]) for end in ("head", "tail")}
            return {f"{end}_label": name for end, name in names.items() if name is not None}

        return {"predictions": [answer.to_dict() | labels(answer) for answer in self]}

    def __repr__(self) -> str:
        if not self.answers:
            return "No new answers: the graph already holds every possible one."

        def shown(name: str) -> str:
            return f"{self.display_names[name]} ({name})" if name in self.display_names else name

        rows = [
            [shown(p.head), p.relation, shown(p.tail), p.distance, "known" if p.known else ""]
            for p in self
        ]
        parts = [table(["head", "relation", "tail", "distance", ""], rows)]
        for number, answer in enumerate(self, 1):
            if answer.explanation is not None:
                title = printable(f"{shown(answer.head)} {answer.relation} {shown(answer.tail)}")
                parts.append(f"{number}. {title}\n{answer.explanation}")
        return "\n\n".join(parts)


class Answerer:
    """Finds the nearest answers to queries. Every split of `facts` counts as known."""

    def __init__(self, model: EdgeModel, facts: Facts) -> None:
        self.model, self.facts = model, facts
        triples = facts.known()
        self.known = KnownAnswers(triples, len(facts.entities), len(facts.relations))
        self._reflexive = set(triples[triples[:, 0] == triples[:, 2], 1].tolist())

    def best(
        self, anchor: np.ndarray, relation: np.ndarray, k: int, include_known: bool = False
    ) -> Iterator[tuple[int, list[Prediction]]]:
        """Each query's position and its `k` best answers, in order of relation.

        A query for a head has `relation + num_relations`. An entity answers its own query only
        in a relation that is known to hold between some entity and itself.
        """
        order = np.argsort(relation, kind="stable")
        anchor, relation = anchor[order], relation[order]
        spans = self.known.spans(anchor, relation)
        for block, candidates, distances in distance_blocks(
            self.model, self.facts, anchor, relation
        ):
            distances.nan_to_num_(torch.inf, torch.inf)
            for query, row in enumerate(distances, block.start):
                known = self.known.answers[slice(*spans[query])]
                own, directed = int(anchor[query]), int(relation[query])
                if not include_known:
                    row[known - candidates.start] = torch.inf
                if own in candidates and directed % self.model.num_relations not in self._reflexive:
                    row[own - candidates.start] = torch.inf
                nearest, columns = row.topk(min(k, len(row)), largest=False)
                found = zip(nearest.tolist(), (columns + candidates.start).tolist(), strict=True)
                yield (
                    int(order[query]),
                    [
                        self._named(own, directed, answer, distance, answer in known)
                        for distance, answer in sorted(found)
                        if np.isfinite(distance)
                    ],
                )

    def _named(
        self, anchor: int, directed: int, answer: int, distance: float, known: bool
    ) -> Prediction:
        for_head, relation = divmod(directed, self.model.num_relations)
        head, tail = (answer, anchor) if for_head else (anchor, answer)
        entities = self.facts.entities
        return Prediction(
            entities[head], self.facts.relations[relation], entities[tail], distance, known
        )
