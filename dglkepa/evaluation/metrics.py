"""Ranks summed up."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from dglkepa.text import table

Metrics = dict[str, float]


def metrics(ranks: np.ndarray) -> Metrics:
    """MRR, MR and Hits@k. A tie's mean rank counts as a hit only if it is at most k."""
    hits = {f"hits@{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), "mr": float(np.mean(ranks)), **hits}


def _summary(ranks: np.ndarray) -> dict[str, Any]:
    def both(raw: np.ndarray, filtered: np.ndarray) -> dict[str, Metrics]:
        return {"filtered": metrics(filtered), "raw": metrics(raw)}

    with_circles = both(*ranks[2:]) if len(ranks) > 2 else None
    return {"ranked": ranks.shape[-1], **both(*ranks[:2]), "with_circles": with_circles}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Link prediction metrics. Each group has `ranked`, `filtered`, `raw` and `with_circles`."""

    split: str
    ranked: int
    unseen: int
    """How many of the ranked triples have an entity that training never saw."""
    filtered: Metrics
    raw: Metrics
    with_circles: dict[str, Metrics] | None
    """`filtered` and `raw` with circle evidence. Those above are the embedding's alone."""
    by_side: dict[str, dict[str, Any]]
    by_relation: dict[str, dict[str, Any]]
    by_structure: dict[str, dict[str, Any]]
    each: np.ndarray = field(compare=False)
    """Each triple's filtered reciprocal rank, as the mean of its two sides."""

    @classmethod
    def of(
        cls,
        split: str,
        ranks: np.ndarray,
        unseen: int,
        relations: Mapping[str, np.ndarray],
        structures: Mapping[str, np.ndarray],
    ) -> "Evaluation":
        """From what `rank` gives, and the triples of each relation and of each structure."""

        def groups(members: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
            picked = {name: ranks[..., which] for name, which in members.items()}
            return {name: _summary(part) for name, part in picked.items() if part.size}

        return cls(
            split=split,
            unseen=unseen,
            by_side={"head": _summary(ranks[:, 1]), "tail": _summary(ranks[:, 0])},
            by_relation=groups(relations),
            by_structure=groups(structures),
            each=(1 / ranks[1]).mean(0),
            **_summary(ranks),
        )

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "each"}

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def describe(self, by_relation: bool = False) -> str:
        groups = {f"{side}s": group for side, group in self.by_side.items()}
        groups |= {name.replace("_", " "): group for name, group in self.by_structure.items()}
        rows = [
            ["filtered", self.ranked, *self.filtered.values()],
            *([f"  {name}", *_filtered_row(group)] for name, group in groups.items()),
            ["raw", self.ranked, *self.raw.values()],
        ]
        if self.with_circles:
            combined = self.with_circles["filtered"].values()
            rows.append(["filtered, with circles", self.ranked, *combined])
        columns = ["triples", "MRR", "MR", "Hits@1", "Hits@3", "Hits@10"]
        parts = [table([self.split, *columns], rows)]
        if self.unseen:
            parts.append(f"{self.unseen:,} of these triples have an entity that training lacks.")
        if by_relation:
            rows = [[name, *_filtered_row(group)] for name, group in self.by_relation.items()]
            parts.append(table(["filtered, by relation", *columns], rows))
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return self.describe()


def _filtered_row(group: dict[str, Any]) -> list[float]:
    return [group["ranked"], *group["filtered"].values()]
