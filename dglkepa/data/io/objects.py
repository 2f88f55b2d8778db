"""Tables that are already parsed: data frames, Arrow tables and lists of rows."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dglkepa.data.io.grid import Grid
from dglkepa.errors import InputError


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def read_object(source: Any) -> Grid:
    if is_instance(source, "pandas", "DataFrame"):
        if any(source.index.names) and not set(source.index.names) & set(source.columns):
            source = source.reset_index()
        columns = [
            _strings(column.astype(object).where(column.notna(), None))
            for _, column in source.items()
        ]
        return _grid(columns, "The data frame", [str(name) for name in source.columns])
    if hasattr(source, "__arrow_c_stream__"):
        return from_arrow(pa.table(source), "The table")
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        return from_rows(source.tolist() if hasattr(source, "tolist") else source, "The list")
    raise InputError(
        f"Cannot read triples from a {type(source).__name__}. Give a path, a data frame, "
        "a list of (head, relation, tail), a networkx graph or a DGL graph."
    )


def from_rows(source: Iterable[Any], origin: str, header: list[str] | None = None) -> Grid:
    rows = list(source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        header = list(dict.fromkeys(key for row in rows for key in row))
        rows = [[row.get(key) for key in header] for row in rows]
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not isinstance(row, Sequence | np.ndarray):
            raise InputError(f"{origin}, row {number} is {row!r}, not a sequence of names.")
        if len(row) != len(rows[0]):
            raise InputError(
                f"{origin}, row {number} has {len(row)} items where row 1 has {len(rows[0])}."
            )
    columns = [_strings(column) for column in zip(*rows, strict=True)]
    return _grid(columns, origin, header and [str(key) for key in header])


def from_arrow(table: pa.Table, origin: str) -> Grid:
    def text(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if not pa.types.is_floating(column.type):  # Arrow would spell 7.0 as 7
            try:
                return column.cast(pa.string()).fill_null("")
            except pa.ArrowException:
                pass
        return _strings(column.to_pylist())

    return _grid([text(column) for column in table.columns], origin, table.column_names)


def _strings(values: Iterable[Any]) -> pa.ChunkedArray:
    """Values as Python spells them. None and a float NaN are missing; the text "nan" is a name."""
    return pa.chunked_array([list(map(_text, values))], pa.string())


def _text(value: object) -> str:
    if isinstance(value, list | set | frozenset):  # as KGX spells several values
        return "|".join(map(_text, value if isinstance(value, list) else sorted(value, key=str)))
    return "" if value is None or (isinstance(value, float) and value != value) else str(value)


def _grid(columns: list[pa.ChunkedArray], origin: str, header: list[str] | None) -> Grid:
    if not columns or not len(columns[0]):
        raise InputError(f"{origin} is empty. It needs at least one row.")
    return Grid(columns, origin, np.arange(1, len(columns[0]) + 1), "row", header).without_blanks()
