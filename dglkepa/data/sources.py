"""Facts from whatever a user has."""

from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.data.assembly import number, settle
from dglkepa.data.facts import Facts
from dglkepa.data.folders import split_files
from dglkepa.data.objects import is_instance
from dglkepa.data.options import ReadOptions
from dglkepa.data.tables import read_triples
from dglkepa.errors import InputError


def read_facts(source: Any, options: ReadOptions | None = None) -> Facts:
    """Read a file, a folder, a benchmark by name, a dataset, a graph, a data frame or a list."""
    options = options or ReadOptions()
    if isinstance(source, Facts):
        return source
    if is_instance(source, "dgl.data", "DGLDataset"):
        return read_facts(getattr(source, "facts", None) or source[0], options)
    if is_instance(source, "dgl", "DGLHeteroGraph"):
        from dglkepa.data.graph import from_heterograph

        return from_heterograph(source, options)
    parts = {"train": source}
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        parts = split_files(Path(source))
        if "train" not in parts:
            raise InputError(f"{source} has no train file.")
    tables = {split: read_triples(part, options) for split, part in parts.items()}
    return settle(*number(tables), options)
