"""Finding the files of a folder or a zip by their names."""

import re
from collections.abc import Sequence
from pathlib import Path

from dglkepa.data.io.compression import files_in, is_zip, plain_name
from dglkepa.data.io.rdf import RDF_FORMATS
from dglkepa.data.io.spreadsheet import WORKBOOK_SUFFIXES, is_workbook
from dglkepa.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
_DATA_SUFFIXES = (
    *("", ".txt", ".tsv", ".csv", ".tab", ".del", ".sif", ".edges", ".edgelist", ".obo"),
    *(*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, *RDF_FORMATS),
)
_SPLITS = {"train": ("train",), "valid": ("valid", "dev", "val", "validation"), "test": ("test",)}
_GRAPH_STEMS = {"DBP15K": "triples", "OpenEA": "rel_triples"}


def name_of(path: Path) -> Path:
    """A file's name, uncompressed. A sheet gets its workbook's suffix."""
    if is_workbook(path.parent):
        return Path(path.name + plain_name(path.parent).suffix)
    return plain_name(path)


def words_of(path: Path) -> list[str]:
    """`Person_nodes-part0.csv` gives Person, nodes and part0."""
    return re.findall(r"[^\W_]+", name_of(path).stem)


def is_data(path: Path) -> bool:
    return name_of(path).suffix.lower() in _DATA_SUFFIXES


def without_copies(files: Sequence[Path]) -> list[Path]:
    """A file that lies beside its own .gz was unpacked from it."""
    every = set(files)
    return [
        f for f in files if (plain := f.with_name(plain_name(f).name)) == f or plain not in every
    ]


def find_file(among: Path | Sequence[Path], *stems: str) -> Path | None:
    """The one data file of a folder or list with one of these stems, in any case."""
    files = files_in(among) if isinstance(among, Path) else among
    found = [path for path in files if name_of(path).stem.lower() in stems and is_data(path)]
    # LibKGE writes its .del files beside the files that it made them from.
    found = without_copies([path for path in found if name_of(path).suffix != ".del"] or found)
    if len(found) > 1:
        raise InputError(
            f"{found[0].parent} has more than one {stems[0]} file: "
            f"{', '.join(path.name for path in found)}. Keep one of them there."
        )
    return found[0] if found else None


def split_files(files: Path | Sequence[Path]) -> dict[str, Path]:
    """The files of whichever of train, valid and test there are. OpenKE's end in `2id`."""
    ending = "2id" if not find_file(files, "train") and find_file(files, "train2id") else ""
    found = {
        split: find_file(files, *(stem + ending for stem in stems))
        for split, stems in _SPLITS.items()
    }
    return {split: path for split, path in found.items() if path}


def alignment_layout(folder: Path) -> str | None:
    """The layout, "DBP15K" or "OpenEA", of a folder that holds two graphs to be aligned."""
    if not (folder.is_dir() or any(map(is_zip, (folder, *folder.parents)))):
        return None
    return next((layout for layout in _GRAPH_STEMS if len(graph_files(folder, layout)) == 2), None)


def graph_files(folder: Path, layout: str) -> list[Path]:
    """The triples of the first graph and of the second."""
    found = (find_file(folder, f"{_GRAPH_STEMS[layout]}_{side}") for side in (1, 2))
    return [path for path in found if path]
