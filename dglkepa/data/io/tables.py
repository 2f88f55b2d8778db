"""The one reader of tables, for every command. Every cell is read as a string."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.facts import Triples
from dglkepa.data.io.columns import Column, locate, take_header
from dglkepa.data.io.delimited import read_delimited
from dglkepa.data.io.grid import Grid, Mask, as_mask, is_blank
from dglkepa.data.io.labels import LABEL, read_labels, spare_labels
from dglkepa.data.io.objects import read_object, read_parquet
from dglkepa.data.io.openke import OPENKE_STEMS, read_openke
from dglkepa.data.io.rdf import RDF_FORMATS, read_rdf
from dglkepa.data.limits import MAX_NAME_BYTES
from dglkepa.data.options import ReadOptions
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError, UnknownNameError

__all__ = ["OPEN", "Column", "NamedTriples", "Table", "read_table", "read_triples"]

OPEN = -1
"""The id of a query's open end."""

_OTHER_FORMATS = (
    *(".json", ".jsonl", ".ndjson", ".jsonld", ".xml", ".graphml", ".html"),
    *(".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"),
)

HEAD = Column(
    "head",
    ("subject", "source", "start_id", "head_entity", "entity1"),
    ("h", "s", "subj", "src", "from", "start", "e1", "node1", "head_id", "subject_id", "source_id"),
)
RELATION = Column(
    "relation",
    ("predicate", "relationship", "relation_type", "relationship_type", "edge_type", "etype"),
    ("type", "r", "p", "rel", "pred", "property", "edge", "label", "relation_id", "predicate_id"),
)
TAIL = Column(
    "tail",
    ("object", "target", "end_id", "tail_entity", "entity2", "destination"),
    ("t", "o", "obj", "dst", "to", "end", "e2", "node2", "tail_id", "object_id", "target_id"),
)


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
        found = pc.index_in(cells, pa.array(vocabulary.names, pa.string()))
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
    """Columns "head", "relation" and "tail", duplicates kept. A query's open end is ""."""

    labels: Mask | None = None
    """Which rows are true, if the table says."""

    def rows(self) -> list[tuple[str, str, str]]:
        return list(zip(self["head"], self["relation"], self["tail"], strict=True))

    def triples(self, entities: Vocabulary, relations: Vocabulary, strict: bool = True) -> Triples:
        """Rows of ids. An open end is `OPEN`, and so is an unknown name unless `strict`."""
        columns = {"head": entities, "relation": relations, "tail": entities}
        return np.stack([self.ids(name, names, strict) for name, names in columns.items()], axis=1)


def read_table(source: Any, wanted: Sequence[Column], options: ReadOptions | None = None) -> Table:
    """Read the `wanted` columns: by `options.columns`, by header, or else in the order given.

    `source` is a text or Parquet file, a data frame or a list of rows.

        links = read_table("links.csv", [Column("left", ["kg1"]), Column("right", ["kg2"])])
        pairs = zip(links["left"], links["right"])
    """
    options = options or ReadOptions()
    chosen = options.column_list()
    needed = sum(column.required for column in wanted)
    grid = take_header(_read_grid(source, options, needed), wanted, chosen)
    if not len(grid):
        raise InputError(f"{grid.origin} is empty. It needs at least one row of names.")
    places = locate(grid, wanted, chosen)
    columns = list(grid.columns)
    for column in wanted:
        if column.may_be_empty and column.name in places:
            columns[places[column.name]] = columns[places[column.name]].fill_null("")
        elif column.may_be_empty and column.required:
            places[column.name] = len(columns)
            columns.append(pa.chunked_array([pa.repeat("", len(grid))]))
    table = Table(replace(grid, columns=columns), places)
    _check(table, wanted)
    return table


def read_triples(
    source: Any, options: ReadOptions | None = None, *, queries: bool = False
) -> NamedTriples:
    """Read named triples in file order. With `queries`, a head or a tail may be empty or "?"."""
    options = options or ReadOptions()
    head, tail = (replace(end, may_be_empty=queries) for end in (HEAD, TAIL))
    table = read_table(source, [head, RELATION, tail, LABEL], options)
    grid, places = table.grid, table.places
    chosen = bool(options.columns)
    if "label" not in places and (spare := spare_labels(grid, places, chosen)) is not None:
        places["label"] = spare
    labels = read_labels(grid, places["label"]) if "label" in places else None
    titles = grid.header or [str(at + 1) for at in range(len(grid.columns))]
    if unused := [name for at, name in enumerate(titles) if name and at not in places.values()]:
        grid = grid.noting(f"Columns not used: {', '.join(unused)}.")
    columns = list(grid.columns)
    if queries:
        for place in (places["head"], places["tail"]):
            columns[place] = pc.if_else(pc.equal(columns[place], "?"), "", columns[place])
        neither = is_blank(columns[places["head"]]) & is_blank(columns[places["tail"]])
        _refuse(table, neither, "has neither a head nor a tail. A query needs one of them.")
    return NamedTriples(replace(grid, columns=columns), places, labels)


def _read_grid(source: Any, options: ReadOptions, min_width: int) -> Grid:
    if not isinstance(source, str | PathLike):
        return read_object(source)
    path = Path(source).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file is needed.")
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    unpacked = Path(path.name.lower().removesuffix(".gz"))
    if unpacked.suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path} is a {unpacked.suffix} file, which cannot be read. Save or unpack it as "
            "TSV, CSV, Parquet, N-Triples or Turtle. Text may be gzipped."
        )
    if unpacked.suffix in (".parquet", ".pq"):
        return read_parquet(path)
    if unpacked.suffix in RDF_FORMATS:
        edges = read_rdf(path, unpacked.suffix, options).edges
        return Grid(edges.columns, str(path), np.arange(len(edges)) + 1, "fact", edges.column_names)
    if unpacked.stem in OPENKE_STEMS:
        return read_openke(path, options.encoding)
    return read_delimited(path, options.encoding, min_width)


def _check(table: Table, wanted: Sequence[Column]) -> None:
    short = np.logical_or.reduce([as_mask(cells.is_null()) for cells in table.grid.columns])
    if short.any():
        row = int(short.argmax())
        found = sum(cells[row].is_valid for cells in table.grid.columns)
        hint = " If it is a title, remove it, or name the header below it with --columns."
        raise InputError(
            f"{table.where(row)} has {found} of {len(table.grid.columns)} cells."
            + (hint if row == 0 else "")
        )
    for column in wanted:
        if column.name not in table:
            continue
        cells, name = table.cells(column.name), column.name
        if not column.may_be_empty:
            _refuse(table, is_blank(cells), f"has an empty {name}.")
        if table.grid.unit == "line":
            broken = as_mask(pc.match_substring(cells, "\n"))
            _refuse(table, broken, f"has a line break in its {name}. Is a quote left open?")
        long = as_mask(pc.greater(pc.binary_length(cells), MAX_NAME_BYTES))
        _refuse(table, long, f"has a {name} over the limit of {MAX_NAME_BYTES // 1024} kB.")


def _refuse(table: Table, rows: Mask, fault: str) -> None:
    if rows.any():
        raise InputError(f"{table.where(int(rows.argmax()))} {fault}")
