"""Ranks summed up."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from dglkepa.data.names import shown
from dglkepa.text import printable, table

Metrics = dict[str, float]
STRUCTURES = {
    "one_relation_circle": "one-relation circle",
    "multi_relation_circle": "multi-relation circle",
    "hierarchy": "hierarchy",
    "none": "no circle or hierarchy",
}
_NAMES_SHOWN = 5


def metrics(ranks: np.ndarray) -> Metrics:
    """MRR, MR and Hits@k. A tie's mean rank counts as a hit only if it is at most k."""
    ranks = ranks[~np.isnan(ranks)]
    count = len(ranks) or np.nan
    hits = {f"hits@{k}": int(np.count_nonzero(ranks <= k)) / count for k in (1, 3, 10)}
    return {"mrr": float((1 / ranks).sum()) / count, "mr": float(ranks.sum()) / count, **hits}


def _summary(ranks: np.ndarray) -> dict[str, Any]:
    def both(raw: np.ndarray, filtered: np.ndarray) -> dict[str, Metrics]:
        return {"filtered": metrics(filtered), "raw": metrics(raw)}

    with_circles = both(*ranks[4:6]) if len(ranks) > 4 else None
    return {"ranked": ranks.shape[-1], **both(*ranks[:2]), "with_circles": with_circles}


def _groups(ranks: np.ndarray, members: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    picked = {name: ranks[..., which] for name, which in members.items()}
    return {name: _summary(part) for name, part in picked.items() if part.size}


def _by_structure(
    ranks: np.ndarray, structures: Callable[[], Mapping[str, np.ndarray]]
) -> dict[str, dict[str, Any]]:
    return _groups(ranks, structures())


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Link prediction metrics. Each group has `ranked`, `filtered`, `raw` and `with_circles`."""

    split: str
    ranked: int
    unseen: int
    """How many of the ranked triples have an entity that training never saw."""
    in_train: int
    mirror_in_train: int
    """How many are training triples too, and how many others mirror one."""
    untested_relations: list[str]
    """Those with no triple in this split."""
    filtered: Metrics
    raw: Metrics
    ties: dict[str, Any]
    """The `rule`, and `filtered` if every tie took its `best` rank, or its `worst`."""
    with_circles: dict[str, Metrics] | None
    """`filtered` and `raw` by the scorer. Those above are the embedding's alone."""
    by_side: dict[str, dict[str, Any]]
    by_relation: dict[str, dict[str, Any]]
    structures: Callable[[], dict[str, dict[str, Any]]] = field(compare=False)
    """Gives `by_structure`, which takes a search of the graph, and so waits until it is read."""
    each: np.ndarray = field(compare=False)
    """Each triple's filtered reciprocal rank, as the mean of its two sides."""
    each_as_answered: np.ndarray = field(compare=False)
    """The same by the scorer, where there is one."""
    relation_labels: Mapping[str, str] = field(compare=False)

    pairs: dict[str, Any] | None = None
    """With a target: `auroc` and `auprc` among all its pairs, and the same `by_degree`."""
    negatives: float | None = None
    """If the candidates were given: how many a query had, on average."""

    @classmethod
    def of(
        cls,
        split: str,
        ranks: np.ndarray,
        relations: Mapping[str, np.ndarray],
        structures: Callable[[], Mapping[str, np.ndarray]],
        **caveats: Any,
    ) -> "Evaluation":
        """From what `rank` gives, and the triples of each relation and of each structure."""

        return cls(
            split=split,
            **caveats,
            ties={"rule": "mean rank", "best": metrics(ranks[2]), "worst": metrics(ranks[3])},
            by_side={
                name: _summary(ranks[:, at])
                for name, at in (("head", 1), ("tail", 0))
                if np.isfinite(ranks[0, at]).any()
            },
            by_relation=_groups(ranks, relations),
            structures=partial(_by_structure, ranks, structures),
            each=np.nanmean(1 / ranks[1], 0),
            each_as_answered=np.nanmean(1 / ranks[5 if len(ranks) > 4 else 1], 0),
            **_summary(ranks),
        )

    @cached_property
    def by_structure(self) -> dict[str, dict[str, Any]]:
        return self.structures()

    @property
    def notes(self) -> list[str]:
        """Sentences that belong beside the figures."""
        counts = {
            "are in train too, so the figures flatter": self.in_train,
            "have their mirror, the same fact turned round, in train": self.mirror_in_train,
            "have an entity that training lacks": self.unseen,
        }
        notes = [f"{count:,} of these triples {what}." for what, count in counts.items() if count]
        if self.negatives is not None:
            notes.append(
                f"Ranked among given candidates: {self.negatives:.4g} a query, on average."
            )
        if untested := self.untested_relations:
            names = [shown(name, self.relation_labels) for name in untested[:_NAMES_SHOWN]]
            listed = ", ".join(names) + ", ..." * (len(untested) > len(names))
            notes.append(
                f"Relations with no {self.split} triples, of which this says nothing: "
                f"{len(untested):,} ({listed})."
            )
        best, worst = (f"{self.ties[case]['mrr']:.3f}" for case in ("best", "worst"))
        spread = f" The MRR is {worst} at their worst rank, and {best} at their best."
        return [*notes, "Ties take the mean rank." + spread * (best != worst)]

    def to_dict(self) -> dict[str, Any]:
        return {key: deepcopy(self[key]) for key in self._keys()}

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key) if key in self._keys() else vars(self)[key]

    def _keys(self) -> list[str]:
        return [*(each.name for each in fields(self) if each.compare), "by_structure", "notes"]

    def describe(self, by_relation: bool = False) -> str:
        groups = {f"{side}s": group for side, group in self.by_side.items()}
        groups |= {STRUCTURES[name]: group for name, group in self.by_structure.items()}
        rows = [
            ["filtered", self.ranked, *self.filtered.values()],
            *([f"  {name}", *_filtered_row(group)] for name, group in groups.items()),
            ["raw", self.ranked, *self.raw.values()],
        ]
        if self.with_circles:
            combined = self.with_circles["filtered"].values()
            rows.append(["filtered, by the scorer", self.ranked, *combined])
        columns = ["triples", "MRR", "MR", "Hits@1", "Hits@3", "Hits@10"]
        parts = [table([self.split, *columns], rows)]
        if pairs := self.pairs:
            about = "about " * pairs["sampled"]
            title = f"{pairs['true']:,} facts among {about}{pairs['pairs']:,} pairs"
            judges = {"by the scorer": pairs, "by the two degrees": pairs["by_degree"]}
            parts.append(
                table(
                    [title, "AUROC", "AUPRC"],
                    [[k, v["auroc"], v["auprc"]] for k, v in judges.items()],
                )
            )
        guide = (
            "The scorer's row is how `predict` ranks. The rows above it are the embedding's alone."
        )
        parts.append("\n".join(map(printable, [guide] * bool(self.with_circles) + self.notes)))
        if by_relation:
            rows = [
                [shown(name, self.relation_labels), *_filtered_row(group)]
                for name, group in self.by_relation.items()
            ]
            parts.append(table(["filtered, by relation", *columns], rows))
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return self.describe()


def _filtered_row(group: dict[str, Any]) -> list[float]:
    return [group["ranked"], *group["filtered"].values()]
