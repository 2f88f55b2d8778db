"""The column that says which triples are true."""

import numpy as np

from dglkepa.data.columns import Column
from dglkepa.data.grid import Grid, Mask, spelled
from dglkepa.errors import InputError

_ONE = ("1", "+1", "1.0", "1.00", "1,0", "1,00")
_MINUS_ONE = ("-1", "−1", "-1.0", "-1.00", "-1,0", "-1,00")
_TRUE = (*_ONE, "true", "yes")
_FALSE = (*_MINUS_ONE, "0", "0.0", "0.00", "0,0", "0,00", "false", "no")

LABEL = Column(
    "label",
    ("truth", "is_true", "true", "correct"),
    required=False,
    may_be_empty=True,
    spellings=_TRUE + _FALSE,
)


def spare_labels(grid: Grid, taken: dict[str, int]) -> int | None:
    """A column of labels that nobody asked for. Passing it over would make false triples facts."""
    for place, cells in enumerate(grid.columns):
        if place not in taken.values() and spelled(cells[:1], LABEL.spellings).all():
            if (
                place in LABEL.positions(grid.header or [])
                and spelled(cells, LABEL.spellings).all()
            ):
                return place
            if spelled(cells, _MINUS_ONE).any() and spelled(cells, _ONE + _MINUS_ONE).all():
                return place
    return None


def read_labels(grid: Grid, place: int) -> Mask:
    """Which rows are true."""
    true, false = (spelled(grid.columns[place], spellings) for spellings in (_TRUE, _FALSE))
    if not (true | false).all():
        row = int(np.argmin(true | false))
        raise InputError(
            f"{grid.where(row)} has {grid.row(row)[place][:40]!r} in column {place + 1}, where a "
            "label is 1 or -1. If that column is not a label, say which are the head, relation "
            "and tail with --columns, by header or by position, as in --columns 1,2,3."
        )
    return true
