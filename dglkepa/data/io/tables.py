"""The one reader of tables, for every command. Every cell is read as a string."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.facts import Triples
from dglkepa.data.io.columns import locate, take_header
from dglkepa.data.io.edge_columns import (
    direction_place,
    with_edge_header,
    with_end_details,
    with_relation,
    without_node_rows,
)
from dglkepa.data.io.formats import read_grid
from dglkepa.data.io.grid import (
    Grid,
    Mask,
    as_mask,
    is_blank,
    refuse_short_rows,
    repeated,
    title_hint,
)
from dglkepa.data.io.headers import HEAD, RELATION, TAIL, Column
from dglkepa.data.io.labels import LABEL, NEGATED, read_truth, spare_labels
from dglkepa.data.io.quoting import unguarded
from dglkepa.data.io.records import PLAIN_RELATION
from dglkepa.data.limits import MAX_NAME_BYTES
from dglkepa.data.options import ReadOptions
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError, UnknownNameError

__all__ = ["OPEN", "Column", "NamedTriples", "Table", "read_table", "read_triples"]

OPEN = -1
"""The id of a query's open end."""


@dataclass(frozen=True, eq=False)
class Table:
    """The wanted columns of a table, in file order. `table["name"]` is a list of strings."""

    grid: Grid
    places: dict[str, int]

    def __len__(self) -> int:
        return len(self.grid)

    def __contains__(self, column: str) -> bool:
        return column in self.places

    def __getitem__(self, column: str) -> list[str]:
        return self.cells(column).to_pylist()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.grid.notes

    def cells(self, column: str) -> pa.ChunkedArray:
        return self.grid.columns[self.places[column]]

    def where(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return self.grid.where(row)

    def ids(self, column: str, vocabulary: Vocabulary, strict: bool = True) -> np.ndarray:
        """A column's ids, -1 where empty. An unknown name is an error if `strict`, or else -1."""
        cells = self.cells(column)
        names = pa.array(vocabulary.names, pa.string())
        found = pc.index_in(cells, names)
        if found.null_count:  # a sheet of ours keeps its apostrophes when a spreadsheet saves it
            found = pc.coalesce(found, pc.index_in(unguarded(cells), names))
        ids = np.asarray(found.fill_null(OPEN)).astype(np.int64)
        unknown = np.flatnonzero((ids == OPEN) & ~is_blank(cells))
        for row, name in zip(unknown.tolist(), cells.take(unknown).to_pylist(), strict=True):
            try:
                match = vocabulary.id(name) if strict else vocabulary.find(name)
            except UnknownNameError as error:
                raise UnknownNameError(f"{self.where(row)}: {error}") from None
            ids[row] = OPEN if match is None else match
        return ids


@dataclass(frozen=True, eq=False)
class NamedTriples(Table):
    """Columns "head", "relation" and "tail", duplicates kept. A query's open end is "".

    "head_type" and "tail_type" are there too if the table has them.
    """

    labels: Mask | None = None
    """Which rows are true, if the table says."""
    is_pairs: bool = False
    """Whether the table has no relation column, so that its file names the relation."""

    def rows(self) -> list[tuple[str, str, str]]:
        return list(zip(self["head"], self["relation"], self["tail"], strict=True))

    def triples(self, entities: Vocabulary, relations: Vocabulary, strict: bool = True) -> Triples:
        """Rows of ids. An open end is `OPEN`, and so is an unknown name unless `strict`."""
        columns = {"head": entities, "relation": relations, "tail": entities}
        return np.stack([self.ids(name, names, strict) for name, names in columns.items()], axis=1)


def read_table(source: Any, wanted: Sequence[Column], options: ReadOptions | None = None) -> Table:
    """Read the `wanted` columns: by `options.columns`, by header, or else in the order given.

    `source` is a file, a data frame or a list of rows.

        links = read_table("links.csv", [Column("left", ["kg1"]), Column("right", ["kg2"])])
        pairs = zip(links["left"], links["right"])
    """
    options = options or ReadOptions()
    return _table_of(*_with_header(source, wanted, options), wanted)


def read_triples(
    source: Any, options: ReadOptions | None = None, *, queries: bool = False
) -> NamedTriples:
    """Read named triples in file order. With `queries`, a head or a tail may be empty or "?"."""
    options = options or ReadOptions()
    if not queries:
        chosen = options.column_list()
        grid = with_edge_header(read_grid(source, options, min_width=2), chosen)
        return facts_of(without_node_rows(grid)[0], chosen, grid.name or PLAIN_RELATION)
    table = _triples_of(*_with_header(source, _triple_columns(queries), options), {}, queries)
    columns, ends = list(table.grid.columns), (table.places["head"], table.places["tail"])
    for place in ends:
        columns[place] = pc.if_else(pc.equal(columns[place], "?"), "", columns[place])
    neither = is_blank(columns[ends[0]]) & is_blank(columns[ends[1]])
    _refuse(table, neither, "has neither a head nor a tail. A query needs one of them.")
    return replace(table, grid=replace(table.grid, columns=columns))


def facts_of(grid: Grid, chosen: list[str], relation: str) -> NamedTriples:
    """The triples of a grid from `with_edge_header`. If it has no relation, that is `relation`."""
    direction = direction_place(grid)
    filled, columns = with_relation(grid, chosen, relation)
    table = _triples_of(filled, columns, {} if direction is None else {"direction": direction})
    return replace(table, is_pairs=len(filled.columns) > len(grid.columns))


def _triples_of(
    grid: Grid, chosen: Sequence[str], known: dict[str, int], queries: bool = False
) -> NamedTriples:
    """`known` places columns of another meaning."""
    table = _table_of(grid, chosen, _triple_columns(queries))
    grid, places = with_end_details(table.grid, table.places | known)
    if (negated := NEGATED.place(grid.header or [])) is not None:
        places["negated"] = negated
    if "label" not in places and (spare := spare_labels(grid, places, bool(chosen))) is not None:
        places["label"] = spare
    titles = grid.header or [str(at + 1) for at in range(len(grid.columns))]
    if unused := [name for at, name in enumerate(titles) if name and at not in places.values()]:
        grid = grid.noting(f"Columns not used: {', '.join(unused)}.")
    return NamedTriples(grid, places, read_truth(grid, places))


def _triple_columns(queries: bool) -> list[Column]:
    head, tail = (replace(end, may_be_empty=queries) for end in (HEAD, TAIL))
    return [head, RELATION, tail, LABEL]


def _with_header(
    source: Any, wanted: Sequence[Column], options: ReadOptions
) -> tuple[Grid, list[str]]:
    chosen = options.column_list()
    needed = sum(column.required for column in wanted)
    return take_header(read_grid(source, options, needed), wanted, chosen), chosen


def _table_of(grid: Grid, chosen: Sequence[str], wanted: Sequence[Column]) -> Table:
    if not len(grid):
        raise InputError(f"{grid.origin} is empty. It needs at least one row of names.")
    places = locate(grid, wanted, chosen)
    columns = list(grid.columns)
    for column in wanted:
        if column.may_be_empty and column.name in places:
            columns[places[column.name]] = columns[places[column.name]].fill_null("")
        elif column.may_be_empty and column.required:
            places[column.name] = len(columns)
            columns.append(repeated("", len(grid)))
    header = grid.header and grid.header + [""] * (len(columns) - len(grid.header))
    table = Table(replace(grid, columns=columns, header=header), places)
    _check(table, wanted)
    return table


def _check(table: Table, wanted: Sequence[Column]) -> None:
    refuse_short_rows(table.grid)
    for column in wanted:
        if column.name not in table:
            continue
        cells, name = table.cells(column.name), column.name
        if not column.may_be_empty:
            blank = is_blank(cells)
            hint = title_hint(table.grid, int(blank.argmax()))
            _refuse(table, blank, f"has an empty {name}.{hint}")
        if column.free_text:
            continue
        if table.grid.unit == "line":
            broken = as_mask(pc.match_substring(cells, "\n"))
            _refuse(table, broken, f"has a line break in its {name}. Is a quote left open?")
        long = as_mask(pc.greater(pc.binary_length(cells), MAX_NAME_BYTES))
        _refuse(table, long, f"has a {name} over the limit of {MAX_NAME_BYTES // 1024} kB.")


def _refuse(table: Table, rows: Mask, fault: str) -> None:
    if rows.any():
        raise InputError(f"{table.where(int(rows.argmax()))} {fault}")
