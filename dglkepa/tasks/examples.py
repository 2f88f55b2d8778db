"""Triples labelled true or false: a run's own, or a user's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.io.tables import read_triples
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError
from dglkepa.tasks.queries import problems_note, row_ids


@dataclass(frozen=True, eq=False)
class Examples:
    true: Triples
    false: Triples
    skipped: int = 0
    """Rows left out for a name that the run lacks."""
    notes: tuple[str, ...] = ()

    @property
    def triples(self) -> Triples:
        return np.concatenate([self.true, self.false])

    @property
    def labels(self) -> np.ndarray:
        return np.repeat([True, False], [len(self.true), len(self.false)])


def read_examples(
    facts: Facts, split: str, source: Any = None, options: ReadOptions | None = None
) -> Examples:
    """The distinct rows of `source`, which are true unless labelled; or else the run's `split`."""
    if source is None:
        return Examples(getattr(facts, split), getattr(facts, f"false_{split}"))
    table = read_triples(source, options)
    triples, problems = rows = row_ids(table, Names(facts))
    left_out = problems_note(f"Rows of {split} left out", table, problems)
    usable = rows.usable
    if not usable.any():
        raise InputError(f"The run can take none of these triples. {left_out[0]}")
    labels = np.ones(len(triples), dtype=bool) if table.labels is None else table.labels
    true, false = distinct(triples[usable & labels]), distinct(triples[usable & ~labels])
    notes = [*table.notes, *left_out]
    if repeats := usable.sum() - len(true) - len(false):
        notes.append(f"Duplicate rows dropped from {split}: {repeats:,}.")
    if trained := facts.index(facts.train).holds(true).sum():
        notes.append(f"True {split} triples that the model was trained on: {trained:,}.")
    return Examples(true, false, skipped=len(problems), notes=tuple(notes))
