"""The column that says which triples are true."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.columns import Column
from dglkepa.data.grid import Grid, Mask, as_mask
from dglkepa.errors import InputError

LABEL = Column("label", ("truth", "is_true", "true", "correct", "y"), required=False)

_TRUE = ("1", "+1", "1.0", "1.00", "1,0", "1,00", "true", "yes")
_MINUS_ONE = ("-1", "−1", "-1.0", "-1.00", "-1,0", "-1,00")
_FALSE = (*_MINUS_ONE, "0", "0.0", "0.00", "0,0", "0,00", "false", "no")


def find_labels(grid: Grid, places: dict[str, int], chosen: bool) -> Mask | None:
    """Which rows are true, or None for a table with no labels.

    `places` holds the columns taken so far, and `chosen` says that the user named them.
    """
    spare = [at for at in range(len(grid.columns)) if at not in places.values()]
    if LABEL.name in places:
        place = places[LABEL.name]
        by_header = not chosen and place in LABEL.positions(grid.header or [])
        # A column headed "label" may well be a caption.
        if not by_header or _among(grid.columns[place], _TRUE + _FALSE).any():
            return _parse(grid, place)
    for place in spare:
        cells = grid.columns[place]
        if _among(cells[:100], _TRUE + _FALSE).all():
            named = place in LABEL.positions(grid.header or [])
            signs = _among(cells, _MINUS_ONE).any() and _among(cells, _TRUE + _MINUS_ONE).all()
            if named or signs:
                return _parse(grid, place)
    return None


def _among(cells: pa.ChunkedArray, spellings: tuple[str, ...]) -> Mask:
    return as_mask(pc.is_in(pc.utf8_lower(cells), pa.array(spellings)))


def _parse(grid: Grid, place: int) -> Mask:
    true, false = (_among(grid.columns[place], spellings) for spellings in (_TRUE, _FALSE))
    if not (true | false).all():
        row = int(np.argmin(true | false))
        raise InputError(
            f"{grid.where(row)} has {grid.row(row)[place][:40]!r} in column {place + 1}, where a "
            "label is 1 or -1. If that column is not a label, say which are the head, relation "
            "and tail with --columns, by header or by position, as in --columns 1,2,3."
        )
    return true
