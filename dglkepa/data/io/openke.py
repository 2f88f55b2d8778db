"""OpenKE's files: a line with the number of rows, then ids in the order head, tail, relation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from dglkepa.data.io.delimited import read_delimited
from dglkepa.data.io.folders import find_file
from dglkepa.data.io.grid import Grid, as_mask, is_blank
from dglkepa.errors import InputError

OPENKE_STEMS = ("train2id", "valid2id", "test2id")


def read_openke(path: Path, encoding: str) -> Grid:
    """The triples, named by entity2id and relation2id where those lie beside the file."""
    grid = _counted_rows(path, encoding, width=3)
    columns = list(grid.columns)
    for stem, places in (("entity2id", (0, 1)), ("relation2id", (2,))):
        if map_path := find_file(path.parent, stem):
            names, ids = _counted_rows(map_path, encoding, width=2).columns
            if len(ids.unique()) < len(ids) or len(names.unique()) < len(names):
                raise InputError(f"{map_path} gives a name or an id twice.")
            for place in places:
                found = pc.index_in(columns[place], ids)
                if found.null_count:
                    row = int(as_mask(found.is_null()).argmax())
                    raise InputError(
                        f"{grid.where(row)} has the id {grid.row(row)[place][:40]!r}, "
                        f"which {map_path.name} lacks."
                    )
                columns[place] = names.take(found)
    return replace(grid, columns=columns, header=["head", "tail", "relation"])


def _counted_rows(path: Path, encoding: str, width: int) -> Grid:
    grid = read_delimited(path, encoding, width)
    count, *rest = grid.row(0)
    if count.isdecimal() and not any(rest):
        grid = grid.keep(np.arange(len(grid)) > 0)
        if count.lstrip("0") != str(len(grid)):
            raise InputError(
                f"{path} says on its first line that it has {count} rows, but has {len(grid)}."
            )
    if len(grid.columns) != width:
        raise InputError(f"{path} has {len(grid.columns)} columns where OpenKE's has {width}.")
    short = np.logical_or.reduce([is_blank(column) for column in grid.columns])
    if short.any():
        raise InputError(f"{grid.where(int(short.argmax()))} has fewer than {width} cells.")
    return grid
