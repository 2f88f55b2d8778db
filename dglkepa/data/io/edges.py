"""A table of edges as records."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.column_order import check_order
from dglkepa.data.io.edge_columns import without_node_rows
from dglkepa.data.io.grid import Grid, Mask, as_mask, joined, spelled
from dglkepa.data.io.id_spaces import scoped
from dglkepa.data.io.nodes import read_nodes, split_labels
from dglkepa.data.io.records import TYPES, Records, ends_of, literals_of, merged
from dglkepa.data.io.stray_header import check_first_row
from dglkepa.data.io.tables import NamedTriples, facts_of
from dglkepa.data.literals import NAME

_SAYS_UNDIRECTED = re.compile(r"# Undirected graph|% sym\b")  # SNAP and KONECT


def read_edges(grid: Grid, chosen: list[str], relation: str, held_out: bool = False) -> Records:
    """`grid` is from `with_edge_header`. `relation` is for a table that has no such column.

    A `held_out` file may be too short to show whether its columns are in order.
    """
    grid, nodes = without_node_rows(grid)
    table = facts_of(grid, chosen, relation)
    if not held_out:
        if not chosen and not table.is_pairs:
            check_order(table)
        table = check_first_row(table, bool(chosen))
    records = _with_direction(_records(table), _undirected_rows(table))
    return merged([records, read_nodes(nodes, ends_of(records.edges))]) if nodes else records


def _records(table: NamedTriples) -> Records:
    columns = {name: table.cells(name) for name in ("head", "relation", "tail")}
    found = []
    for end in ("head", "tail"):
        if f"{end}_type" in table:
            columns[end] = scoped(table.cells(f"{end}_type"), columns[end])
    if "head_category" in table:
        ids, categories = _distinct(columns, table, "category")
        rows, labels = split_labels(categories)
        found.append(Records(types=pa.table([ids.take(rows), labels], schema=TYPES)))
    if "head_name" in table:
        ids, names = _distinct(columns, table, "name")
        found.append(Records(literals=literals_of(ids, NAME, names, NAME)))
    if table.labels is not None:
        columns["label"] = pa.chunked_array([table.labels])
    return merged([Records(pa.table(columns), notes=table.notes), *found])


def _distinct(ids: dict[str, pa.ChunkedArray], table: NamedTriples, detail: str) -> list[pa.Array]:
    """Each entity with what the rows say of it, once."""
    values = joined(table.cells(f"{end}_{detail}") for end in ("head", "tail"))
    pairs = pa.table({"id": joined([ids["head"], ids["tail"]]), "value": values})
    return pairs.group_by(["id", "value"], use_threads=False).aggregate([]).columns


def _undirected_rows(table: NamedTriples) -> Mask | None:
    if "direction" in table:
        return spelled(table.cells("direction"), ("undirected", "mutual"))
    said = any(map(_SAYS_UNDIRECTED.match, table.grid.comments))
    return np.ones(len(table), dtype=bool) if said else None


def _with_direction(records: Records, undirected: Mask | None) -> Records:
    """A relation is undirected if all its rows are. Otherwise such a row is a fact each way."""
    if undirected is None:
        return records
    edges = records.edges
    directed = edges["relation"].filter(~undirected).unique()
    mixed = as_mask(pc.is_in(edges["relation"], directed))
    mirrors = edges.filter(undirected & mixed).rename_columns({"head": "tail", "tail": "head"})
    return replace(
        records,
        edges=pa.concat_tables([edges, mirrors.select(edges.column_names)]),
        undirected=frozenset(edges["relation"].filter(~mixed).unique().to_pylist()),
    )
