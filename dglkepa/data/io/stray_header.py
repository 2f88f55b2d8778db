"""Catching a header of unknown words before it becomes a fact."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import joined
from dglkepa.data.io.headers import HEAD, RELATION, TAIL
from dglkepa.data.io.tables import NamedTriples
from dglkepa.errors import InputError

_MANY_ROWS = 10
_HEADER_WORD = re.compile(
    r"(?<![a-z])(head|tail|subject|object|source|target|predicate|relation|relationship|rel|edge"
    r"|link|entity|node|src|dst|from|to|start|end|type|name|id|label|col|column|field)(?![a-z])"
    r"|^[vx]\d$"
)


def check_first_row(table: NamedTriples, chosen: bool) -> NamedTriples:
    """Suspect a first row that shares no name with any other row.

    It is refused if it reads like a header, unless the user has `chosen` the columns.
    """
    if table.grid.header is not None or not table.grid.name or len(table) < 2:
        return table
    heads, relations, tails = (table.cells(column.name) for column in (HEAD, RELATION, TAIL))
    first, second = ([cells[row].as_py() for cells in (heads, relations, tails)] for row in (0, 1))
    if table.is_pairs:  # the relation is not from the row
        first, second = first[::2], second[::2]
    ends = [first[0], first[-1]]
    for cells, names in ((relations, first[1:-1]), (heads, ends), (tails, ends)):
        if any(pc.index(cells[1:], name).as_py() >= 0 for name in names):
            return table
    shown = ", ".join(repr(name[:40]) for name in first)
    over_ids = _stands_over_ids(ends, joined([heads[1:], tails[1:]]), table.is_pairs)
    third = "" if table.is_pairs else ",3"
    if not chosen and (over_ids or (_reads_as_header(first) and not _reads_as_header(second))):
        raise InputError(
            f"{table.where(0)} looks like a header ({shown}), but does not say which columns are "
            "the head, relation and tail. Give their headers in that order with --columns. "
            f"If the row is a fact, give their positions: --columns 1,2{third}."
        )
    if 2 * len(relations.unique()) > len(table):  # a rare relation is then no surprise
        return table
    note = (
        f"{table.where(0)} ({shown}) is read as a fact, though it shares no name with another "
        "row. If it is a header, give its names with --columns. If it is a title, remove it."
    )
    return replace(table, grid=table.grid.noting(note))


def _stands_over_ids(words: list[str], below: pa.ChunkedArray, is_pairs: bool) -> bool:
    """Whether words such as "drug" and "gene", or "gene1" and "gene2", head columns of ids."""
    if not is_pairs:
        all_ids = len(below) >= 2 * _MANY_ROWS and pc.all(pc.utf8_is_decimal(below)).as_py()
        return all_ids and not any(word.isdecimal() for word in words)
    stem = words[0][:-1]
    if (
        len(stem) > 2
        and words[1][:-1] == stem
        and (words[0][-1] + words[1][-1]).lower() in ("12", "ab")
    ):
        return not pc.any(pc.starts_with(below, stem)).as_py()
    all_ids = pc.all(pc.match_substring_regex(below, r"\d")).as_py()
    return all_ids and not any(re.search(r"\d", word) for word in words)


def _reads_as_header(row: list[str]) -> bool:
    words = [re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower() for cell in row]
    names_relation = replace(RELATION, vague_headers=(), last_resorts=()).positions(row)
    return bool(names_relation) or sum(bool(_HEADER_WORD.search(cell)) for cell in words) >= 2
