"""Cytoscape's SIF: on each line a head, a relation and any number of tails."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.delimited import read_text
from dglkepa.data.io.grid import Grid, as_mask
from dglkepa.errors import InputError


def read_sif(path: Path, encoding: str) -> Grid:
    text = read_text(path, encoding)
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    # Names may hold spaces only if the file has tabs.
    gap = r" *\t\s*" if b"\t" in text else " +"
    lines = pc.utf8_trim_whitespace(lines)
    rows = pc.split_pattern_regex(lines, gap)
    widths, starts = np.asarray(pc.list_value_length(rows)), np.asarray(rows.offsets)[:-1]
    if (widths == 2).any():
        raise InputError(f"{path}, line {np.argmax(widths == 2) + 1} has a relation but no tail.")
    line = np.asarray(pc.list_parent_indices(rows))
    tails = np.flatnonzero(np.arange(len(line)) - starts[line] >= 2)
    if not len(tails):
        raise InputError(f"{path} is empty. It needs at least one row.")
    line, cells = line[tails], rows.flatten()
    columns = [cells.take(places) for places in (starts[line], starts[line] + 1, tails)]
    grid = Grid([pa.chunked_array([c.cast(pa.string())]) for c in columns], str(path), line + 1)
    alone = ((widths == 1) & as_mask(pc.not_equal(lines, ""))).sum()
    return grid.noting(f"Lines of {path.name} with no edge, skipped: {alone:,}.") if alone else grid
