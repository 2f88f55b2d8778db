"""Catching a file with no header whose relation is not in the middle."""

import re

import numpy as np

from dglkepa.data.io.grid import is_numeric
from dglkepa.data.io.tables import NamedTriples
from dglkepa.errors import InputError

_SAMPLE_ROWS = 20_000
_MANY_ROWS = 20


def check_order(table: NamedTriples) -> None:
    """Heads and tails share names, and outnumber relations. Refuse a middle column like that."""
    if table.grid.header is not None or not table.grid.name:
        return
    picks = np.unique(np.linspace(0, len(table) - 1, _SAMPLE_ROWS).astype(int))
    cells = [table.cells(name).take(picks) for name in ("head", "relation", "tail")]
    rows = zip(*(column.to_pylist() for column in cells), strict=True)
    plain = [row for row in rows if row[1] not in (row[0], row[2])]
    if len(plain) < 3:
        return
    first, middle, last = map(set, zip(*plain, strict=True))
    usual = _overlap(first, last)

    def shares_names(end: set[str], least: float) -> bool:
        clear = len(plain) >= _MANY_ROWS or not usual
        return clear and _overlap(middle, end) >= max(least, 2 * usual)

    crowded = len(middle) >= max(10, 4 * len(last)) and _overlap(first, middle) >= 2 * usual
    fractions = 2 * sum(bool(re.search(r"\.\d*[1-9]", name)) for name in last) > len(last)
    weighted = is_numeric(cells[2]) and (
        _overlap(first, middle) >= 0.2
        if fractions
        else len(middle) >= 10 and shares_names(first, 0.5)
    )
    if weighted or crowded or (len(middle) > len(last) and shares_names(first, 0.2)):
        fix = "1,3,2 if the third is the relation, or --columns 1,2 if it is a weight or a time"
    elif len(middle) > len(first) and shares_names(last, 0.2):
        fix = "2,1,3 if the first is the relation"
    else:
        return
    raise InputError(
        f"{table.grid.origin} has no header, and its second column looks like entities, where the "
        f"relation should be. Add --columns {fix}. If the order is head, relation, tail, "
        "add --columns 1,2,3."
    )


def _overlap(names: set[str], others: set[str]) -> float:
    return len(names & others) / len(names | others)
