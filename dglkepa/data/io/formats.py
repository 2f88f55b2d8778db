"""Which reader a source gets. A table's reader gives a `Grid`, and a graph's gives `Records`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa.data.io.compression import files_in, folders_in, is_file, is_zip, plain_name
from dglkepa.data.io.delimited import read_delimited
from dglkepa.data.io.folders import PARQUET_SUFFIXES, is_data, name_of
from dglkepa.data.io.grid import Grid
from dglkepa.data.io.networks import read_networkx
from dglkepa.data.io.numbered import layout_of, read_numbered
from dglkepa.data.io.objects import is_instance, read_object
from dglkepa.data.io.obo import read_obo
from dglkepa.data.io.parquet import read_parquet
from dglkepa.data.io.rdf import RDF_FORMATS, read_rdf
from dglkepa.data.io.records import Records
from dglkepa.data.io.sif import read_sif
from dglkepa.data.io.sparql import is_sparql_results, read_sparql
from dglkepa.data.io.spreadsheet import is_workbook, read_sheet, sheets_in
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

_OTHER_FORMATS = (
    *(".json", ".jsonl", ".ndjson", ".graphml", ".gexf", ".gml", ".html"),
    *(".tar", ".tgz", ".7z", ".rar"),
)


def exists(path: Path) -> bool:
    """Whether there is such a file, folder or sheet, on disk or in a zip."""
    return path.exists() or is_file(path) or is_workbook(path.parent)


def is_folder(path: Path) -> bool:
    """Whether `path` holds several things to read, as a zip or a workbook also may."""
    return path.is_dir() or is_zip(path) or (is_workbook(path) and len(sheets_in(path)) > 1)


def read_source(source: Any, options: ReadOptions, min_width: int) -> Grid | Records:
    """One file or object. `min_width` is the fewest columns that a table should have."""
    if isinstance(source, Grid):
        return source
    if is_instance(source, "networkx", "Graph"):
        return read_networkx(source)
    if not isinstance(source, str | PathLike):
        return read_object(source)
    path = _only_file(Path(source).expanduser())
    if reader := _graph_reader(path, options):
        return reader()
    return replace(_read_grid(path, options.encoding, min_width), name=name_of(path).stem)


def read_grid(source: Any, options: ReadOptions, min_width: int) -> Grid:
    """Any source as a table. That of a graph is its facts."""
    found = read_source(source, options, min_width)
    if isinstance(found, Grid):
        return found
    origin = str(source) if isinstance(source, str | PathLike) else "The graph"
    numbers = np.arange(1, len(found.edges) + 1)
    return Grid(found.edges.columns, origin, numbers, "fact", found.edges.column_names)


def _only_file(path: Path) -> Path:
    """The file itself, or the one table in a zip."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file is needed.")
    if not exists(path):
        raise InputError(f"There is no file {path}.")
    if not is_zip(path):
        return path
    files = list(filter(is_data, files_in(path)))
    if len(files) != 1 or folders_in(path):
        raise InputError(f"{path} must hold one file. Name one as in {path / 'edges.csv'}.")
    return files[0]


def _graph_reader(path: Path, options: ReadOptions) -> Callable[[], Records] | None:
    suffix = name_of(path).suffix.lower()
    if suffix in PARQUET_SUFFIXES or is_workbook(path) or is_workbook(path.parent):
        return None
    if is_file(path) and is_sparql_results(path, options):  # a pipe cannot be read twice
        return partial(read_sparql, path, options)
    if suffix == ".obo":
        return partial(read_obo, path, options)
    return partial(read_rdf, path, suffix, options) if suffix in RDF_FORMATS else None


def _read_grid(path: Path, encoding: str, min_width: int) -> Grid:
    if is_workbook(path.parent):
        return read_sheet(path)
    if is_workbook(path):
        return read_sheet(_only_sheet(path))
    suffix = plain_name(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path} is a {suffix} file, which cannot be read. Save or unpack it as TSV, CSV, "
            "Parquet, a workbook or RDF."
        )
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(path)
    if suffix == ".sif":
        return read_sif(path, encoding)
    if layout := layout_of(path):
        return read_numbered(path, layout, encoding)
    return read_delimited(path, encoding, min_width)


def _only_sheet(path: Path) -> Path:
    sheets = sheets_in(path)
    if not sheets:
        raise InputError(f"{path} is empty. It needs at least one row.")
    if len(sheets) > 1:
        raise InputError(f"{path} has {len(sheets)} sheets. Name one, as in {sheets[0]}.")
    return sheets[0]
