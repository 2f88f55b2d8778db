"""Finding a table's header, and which column plays which part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import Grid, Mask, as_mask, is_numeric, spelled
from dglkepa.data.io.headers import Column
from dglkepa.errors import InputError

TITLE_ROWS = 20
"""How far down a header is looked for."""


def take_header(grid: Grid, wanted: Sequence[Column], chosen: Sequence[str]) -> Grid:
    """Move the header, if the rows have one, out of them, with any title above it."""
    if grid.header is not None:
        return grid
    required = [column for column in wanted if column.required]
    by_name = [Column(name) for name in chosen if not name.isdecimal()]
    below_names = False
    # In a single column, a title cannot be told from a name.
    for row in range(min(len(grid), TITLE_ROWS if len(grid.columns) > 1 else 1)):
        cells = grid.row(row)
        # "s,p,o" is a header at the top of a file, and anywhere else it is a toy fact.
        at_top = bool(grid.name) and not below_names
        known = names_all([cell if at_top or len(cell) > 1 else "" for cell in cells], required)
        named = names_all(cells, by_name)
        if named or (known and not _is_fact(grid, row)) or (at_top and _is_pandas(grid, row)):
            if not below_names:
                return without_header(grid, row)
            # Two words are too few to tell a header from a fact such as "start, before, end".
            if by_name or (not chosen and (len(required) > 2 or len(cells) == 2)):
                raise InputError(
                    f"{grid.where(row)} looks like a header, but has rows above it. Remove them "
                    "if they are a title. If it is a fact, give the positions with --columns."
                )
        below_names |= sum(map(bool, cells)) >= len(required) and not cells[0].startswith("# ")
    return grid


def _copies(grid: Grid, row: int) -> Mask:
    pairs = zip(grid.columns, grid.row(row), strict=True)
    return np.logical_and.reduce([as_mask(pc.equal(cells, cell)) for cells, cell in pairs if cell])


def _is_fact(grid: Grid, row: int) -> bool:
    """Whether all the words of a row are also names in other rows."""
    others = ~_copies(grid, row)
    return all(
        any((as_mask(pc.equal(cells, cell)) & others).any() for cells in grid.columns)
        for cell in grid.row(row)
    )


def without_header(grid: Grid, row: int) -> Grid:
    body = ~_copies(grid, row)  # files that were joined repeat their header
    body[:row] = False
    if row:
        grid = grid.noting(f"{grid.where(row)} is the header; the text above it is skipped.")
    return replace(grid.keep(body), header=grid.row(row))


def names_all(cells: Sequence[str], columns: Sequence[Column]) -> bool:
    """Whether a row names each column. A header of known words alone may omit an empty column."""
    found = [column.positions(cells) for column in columns]
    places = set().union(*found)
    if 2 <= len(places) == len(cells):
        found = [at for at, col in zip(found, columns, strict=True) if at or not col.may_be_empty]
    return bool(found) and all(found) and len(places) >= len(found)


def _is_pandas(grid: Grid, row: int) -> bool:
    """Whether this is pandas' header for unnamed columns, "0,1,2", and not a fact made of ids."""
    cells = grid.row(row)
    numbers = cells if cells[0] else cells[1:]
    if len(numbers) < 2 or numbers != [str(position) for position in range(len(numbers))]:
        return False
    below = grid.columns[-len(numbers) + 1][row + 1 :]
    return not cells[0] or (len(below) > 0 and not as_mask(pc.utf8_is_decimal(below)).any())


def locate(grid: Grid, wanted: Sequence[Column], chosen: Sequence[str]) -> dict[str, int]:
    """The position of each wanted column that the table has."""
    required = [column for column in wanted if column.required]
    if chosen:
        return _chosen(grid, wanted, chosen)
    if grid.header is not None and names_all(grid.header, required):
        return _by_header(grid, grid.header, wanted)
    start = int(has_index(grid, len(required)))
    width = len(grid.columns) - start
    if width > len(wanted):
        raise undecided(grid, wanted, f"has {len(grid.columns)} columns and no known header")
    if width < len(required) - required[-1].may_be_empty:
        raise InputError(
            f"{grid.where(0)} has {width} of the {len(required)} columns needed "
            f"({_listed(required)}), separated by tabs, commas or semicolons."
        )
    if grid.header is not None:
        for at, column in enumerate(wanted):
            if column.positions(grid.header) not in ([], [start + at]):
                raise undecided(grid, wanted, "has a header that names only some of its columns")
    return {column.name: start + at for at, column in enumerate(wanted[:width])}


def undecided(grid: Grid, wanted: Sequence[Column], cause: str) -> InputError:
    required = [column for column in wanted if column.required]
    first = ", ".join(repr(cell[:40]) for cell in (grid.header or grid.row(0))[:12])
    example = ",".join(str(position + 1) for position in range(len(required)))
    return InputError(
        f"{grid.origin} {cause}; it starts with {first}. Say which columns are the "
        f"{_listed(required)} with --columns, by header or by position, as in --columns {example}."
    )


def _listed(columns: Sequence[Column]) -> str:
    *most, last = (column.name for column in columns)
    return f"{', '.join(most)} and {last}" if most else last


def has_index(grid: Grid, needed: int) -> bool:
    """Whether the first column is an unnamed index, as pandas writes it and reads it back."""
    if len(grid.columns) <= needed:
        return False
    if grid.header:
        return grid.header[0] in ("", "Unnamed: 0")
    # With no header, it takes a count from 0, and a last column that is no label or weight.
    if len(grid.columns) < 4 or grid.row(0)[0] != "0" or len(grid) < 2:
        return False
    count = pa.array(np.arange(len(grid))).cast(pa.string())
    counts = as_mask(pc.equal(grid.columns[0], count)).all()
    last = grid.columns[-1]
    is_name = not is_numeric(last) and not spelled(last, ("true", "false", "yes", "no")).all()
    return bool(counts) and (is_name or len(grid.columns) > needed + 1)


def _by_header(grid: Grid, header: list[str], wanted: Sequence[Column]) -> dict[str, int]:
    places: dict[str, int] = {}
    for column in sorted(wanted, key=lambda column: not column.spellings):
        found = [at for at in column.positions(header) if at not in places.values()]
        if column.spellings:
            found = [at for at in found if spelled(grid.columns[at], column.spellings).any()]
        if len(found) > 1 or (column.required and not column.may_be_empty and not found):
            raise undecided(grid, wanted, f"does not show which column is the {column.name}")
        if found:
            places[column.name] = found[0]
    return places


def _chosen(grid: Grid, wanted: Sequence[Column], chosen: Sequence[str]) -> dict[str, int]:
    required = [column for column in wanted if column.required]
    places = [_position(grid, name) for name in chosen]
    if not len(required) <= len(set(places)) == len(places) <= len(wanted):
        raise InputError(
            f"--columns takes {len(required)} different columns, the {_listed(required)}. "
            f"It got {','.join(chosen)}."
        )
    return {column.name: place for column, place in zip(wanted, places, strict=False)}


def _position(grid: Grid, name: str) -> int:
    if name.isdecimal():
        found = [int(name) - 1] if 1 <= int(name) <= len(grid.columns) else []
    else:
        header = grid.header or []
        exact = [at for at, cell in enumerate(header) if cell == name]
        found = exact or Column(name).positions(header)
    if len(found) != 1:
        first = ", ".join(repr(cell[:40]) for cell in grid.header or grid.row(0))
        raise InputError(
            f"--columns names {name!r}, but {grid.origin} has {len(found) or 'no'} such columns. "
            f"It starts with {first}; positions count from 1."
        )
    return found[0]
