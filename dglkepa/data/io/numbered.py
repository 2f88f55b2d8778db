"""OpenKE's and LibKGE's triples of numbers, named by the files that lie beside them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from dglkepa.data.facts import SPLITS
from dglkepa.data.io.compression import plain_name
from dglkepa.data.io.delimited import read_delimited
from dglkepa.data.io.folders import find_file
from dglkepa.data.io.grid import Grid, as_mask, is_blank
from dglkepa.errors import InputError


@dataclass(frozen=True)
class Layout:
    header: tuple[str, str, str]
    entity_map: str
    relation_map: str
    number_first: bool
    """Whether a map's rows are a number and then a name."""

    def maps(self, folder: Path) -> list[Path | None]:
        return [find_file(folder, stem) for stem in (self.entity_map, self.relation_map)]


_OPENKE = Layout(("head", "tail", "relation"), "entity2id", "relation2id", number_first=False)
_LIBKGE = Layout(("head", "relation", "tail"), "entity_ids", "relation_ids", number_first=True)


def layout_of(path: Path) -> Layout | None:
    name = Path(plain_name(path).name.lower())
    if name.stem in ("train2id", "valid2id", "test2id", "triple2id"):
        return _OPENKE
    return _LIBKGE if name.suffix == ".del" and name.stem.startswith(SPLITS) else None


def read_numbered(path: Path, layout: Layout, encoding: str) -> Grid:
    grid = _whole_rows(path, encoding, width=3)
    columns = dict(zip(layout.header, grid.columns, strict=True))
    parts = (("head", "tail"), ("relation",))
    for map_path, mapped in zip(layout.maps(path.parent), parts, strict=True):
        if map_path is None:
            continue
        pairs = _whole_rows(map_path, encoding, width=2).columns
        ids, names = pairs if layout.number_first else pairs[::-1]
        if len(ids.unique()) < len(ids) or len(names.unique()) < len(names):
            raise InputError(f"{map_path} gives a name or an id twice.")
        for part in mapped:
            found = pc.index_in(columns[part], ids)
            if found.null_count:
                row = int(as_mask(found.is_null()).argmax())
                raise InputError(
                    f"{grid.where(row)} has the id {columns[part][row].as_py()[:40]!r}, "
                    f"which {map_path.name} lacks."
                )
            columns[part] = names.take(found)
    return replace(grid, columns=list(columns.values()), header=list(columns))


def _whole_rows(path: Path, encoding: str, width: int) -> Grid:
    grid = read_delimited(path, encoding, width)
    if len(grid.columns) != width:
        raise InputError(f"{path} has {len(grid.columns)} columns where {width} are needed.")
    short = np.logical_or.reduce([is_blank(column) for column in grid.columns])
    if short.any():
        raise InputError(f"{grid.where(int(short.argmax()))} has fewer than {width} cells.")
    return grid
