"""Node tables: an id, and any of name, type, synonyms, description and attributes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.columns import TITLE_ROWS, has_index, without_header
from dglkepa.data.io.grid import Grid, as_mask, is_blank, is_numeric, refuse_short_rows, repeated
from dglkepa.data.io.headers import (
    NODE_DESCRIPTION,
    NODE_ID,
    NODE_NAME,
    NODE_SYNONYM,
    NODE_TYPE,
    id_space,
    key,
    title,
)
from dglkepa.data.io.id_spaces import IdSpaces, scoped, unscoped
from dglkepa.data.io.records import TYPES, Records, literals_of
from dglkepa.data.literals import ATTRIBUTE, DESCRIPTION, NAME, SYNONYM, no_literals
from dglkepa.data.schema import UNTYPED
from dglkepa.errors import InputError

_ROLES = {NAME: NODE_NAME, SYNONYM: NODE_SYNONYM, DESCRIPTION: NODE_DESCRIPTION}


def has_node_header(grid: Grid) -> bool:
    header = grid.header or grid.row(_first_full_row(grid))
    ids = [cell for cell in header if key(cell).endswith("id")]
    return bool(NODE_ID.positions(header) or NODE_NAME.positions(header) or ids == header[:1])


def read_nodes(
    grid: Grid, ends: pa.Array, default_type: str = "", known: pa.Array | None = None
) -> Records:
    """`ends` are the names that the edges use. `default_type` is for a table that gives none.
    `known` are those of the `ends` that a graph has already, where the table adds to one."""
    plain_ends = unscoped(ends)
    grid = _with_header(grid, plain_ends)
    refuse_short_rows(grid)
    header = grid.header or []
    id_place = _id_place(grid, header, plain_ends, plain_ends if known is None else known)
    ids = grid.columns[id_place]
    if (blank := is_blank(ids)).any():
        raise InputError(f"{grid.where(int(blank.argmax()))} has an empty id.")
    type_place = _type_place(grid, header, id_place)
    if type_place is not None:
        rows, labels = split_labels(grid.columns[type_place], header[type_place])
    else:
        labelled = default_type and not id_space(header[id_place])
        rows, labels = split_labels(repeated(default_type if labelled else "", len(grid)))
    if space := id_space(header[id_place]):
        ids = scoped(repeated(space, len(grid)), ids)
    elif (spaces := IdSpaces([ends])).spaces:
        # Neo4j's ids with no space are in one of their own.
        others_space = UNTYPED if NODE_ID.reserved_positions(header) else ""
        ids = scoped(_spaces([others_space] * len(grid), rows, labels, spaces), ids)
    others = [at for at in range(has_index(grid, 1), len(header)) if at != type_place]
    titles = list(map(title, header))
    roles = _roles(grid, titles, [at for at in others if at != id_place])
    literals = [_literals(ids, grid.columns[at], titles[at], role) for at, role in roles.items()]
    return Records(
        types=pa.table([ids.take(rows), labels], schema=TYPES),
        literals=pa.concat_tables([no_literals(), *literals]),
        listed=ids,
        notes=grid.notes,
    )


def split_labels(cells: pa.ChunkedArray, header: str = "") -> tuple[np.ndarray, pa.Array]:
    """Each label, and its row: from `A;B`, `A|B`, `:A:B` or `["A", "B"]`."""
    gap = "[;|:]" if header == "_labels" else "[;|]"
    is_list = pc.match_substring_regex(cells, r"^\[.*\]$")
    cells = pc.if_else(is_list, pc.replace_substring_regex(cells, r"""[][,'"]""", "|"), cells)
    is_cypher = pc.starts_with(cells, ":")
    cells = pc.if_else(is_cypher, pc.replace_substring(cells, ":", "|"), cells)
    return _split(cells, gap)


def _split(cells: pa.ChunkedArray, gap: str) -> tuple[np.ndarray, pa.Array]:
    lists = pc.split_pattern_regex(cells.combine_chunks(), gap)
    values = pc.utf8_trim_whitespace(lists.flatten())
    filled = ~is_blank(values)
    return np.asarray(pc.list_parent_indices(lists))[filled], values.filter(filled)


def are_types(labels: pa.ChunkedArray, ids: pa.ChunkedArray) -> bool:
    """Whether "labels" sort nodes into a few kinds, as in Neo4j, or name them, as in Gephi."""
    pairs = pa.table({"id": ids, "label": labels}).filter(~is_blank(labels))
    nodes = len(pairs.group_by(["id", "label"]).aggregate([]))
    return 0 < 2 * len(pairs["label"].unique()) <= nodes and not is_numeric(labels)


def _first_full_row(grid: Grid) -> int:
    """The first row that is not a title."""
    rows = range(min(len(grid), TITLE_ROWS))
    return next((row for row in rows if sum(map(bool, grid.row(row))) > 1), 0)


def _with_header(grid: Grid, ends: pa.Array) -> Grid:
    """With no header, the columns are the id, a name or type, and a type or description."""
    if grid.header is not None and not all(cell.isdecimal() for cell in grid.header):
        return grid
    row = _first_full_row(grid)
    cells = grid.row(row)
    known = any(column.positions(cells) for column in (NODE_TYPE, *_ROLES.values()))
    is_node = pa.scalar(cells[0]) in ends
    if NODE_ID.positions(cells[:1]) or (not is_node and (known or has_node_header(grid))):
        return without_header(grid, row)
    width = len(grid.columns)
    typed = width > 2 and are_types(grid.columns[2], grid.columns[0])
    header = ["id", "label", *["type"] * typed, "description"]
    header += [f"column {at + 1}" for at in range(len(header), width)]
    return replace(grid, header=header[:width])


def _id_place(grid: Grid, header: list[str], ends: pa.Array, known: pa.Array) -> int:
    """Of the columns that could hold ids, the one that has most of the edges' names. A column of
    names has to match `known` ones, since further facts may call a node by its display name."""
    if reserved := NODE_ID.reserved_positions(header):
        return reserved[0]
    like_ids = [at for at, cell in enumerate(header) if key(cell).endswith(("id", "index"))]
    first = int(has_index(grid, 1))
    places = [*NODE_ID.positions(header), *like_ids, first, *NODE_NAME.positions(header), 0]

    def matches(place: int) -> int:
        names = known if place in NODE_NAME.positions(header) else ends
        return int(as_mask(pc.is_in(names, grid.columns[place].combine_chunks())).sum())

    return max(dict.fromkeys(places), key=matches)


def _type_place(grid: Grid, header: list[str], id_place: int) -> int | None:
    if (place := NODE_TYPE.place(header)) is not None:
        return place
    for place, cell in enumerate(header):
        if key(cell) == "label" and place != id_place:
            cells = grid.columns[place]
            beside_name = NODE_NAME.place(header) != place and not is_numeric(cells)
            if are_types(cells, grid.columns[id_place]) or (
                beside_name and 1 < len(cells.unique()) < len(cells)
            ):
                return place
    return None


def _spaces(
    defaults: list[str], rows: np.ndarray, labels: pa.Array, edges: IdSpaces
) -> pa.ChunkedArray:
    """Each node's label that the edges use as its id space. If ids clash, any label serves."""
    spaces, known = list(defaults), {space.casefold(): space for space in edges.spaces}
    for row, label in zip(rows.tolist(), labels.to_pylist(), strict=True):
        fallback = spaces[row] or (label if edges.clash else "")
        spaces[row] = known.get(label.casefold(), fallback)
    return pa.chunked_array([spaces], pa.string())


def _roles(grid: Grid, titles: list[str], places: list[int]) -> dict[int, str]:
    roles = dict.fromkeys(places, ATTRIBUTE)
    # A label that is a number is a class, and no name.
    free = [
        cell if at in roles and not (key(cell) == "label" and is_numeric(grid.columns[at])) else ""
        for at, cell in enumerate(titles)
    ]
    for role, column in _ROLES.items():
        roles.update(dict.fromkeys(column.positions(free), role))
    # In a table of several types, people have a name and films a title.
    unnamed = np.ones(len(grid), dtype=bool)
    while (place := NODE_NAME.place(free)) is not None:
        filled = ~is_blank(grid.columns[place])
        if not (filled & ~unnamed).any():
            roles[place] = NAME
        unnamed &= ~filled
        free[place] = ""
    return roles


def _literals(ids: pa.ChunkedArray, values: pa.ChunkedArray, name: str, role: str) -> pa.Table:
    if role == SYNONYM:
        rows, values = _split(values, r"\|")
        ids = ids.take(rows)
    return literals_of(ids, name, values, role)
