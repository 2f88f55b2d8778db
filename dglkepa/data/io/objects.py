"""Tables that are already parsed: Parquet, data frames, lists of rows and networkx graphs."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dglkepa.data.io.grid import Grid
from dglkepa.data.limits import check_size
from dglkepa.errors import InputError

_RELATION_ATTRIBUTES = ("relation", "predicate", "rel", "etype", "type", "label")


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def read_parquet(path: Path) -> Grid:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            # Repeated names are stored once, so the size on disk says little.
            check_size(file.metadata.num_rows * file.metadata.num_columns * 8, str(path))
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    unnamed = [name for name in index if str(name).startswith("__index_level_")]
    return _from_arrow(table.drop_columns(unnamed), str(path))


def read_object(source: Any) -> Grid:
    if is_instance(source, "networkx", "Graph"):
        return _from_rows(_edges(source), "The networkx graph", ["head", "relation", "tail"])
    if is_instance(source, "pandas", "DataFrame"):
        columns = [
            _strings(column.astype(object).where(column.notna(), None))
            for _, column in source.items()
        ]
        return _grid(columns, "The data frame", [str(name) for name in source.columns])
    if hasattr(source, "__arrow_c_stream__"):
        return _from_arrow(pa.table(source), "The table")
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        return _from_rows(source.tolist() if hasattr(source, "tolist") else source, "The list")
    raise InputError(
        f"Cannot read triples from a {type(source).__name__}. Give a path, a data frame, "
        "a list of (head, relation, tail), a networkx graph or a DGL graph."
    )


def _edges(graph: Any) -> Iterable[tuple[Any, Any, Any]]:
    """An edge's relation is an attribute, or else its key. Undirected edges run both ways."""
    keyed = graph.is_multigraph()
    for head, tail, *key, attributes in graph.edges(data=True, **({"keys": True} if keyed else {})):
        names = [attributes[name] for name in _RELATION_ATTRIBUTES if name in attributes]
        names += [name for name in key if isinstance(name, str)]
        if not names:
            raise InputError(
                f"The edge from {head!r} to {tail!r} has no relation. "
                "Give each edge a `relation` attribute, or its relation's name as its key."
            )
        yield head, names[0], tail
        if head != tail and not graph.is_directed():
            yield tail, names[0], head


def _from_rows(source: Iterable[Any], origin: str, header: list[str] | None = None) -> Grid:
    rows = list(source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        header = list(rows[0])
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


def _from_arrow(table: pa.Table, origin: str) -> Grid:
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
    cells = ["" if value is None or _is_nan(value) else str(value) for value in values]
    return pa.chunked_array([cells], pa.string())


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and value != value


def _grid(columns: list[pa.ChunkedArray], origin: str, header: list[str] | None) -> Grid:
    if not columns or not len(columns[0]):
        raise InputError(f"{origin} is empty. It needs at least one row.")
    return Grid(columns, origin, np.arange(1, len(columns[0]) + 1), "row", header).without_blanks()
