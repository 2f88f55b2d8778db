"""The column that says which triples are true."""

from itertools import product

import numpy as np

from dglkepa.data.io.grid import Grid, Mask, is_blank, spelled
from dglkepa.data.io.headers import WEIGHT, Column
from dglkepa.errors import InputError


def _spellings(*numbers: str) -> tuple[str, ...]:
    """Whole numbers as spreadsheets and NumPy write them: 1, 1.0, 1,00, 1.00e+00."""
    decimals = ["", *(mark + "0" * zeros for mark in ".," for zeros in range(1, 19))]
    return tuple(map("".join, product(numbers, decimals, ("", "e+00"))))


_ONE = _spellings("1", "+1")
_MINUS_ONE = _spellings("-1", "−1")
_TRUE = (*_ONE, "true", "yes")
_FALSE = (*_MINUS_ONE, *_spellings("0"), "false", "no")

LABEL = Column(
    "label",
    ("truth", "is_true", "true", "correct"),
    required=False,
    may_be_empty=True,
    spellings=_TRUE + _FALSE,
)
NEGATED = Column("negated")
# Headers that say "label" only above 1 and -1.
_VERDICT = Column(
    "verdict", ("is_correct", "is_valid", "valid", "gold", "ground_truth", "class", "y")
)


def spare_labels(grid: Grid, taken: dict[str, int], chosen: bool) -> int | None:
    """A column that was not taken but seems to hold labels: passed over, false would become true.

    If the user has `chosen` the columns, it takes more to overrule them.
    """
    for place, cells in enumerate(grid.columns):
        if place in taken.values():
            continue
        if place in LABEL.positions(grid.header or []):
            # Two values in unknown words, such as "pos" and "neg", are hardly captions.
            two_classes = not chosen and len(cells.unique()) == 2 and not is_blank(cells).any()
            if two_classes or spelled(cells, LABEL.spellings).all():
                return place
        elif spelled(cells, _ONE + _MINUS_ONE).all() and spelled(cells, _MINUS_ONE).any():
            header = grid.header[place] if grid.header else ""
            if not header or header.isdecimal() or _VERDICT.positions([header]):
                return place
            if not chosen and not WEIGHT.positions([header]) and "weight" not in header.lower():
                raise InputError(
                    f"{grid.origin} has 1 and -1 under {header!r}, which may be labels or weights. "
                    "Name the head, relation and tail with --columns, and this column as a fourth "
                    "if -1 marks a false triple."
                )
    return None


def read_truth(grid: Grid, places: dict[str, int]) -> Mask | None:
    """Which rows are true, if a column of labels or KGX's `negated` says so."""
    true = read_labels(grid, places["label"]) if "label" in places else None
    if "negated" not in places:
        return true
    cells = grid.columns[places["negated"]]
    negated = spelled(cells, _TRUE)
    if (unclear := ~(negated | spelled(cells, _FALSE) | is_blank(cells))).any():
        row = int(unclear.argmax())
        raise InputError(
            f"{grid.where(row)} has {cells[row].as_py()[:40]!r} under negated, which must be "
            "true, false or empty."
        )
    return ~negated if true is None else true & ~negated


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
