"""What fitting a scorer leaves, and how a run keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from dglkepa.rules.mining import Rules
from dglkepa.scoring.ranker import Ranker
from dglkepa.scoring.reading import Reading

_NETWORKS = ("ranker", "new_triples", "known_triples")


@dataclass(frozen=True, eq=False)
class Learnt:
    """A part is None where the graph had too few facts to fit it on."""

    rules: Rules
    ranker: Ranker | None = None
    """Scores a query's candidates. Without it they are ordered by distance."""
    calibration: np.ndarray | None = None
    """From their scores to probabilities."""
    new_triples: Ranker | None = None
    known_triples: Ranker | None = None
    """These two give a triple's log odds of being true. The second reads nothing of the model."""
    examples: dict[str, int] = field(default_factory=dict)
    """How many triples of each kind `new_triples` was fitted on."""
    reading: Reading = field(default_factory=Reading)
    """Which texts and attributes the networks have columns for."""

    def to_tensors(self) -> dict[str, Tensor]:
        arrays = {f"rules:{name}": part for name, part in self.rules._asdict().items()}
        arrays |= {f"examples:{name}": np.array(count) for name, count in self.examples.items()}
        if self.calibration is not None:
            arrays["calibration:weights"] = self.calibration
        tensors = {name: torch.from_numpy(part) for name, part in arrays.items()}
        for name in _NETWORKS:
            if network := getattr(self, name):
                tensors |= network.state_dict(prefix=f"{name}:")
        return tensors | self.reading.to_tensors()

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], num_relations: int) -> "Learnt":
        def part(name: str) -> dict[str, Tensor]:
            return {
                key.split(":")[1]: each
                for key, each in tensors.items()
                if key.startswith(f"{name}:")
            }

        rules = Rules(**{name: each.numpy() for name, each in part("rules").items()})
        rules.check(num_relations)
        ranker, new, known = (Ranker.load(part(name)) if part(name) else None for name in _NETWORKS)
        calibration = part("calibration")["weights"].numpy() if part("calibration") else None
        examples = {name: int(count) for name, count in sorted(part("examples").items())}
        return cls(rules, ranker, calibration, new, known, examples, Reading.from_parts(part))
