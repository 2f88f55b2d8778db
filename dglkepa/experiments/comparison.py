"""Runs summed up: means, spreads and Wilcoxon's signed-rank test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import wilcoxon

from dglkepa.text import table

_TITLES = {"mrr": ("MRR", "by the scorer"), "accuracy": ("accuracy", "by the scorer")}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One run. `score` is the embedding's alone, and `with_graph` has the graph's evidence too."""

    data: str
    model: str
    value: float | None
    """Of the swept setting."""
    seed: int
    metric: str
    score: float
    with_graph: float | None = None
    hits_at_10: float | None = None
    valid_score: float | None = None
    preset: str | None = None
    dim: int
    epochs: float
    ending: str
    parameters: int
    train_seconds: float
    seconds: float
    """With the race, checks, the scorer and the test; since the last start, if it was resumed."""
    each: Sequence[float]
    """The score of each held-out triple."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """The means over one model's seeds. `gain` and `p` are against the first model."""

    data: str
    model: str
    value: float | None
    metric: str
    seeds: int
    score: float
    spread: float | None
    """The standard deviation between seeds."""
    with_graph: float | None
    hits_at_10: float | None
    gain: float
    p: float | None
    """Over the held-out triples, each with its mean score."""
    parameters: int
    epochs: float
    train_seconds: float
    diverged: int


def signed_rank(differences: np.ndarray) -> float | None:
    """Wilcoxon's two-sided p. None where nothing differs."""
    differences = differences.round(9)
    return float(wilcoxon(differences[differences != 0]).pvalue) if differences.any() else None


@dataclass(frozen=True, repr=False)
class Comparison:
    """It prints as tables."""

    held_out: str
    swept: str | None
    rows: list[Row]
    overall: list[dict[str, Any]]
    """Each other model against the first, over the runs that share data, value and seed."""
    runs: list[dict[str, Any]]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], held_out: str, swept: str | None) -> "Comparison":
        cells, scores = defaultdict(list), defaultdict(list)
        for run in outcomes:
            cells[run.data, run.model, run.value].append(run)
            scores[run.model].append(run.score)
        first, *others = scores
        rows = [_row(runs, cells[data, first, value]) for (data, _, value), runs in cells.items()]
        gains = {model: np.subtract(scores[model], scores[first]) for model in others}
        overall = [
            {"model": model, "pairs": len(gain), "wins": int((gain > 0).sum())}
            | {"gain": float(gain.mean()), "p": signed_rank(gain)}
            for model, gain in gains.items()
        ]
        runs = [{k: value for k, value in vars(run).items() if k != "each"} for run in outcomes]
        return cls(held_out, swept, rows, overall, runs)

    @classmethod
    def from_dict(cls, found: dict[str, Any]) -> "Comparison":
        return replace(cls(**found), rows=[Row(**row) for row in found["rows"]])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def by_data(self) -> dict[str, list[Row]]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.data].append(row)
        return dict(groups)

    def title(self, row: Row) -> str:
        return f"{self.held_out} {_TITLES[row.metric][0]}"

    def __repr__(self) -> str:
        parts = [self._table(data, rows) for data, rows in self.by_data().items()]
        if self.overall and self.overall[0]["pairs"] > 1:
            header = [f"against {self.rows[0].model}, run by run", "pairs", "wins", "gain", "p"]
            parts.append(table(header, ([*row.values()] for row in self.overall)))
        if self.overall:
            parts.append(
                "p is Wilcoxon's, two-sided. Over triples it says whether these runs differ, not "
                "whether other seeds would.\n"
                "Run by run it does, but needs 6 pairs to fall below 0.05."
            )
        return "\n\n".join(parts)

    def _table(self, data: str, rows: list[Row]) -> str:
        columns = {"model": data, "value": self.swept, "score": self.title(rows[0]), "spread": "±"}
        columns |= {"gain": "gain", "p": "p, over triples", "hits_at_10": "Hits@10"}
        columns |= {"with_graph": _TITLES[rows[0].metric][1], "parameters": "parameters"}
        columns |= {"epochs": "epochs", "train_seconds": "seconds", "diverged": "diverged"}
        shown = [key for key in columns if key == "score" or any(vars(row)[key] for row in rows)]
        cells = ([_shown(key, vars(row)[key]) for key in shown] for row in rows)
        return table([str(columns[key]) for key in shown], cells)


def _shown(key: str, value: Any) -> Any:
    return round(value) if key in ("epochs", "train_seconds") else value


def _row(runs: list[Outcome], baseline: list[Outcome]) -> Row:
    def mean(key: str, among: list[Outcome] = runs) -> Any:
        values = [vars(run)[key] for run in among]
        return None if any(value is None for value in values) else np.mean(values, 0).tolist()

    means = ("score", "with_graph", "hits_at_10", "epochs", "train_seconds")
    return Row(
        **{key: vars(runs[0])[key] for key in ("data", "model", "value", "metric", "parameters")},
        **{key: mean(key) for key in means},
        seeds=len(runs),
        spread=float(np.std([run.score for run in runs], ddof=1)) if runs[1:] else None,
        gain=mean("score") - mean("score", baseline),
        p=signed_rank(np.subtract(mean("each"), mean("each", baseline))),
        diverged=sum(run.ending == "diverged" for run in runs),
    )
