"""Circle evidence: how much nearer an answer comes for the circles that it would close."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.candidates import EntitySet
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.index import Graph
from dglkepa.ops.paths import BEST
from dglkepa.structure.rules import Rules

_LEAST_TELLING = 0.003
"""A confidence counts by its logarithm, from about here up."""


@dataclass(frozen=True, eq=False)
class Circles:
    """What a run keeps: the rules, and a row of weights for each relation and each reverse."""

    rules: Rules
    weights: Tensor
    """In units of distance. All are zero where the evidence validated worse."""

    def to_tensors(self) -> dict[str, Tensor]:
        parts = {name: getattr(self.rules, name) for name in ("steps", "starts", "counts")}
        return {name: torch.from_numpy(p) for name, p in parts.items()} | {"weights": self.weights}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> "Circles":
        parts = {name: part.numpy() for name, part in tensors.items() if name != "weights"}
        return cls(Rules(**parts), tensors["weights"])


class Reached(NamedTuple):
    """Cells of a block of distances, and the features of their evidence."""

    rows: Tensor
    columns: Tensor
    features: Tensor


class CircleEvidence:
    """Follows the rules through a graph. Relations are directed, as in `Queries`."""

    def __init__(self, circles: Circles, graph: Graph) -> None:
        self.circles, self.graph = circles, graph

    @classmethod
    def within(cls, triples: Triples, facts: Facts, circles: Circles) -> "CircleEvidence":
        return cls(circles, facts.index(triples).graph)

    def reached(self, anchor: np.ndarray, relation: np.ndarray, candidates: EntitySet) -> Reached:
        rows, entities, tallies = self.circles.rules.tallies(self.graph, anchor, relation)
        if len(candidates) < len(self.graph.step_bits):
            fitting = candidates.columns[entities] >= 0
            rows, entities, tallies = rows[fitting], entities[fitting], tallies[fitting]
        scale = torch.tensor([np.e - 1] * BEST + [1 / _LEAST_TELLING] * (tallies.shape[1] - BEST))
        features = torch.from_numpy(tallies).mul_(scale).add_(1).log_()
        columns = torch.from_numpy(candidates.columns[entities]).long()
        return Reached(torch.from_numpy(rows), columns, features)

    def subtract(
        self, distances: Tensor, anchor: np.ndarray, relation: np.ndarray, candidates: EntitySet
    ) -> None:
        """Take the evidence off a block of distances, in place."""
        rows, columns, features = self.reached(anchor, relation, candidates)
        weights = self.circles.weights[torch.from_numpy(relation)].index_select(0, rows)
        cells = rows.to(distances.device), columns.to(distances.device)
        distances[cells] -= features.mul_(weights).sum(1).to(distances.device)
