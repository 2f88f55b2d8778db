"""Finding the files of a folder by their stems."""

from pathlib import Path

from dglkepa.data.io.rdf import RDF_FORMATS
from dglkepa.errors import InputError

_TABLE_SUFFIXES = ("", ".txt", ".tsv", ".csv", ".tab", ".parquet", ".pq", *RDF_FORMATS)
_STEMS = {"train": ("train",), "valid": ("valid", "dev", "val", "validation"), "test": ("test",)}
_GRAPH_STEMS = {"DBP15K": "triples", "OpenEA": "rel_triples"}


def find_file(folder: Path, *stems: str) -> Path | None:
    """The one table in `folder` with one of these stems, in any case, gzipped or not."""
    names = {stem + suffix for stem in stems for suffix in _TABLE_SUFFIXES}
    found = sorted(
        path
        for path in folder.iterdir()
        if path.name.lower().removesuffix(".gz") in names and path.is_file()
    )
    # A file that lies beside its own .gz was unpacked from it.
    found = [path for path in found if not (path.suffix == ".gz" and path.with_suffix("") in found)]
    if len(found) > 1:
        raise InputError(
            f"{folder} has more than one {stems[0]} file: "
            f"{', '.join(path.name for path in found)}. Keep one of them there."
        )
    return found[0] if found else None


def split_files(folder: Path, ending: str = "") -> dict[str, Path]:
    """The files of whichever of train, valid and test the folder has."""
    found = {
        split: find_file(folder, *(stem + ending for stem in stems))
        for split, stems in _STEMS.items()
    }
    return {split: path for split, path in found.items() if path}


def alignment_layout(folder: Path) -> str | None:
    """The layout, "DBP15K" or "OpenEA", of a folder that holds two graphs to be aligned."""
    if not folder.is_dir():
        return None
    return next((layout for layout in _GRAPH_STEMS if len(graph_files(folder, layout)) == 2), None)


def graph_files(folder: Path, layout: str) -> list[Path]:
    """The triples of the first graph and of the second."""
    found = (find_file(folder, f"{_GRAPH_STEMS[layout]}_{side}") for side in (1, 2))
    return [path for path in found if path]
