"""Workbooks. A sheet has the path `graph.xlsx/edges`, as if the workbook were a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dglkepa.data.io.compression import is_file, open_bytes, plain_name
from dglkepa.data.io.grid import Grid
from dglkepa.data.limits import check_size
from dglkepa.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_workbook(path: Path) -> bool:
    return plain_name(path).suffix.lower() in WORKBOOK_SUFFIXES and is_file(path)


def sheets_in(path: Path) -> list[Path]:
    """The sheets that are not empty."""
    with _opened(path) as book:
        return [path / name for name in book.sheet_names if _sheet(book, name).height]


def read_sheet(path: Path) -> Grid:
    with _opened(path.parent) as book:
        if path.name not in book.sheet_names:
            raise InputError(
                f"{path.parent} has no sheet {path.name!r}. It has {', '.join(book.sheet_names)}."
            )
        sheet = _sheet(book, path.name)
        check_size(8 * sheet.height * sheet.width, str(path))
        rows = sheet.to_python()
    columns = [pa.chunked_array([list(map(_text, cells))]) for cells in zip(*rows, strict=True)]
    numbers = np.arange(len(rows)) + 1 + (sheet.start[0] if sheet.start else 0)
    if not rows or not len(grid := Grid(columns, str(path), numbers, "row").without_blanks()):
        raise InputError(f"{path} is empty. It needs at least one row.")
    return grid


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _text(value: object) -> str:
    """A spreadsheet stores 7 as 7.0."""
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else str(value).strip()


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        with open_bytes(path) as file:
            yield CalamineWorkbook.from_filelike(BytesIO(file.read()))
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
