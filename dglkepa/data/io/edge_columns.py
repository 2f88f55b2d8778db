"""The columns of a table of edges, beyond a plain head, relation and tail."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow.compute as pc

from dglkepa.data.io.columns import has_index, take_header
from dglkepa.data.io.grid import (
    Grid,
    Mask,
    is_blank,
    is_numeric,
    refuse_short_rows,
    repeated,
    spelled,
)
from dglkepa.data.io.headers import (
    HEAD,
    HEAD_PREFIXES,
    NODE_ID,
    RELATION,
    TAIL,
    TAIL_PREFIXES,
    WEIGHT,
    Column,
    id_space,
    key,
)
from dglkepa.data.io.labels import LABEL, NEGATED
from dglkepa.data.io.nodes import are_types
from dglkepa.errors import InputError

_DETAILS = {
    "type": ("type", "kind", "nodetype", "entitytype"),
    "category": ("category", "labels"),
    "name": ("name", "label"),
}
_NO_RELATION = Column(
    "id",
    ("edge_id", "date", "time", "timestamp", "timeset", "year", "url", "color"),
    ("note", "notes", "comment", "comments", "remark", "remarks", "description"),
)


def with_edge_header(grid: Grid, chosen: Sequence[str]) -> Grid:
    """As `take_header`, where the header may name no relation."""
    if len(chosen) != 2 and len(grid.columns) > 2:
        grid = take_header(grid, [HEAD, RELATION, TAIL], chosen)
    if grid.header is not None:
        return grid
    pairs = take_header(grid, [HEAD, TAIL], chosen)
    if pairs.header is not None and len(pairs.header) == 3 and not chosen:
        # "start, before, end" is a fact if other rows have that relation.
        middle = pairs.header[1]
        if not TAIL.positions([middle]) and pc.index(pairs.columns[1], middle).as_py() >= 0:
            return grid
    return pairs


def names_ends(header: Sequence[str] | None) -> bool:
    return bool(header and HEAD.positions(header) and TAIL.positions(header))


def without_node_rows(grid: Grid) -> tuple[Grid, Grid | None]:
    """APOC writes nodes and edges to one file. A node's row has an id, and no head or tail."""
    refuse_short_rows(grid)
    header = grid.header or []
    if not names_ends(header) or (id_place := NODE_ID.place(header)) is None:
        return grid, None
    edge_places = [at for column in (HEAD, RELATION, TAIL) for at in column.positions(header)]
    blank = [is_blank(cells) for cells in grid.columns]
    ends = [blank[column.positions(header)[0]] for column in (HEAD, TAIL)]
    is_node = ends[0] & ends[1] & ~blank[id_place]
    if not is_node.any() or (not NODE_ID.reserved_positions(header) and len(edge_places) > 3):
        return grid, None

    def part(rows: Mask, also: list[int]) -> Grid:
        used = [at for at in range(len(header)) if at in also or not blank[at][rows].all()]
        return grid.keep(rows).select(used)

    return part(~is_node, edge_places), part(is_node, [])


def direction_place(grid: Grid) -> int | None:
    """Gephi's `Type` column says whether an edge is directed, and names no relation."""
    for place, cell in enumerate(grid.header or ()):
        if key(cell) in ("type", "edgetype", "direction"):
            cells = grid.columns[place].unique()
            named = spelled(cells, ("directed", "undirected", "mixed", "mutual"))
            if named.any() and (named | is_blank(cells)).all():
                return place
    return None


def with_relation(grid: Grid, chosen: list[str], relation: str) -> tuple[Grid, list[str]]:
    """With a column that says `relation` if the table has none, and `chosen` to match."""
    width = len(grid.columns)
    if len(chosen) == 2:
        return _inserted(grid, width, relation), [chosen[0], str(width + 1), chosen[1]]
    if chosen:
        return grid, chosen
    header = grid.header or []
    if not names_ends(header):
        is_pair = width - has_index(grid, 2) == 2 and not RELATION.positions(header)
        return _inserted(grid, width - 1, relation) if is_pair else grid, chosen
    # Gephi writes a Label column even if no edge has one.
    is_gephi = direction_place(grid) is not None
    spare = [at for at in range(width) if at != direction_place(grid) and not _is_label(grid, at)]
    filled = [at for at in spare if not (is_gephi and is_blank(grid.columns[at]).all())]
    if found := RELATION.positions([header[at] for at in filled]):
        if len(found) > 1:
            return grid, chosen
        place, columns = filled[found[0]], list(grid.columns)
        if is_gephi:
            columns[place] = pc.if_else(is_blank(columns[place]), relation, columns[place])
        return _as_relation(replace(grid, columns=columns), place), chosen
    if is_gephi:
        return _inserted(grid, width, relation), chosen
    ends = {"head": HEAD.positions(header)[0], "tail": TAIL.positions(header)[0]}
    unknown = [at for at in filled if at not in ends.values() and not _is_known(header, at, ends)]
    if unknown == [1] and width == 3:
        return _as_relation(grid, 1), chosen
    if words := [header[at] for at in unknown if not is_numeric(grid.columns[at])]:
        head, tail = (header[at] for at in ends.values())
        raise InputError(
            f"{grid.origin} does not show which column is the relation. If it is {words[0]!r}, "
            f"add --columns {head},{words[0]},{tail}. "
            f"If there is none, add --columns {head},{tail}."
        )
    return _inserted(grid, width, relation), chosen


def _is_label(grid: Grid, place: int) -> bool:
    header = (grid.header or [])[place : place + 1]
    return bool(LABEL.positions(header) and spelled(grid.columns[place], LABEL.spellings).all())


def _is_known(header: list[str], place: int, ends: dict[str, int]) -> bool:
    """Whether a header says that its column is something other than a relation."""
    cell = header[place]
    stems = tuple(filter(None, (_stem(header[at]) for at in ends.values())))
    about_an_end = key(cell).startswith(stems) and len(key(cell)) > min(map(len, stems))
    is_property = HEAD.reserved_positions(header)  # such a database would have marked a relation
    named = any(column.positions([cell]) for column in (WEIGHT, NEGATED, _NO_RELATION))
    return bool(not cell or named or about_an_end or is_property)


def _as_relation(grid: Grid, place: int) -> Grid:
    header = [":TYPE" if at == place else cell for at, cell in enumerate(grid.header or ())]
    return replace(grid, header=header)


def _inserted(grid: Grid, place: int, relation: str) -> Grid:
    columns = [*grid.columns[:place], repeated(relation, len(grid)), *grid.columns[place:]]
    header = grid.header and [*grid.header[:place], ":TYPE", *grid.header[place:]]
    return replace(grid, columns=columns, header=header)


def with_end_details(grid: Grid, places: dict[str, int]) -> tuple[Grid, dict[str, int]]:
    """Find "head_type", "head_category", "head_name" and the same for the tail.

    A type is also an id space. A category, as KGX has them, is not.
    """
    if grid.header is None:
        return grid, places
    header, places = list(grid.header), dict(places)
    spaces = [id_space(header[places[end]]) for end in ("head", "tail")]
    if any(spaces):
        columns = [*grid.columns, *(repeated(space or "", len(grid)) for space in spaces)]
        places |= {"head_type": len(header), "tail_type": len(header) + 1}
        return replace(grid, columns=columns, header=[*header, "", ""]), places
    free = {key(cell): at for at, cell in enumerate(header) if at not in places.values()}
    own = tuple(_stem(header[places[end]]) for end in ("head", "tail"))
    stems = [own, *zip(HEAD_PREFIXES.split(), TAIL_PREFIXES.split(), strict=True)]
    for detail, suffixes in _DETAILS.items():
        # Both ends must have the column: a lone `source_type` is about where a fact comes from.
        pairs = [[key(stem + suffix) for stem in pair] for suffix in suffixes for pair in stems]
        pairs += [[suffix + "1", suffix + "2"] for suffix in suffixes]
        if pair := next((pair for pair in pairs if all(word in free for word in pair)), None):
            head, tail = (free[word] for word in pair)
            as_types = "head_type" not in places and "label" in pair[0] and detail == "name"
            if as_types and all(
                are_types(grid.columns[at], grid.columns[places[end]])
                for end, at in (("head", head), ("tail", tail))
            ):
                detail = "type"
            places |= {f"head_{detail}": head, f"tail_{detail}": tail}
    return grid, places


def _stem(header: str) -> str:
    """`x_id` gives "x"."""
    return re.sub(r"(?<=.)(id|index|name)$", "", key(header))
