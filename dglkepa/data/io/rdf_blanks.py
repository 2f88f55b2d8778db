"""Names for blank nodes, whose labels mean something only within their file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.rdf_statements import as_rows, is_link, within
from dglkepa.data.io.records import Records


def number_blanks(statements: pa.Table, path: Path) -> pa.Table:
    """The parser labels anonymous nodes at random, and the split depends on names."""
    links = is_link(statements)
    in_head, in_tail = within(statements["head"], "_:"), within(statements["tail"], "_:") & links
    ends = as_rows(statements.filter(links & (in_head | in_tail)).select(["head", "tail"]))
    found = [end for pair in ends for end in pair if end.startswith("_:")]
    found += statements["head"].filter(in_head & ~links).to_pylist()
    stem = path.name.split(".")[0]
    names = {old: f"_:{stem}{number}" for number, old in enumerate(dict.fromkeys(found))}
    tails = pc.if_else(links, _renamed(statements["tail"], names), statements["tail"])
    return _with_renamed(statements, names, "head").set_column(2, "tail", tails)


def blanks_apart(files: Mapping[Path, Records]) -> dict[Path, Records]:
    """The files of one graph. A `_:b1` that an earlier one has too is `_:b1~2` in the second."""
    if len(files) < 2:
        return dict(files)
    apart, taken = dict(files), set[str]()
    for number, (path, records) in enumerate(files.items(), 1):
        columns = (records.edges["head"], records.edges["tail"], records.literals["entity"])
        blanks = {b for cells in columns for b in cells.filter(within(cells, "_:")).to_pylist()}
        if names := {blank: f"{blank}~{number}" for blank in blanks & taken}:
            edges = _with_renamed(records.edges, names, "head", "tail")
            literals = _with_renamed(records.literals, names, "entity")
            apart[path] = replace(records, edges=edges, literals=literals)
        taken |= blanks
    return apart


def _with_renamed(table: pa.Table, names: dict[str, str], *columns: str) -> pa.Table:
    for column in columns:
        at = table.column_names.index(column)
        table = table.set_column(at, column, _renamed(table[column], names))
    return table


def _renamed(cells: pa.ChunkedArray, names: dict[str, str]) -> pa.ChunkedArray:
    if not names:
        return cells
    new = pa.array(names.values()).take(pc.index_in(cells, pa.array(names.keys())))
    return pc.coalesce(new, cells)
