"""Triples by name, with what the scorer says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from typing import Any, overload

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.names import shown_apart
from dglkepa.rules.wording import Explanation
from dglkepa.tasks.sheets import data_frame, write_sheet
from dglkepa.text import printable, table

_ALWAYS = ("head", "relation", "tail", "score", "distance", "known")
_ROWS_AT_ONCE = 20_000
FEW_FACTS = 3
"""An entity with fewer is marked in lists."""
FEW_FACTS_MEANS = (
    f"few_facts counts the facts of an entity with under {FEW_FACTS}: little is known of it."
)


@dataclass(frozen=True)
class Prediction:
    head: str
    relation: str
    tail: str
    score: float | None = None
    """What a list is ordered by. Higher is more plausible. None only where there is a `problem`."""
    probability: float | None = None
    distance: float | None = None
    """The model's. Lower is more plausible."""
    known: bool = False
    """Whether the graph already holds it, in any split."""
    circles: float | None = None
    """In the answer to a query: `score` + `distance`, which is what the graph's evidence adds."""
    log_odds: float | None = None
    """`score` again, where that compares triples of different queries."""
    query: int | None = None
    """Which of a file's queries it answers, from 1."""
    problem: str | None = None
    """Why a row of a file could not be scored or answered."""
    explanation: Explanation | None = None
    few_facts: str | None = None
    """Which end has fewer than three facts, if any: as in "head: 1" or "head: 0, tail: 2"."""

    def to_dict(self) -> dict[str, Any]:
        values = {k: value for k, value in vars(self).items() if k in _ALWAYS or value is not None}
        if self.explanation is not None:
            del values["explanation"]
            values["evidence"] = self.explanation.to_dict()["evidence"]
        return values

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]


def named(facts: Facts, triples: Triples, **columns: np.ndarray) -> list[Prediction]:
    """A prediction for each triple. `columns` hold its further fields, with NaN for None."""
    entities, relations = facts.entities, facts.relations
    values = (np.where(each != each, None, each).tolist() for each in columns.values())  # type: ignore[call-overload]
    marks = (
        ", ".join(
            f"{end}: {n}" for end, n in zip(("head", "tail"), ends, strict=True) if n < FEW_FACTS
        )
        for ends in facts.degrees[triples[:, ::2]].tolist()
    )
    return [
        Prediction(
            entities[head],
            relations[relation],
            entities[tail],
            few_facts=mark or None,
            **dict(zip(columns, row, strict=True)),
        )
        for (head, relation, tail), mark, *row in zip(triples.tolist(), marks, *values, strict=True)
    ]


@dataclass(frozen=True, repr=False)
class Predictions(Sequence[Prediction]):
    """Triples in order. It prints as a table."""

    answers: Sequence[Prediction]
    facts: Facts = field(compare=False)
    """The graph, for its display names."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on how the list was made."""
    details: dict[str, Any] = field(default_factory=dict)
    """Figures on the whole list, by their keys in `to_dict`."""

    @overload
    def __getitem__(self, index: int) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice) -> "Predictions": ...
    def __getitem__(self, index: int | slice) -> "Prediction | Predictions":
        if isinstance(index, slice):
            return replace(self, answers=self.answers[index])
        return self.answers[index]

    def __len__(self) -> int:
        return len(self.answers)

    def __iter__(self) -> Iterator[Prediction]:
        return iter(self.answers)

    @property
    def _labels(self) -> dict[str, dict[str, str]]:
        """The display names for each column that has any."""
        entities, relations = self.facts.display_names, self.facts.relation_display_names
        parts = {"head": entities, "relation": relations, "tail": entities}
        return {part: labels for part, labels in parts.items() if labels}

    def to_dict(self) -> dict[str, Any]:
        def labels(answer: Prediction) -> dict[str, str]:
            names = {part: each.get(getattr(answer, part)) for part, each in self._labels.items()}
            return {f"{part}_label": name for part, name in names.items() if name is not None}

        rows = [answer.to_dict() | labels(answer) for answer in self.answers]
        return {"predictions": rows, **self.details, "notes": list(self.notes)}

    def columns(self) -> dict[str, list[Any]]:
        """The fields in use, as `pandas.DataFrame` takes them."""
        columns = self._fields()
        if (self.facts.degrees < FEW_FACTS).any():  # in every part of a long file alike
            columns["few_facts"] = [answer.few_facts or "" for answer in self.answers]
        for part, labels in self._labels.items():
            columns[f"{part}_label"] = [labels.get(name) for name in columns[part]]
        if any(answer.explanation for answer in self.answers):
            found = (each.explanation.evidence if each.explanation else [] for each in self)
            columns["evidence"] = [
                "\n".join(f"{each.kind}: {each.text}" for each in row) for row in found
            ]
        return columns

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a row for each triple."""
        return data_frame(self[:].columns())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write a .csv, .tsv or .parquet file at `path`. One that exists needs `overwrite`."""
        step = max(1, len(self)) if isinstance(self.answers, list) else _ROWS_AT_ONCE
        parts = (
            self[first : first + step].columns() for first in range(0, max(1, len(self)), step)
        )
        write_sheet(path, parts, overwrite)

    def _fields(self) -> dict[str, list[Any]]:
        names = [each.name for each in fields(Prediction) if each.name != "explanation"]
        columns = {name: [getattr(answer, name) for answer in self.answers] for name in names}
        return {
            name: values
            for name, values in columns.items()
            if name in _ALWAYS or any(value is not None for value in values)
        }

    def __repr__(self) -> str:
        return "\n\n".join([*self._parts(), *filter(None, ["\n".join(map(printable, self.notes))])])

    def _parts(self) -> list[str]:
        if not self.answers:
            return ["No new answers."]
        columns = self[:]._fields()
        for part, labels in self._labels.items():
            columns[part] = shown_apart(columns[part], labels)
        if "query" in columns:
            columns = {"query": columns.pop("query"), **columns}
        for name in "known", "problem", "circles", "log_odds":
            columns.pop(name, None)
        remarks = [answer.problem or ("known" if answer.known else "") for answer in self]
        if any(remarks):
            columns["note"] = remarks
        parts = [table(list(columns), zip(*columns.values(), strict=True))]
        if "few_facts" in columns:
            parts[0] += f"\n{FEW_FACTS_MEANS}"
        for row, answer in enumerate(self.answers):
            if answer.explanation is not None:
                title = " ".join(columns[part][row] for part in ("head", "relation", "tail"))
                parts.append(f"{row + 1}. {printable(title)}\n{answer.explanation}")
        return parts
