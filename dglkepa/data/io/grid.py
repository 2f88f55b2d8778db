"""Rows of text cells that remember where they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.errors import InputError

Mask = NDArray[np.bool_]


def as_mask(flags: pa.ChunkedArray) -> Mask:
    return np.asarray(pc.fill_null(flags, False), dtype=bool)


def is_blank(cells: pa.ChunkedArray) -> Mask:
    return ~as_mask(pc.not_equal(cells, ""))


def spelled(cells: pa.ChunkedArray, spellings: tuple[str, ...]) -> Mask:
    """Which cells, in lower case, are among `spellings`."""
    return as_mask(pc.is_in(pc.utf8_lower(cells), pa.array(spellings)))


def is_numeric(cells: pa.ChunkedArray) -> bool:
    """Whether a column holds only numbers, dates and blanks."""
    pattern = r"^([-+]?[.,]?\d[-+\d.,:/ TZeE]*|-?inf|nan|NaN|NA)?$"
    return bool(as_mask(pc.match_substring_regex(cells.unique(), pattern).fill_null(True)).all())


def repeated(text: str, count: int) -> pa.ChunkedArray:
    return pa.chunked_array([pa.repeat(text, count)])


def joined(columns: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One column after another, without copying."""
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns of strings. A cell is null where its row ended before it."""

    columns: list[pa.ChunkedArray]
    origin: str
    """The file, or what kind of object."""
    numbers: NDArray[np.int64]
    """Each row's line in a text file, or else its position, from 1."""
    unit: str = "line"
    header: list[str] | None = None
    """Known from the start for a data frame or Parquet, and yet to be found in a text file."""
    notes: tuple[str, ...] = ()
    name: str = ""
    """What a file is called, without its suffixes. Objects have no name."""
    comments: tuple[str, ...] = ()
    """The comment lines at the top of a text file."""

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, row: int) -> str:
        return f"{self.origin}, {self.unit} {self.numbers[row]}"

    def row(self, row: int) -> list[str]:
        return [column[row].as_py() or "" for column in self.columns]

    def keep(self, rows: Mask) -> Self:
        if rows.all():
            return self
        columns = [column.filter(pa.array(rows)) for column in self.columns]
        return replace(self, columns=columns, numbers=self.numbers[rows])

    def select(self, places: Sequence[int]) -> Self:
        header = self.header and [self.header[at] for at in places]
        return replace(self, columns=[self.columns[at] for at in places], header=header)

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def without_blanks(self) -> Self:
        """Without empty rows, and without empty columns at the right."""
        blank = [is_blank(column) for column in self.columns]
        while self.header is None and len(blank) > 1 and blank[-1].all():
            blank.pop()
        narrowed = replace(self, columns=self.columns[: len(blank)])
        return narrowed.keep(~np.logical_and.reduce(blank))


def refuse_short_rows(grid: Grid) -> None:
    short = np.logical_or.reduce([as_mask(cells.is_null()) for cells in grid.columns])
    if short.any():
        row = int(short.argmax())
        found = sum(cells[row].is_valid for cells in grid.columns)
        raise InputError(
            f"{grid.where(row)} has {found} of {len(grid.columns)} cells.{title_hint(grid, row)}"
        )


def title_hint(grid: Grid, row: int) -> str:
    """For a message on a row that lacks cells."""
    if row or grid.header is not None or not grid.name:
        return ""
    return " If it is a title, remove it, or put a header below it."
