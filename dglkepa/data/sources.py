"""Facts from whatever a user has."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.data.assembly import settle
from dglkepa.data.benchmarks import BENCHMARKS, benchmark_folder, benchmark_name
from dglkepa.data.facts import Facts
from dglkepa.data.io.display import with_display_names
from dglkepa.data.io.folders import alignment_layout, find_file, split_files
from dglkepa.data.io.objects import is_instance
from dglkepa.data.io.stray_header import check_first_row
from dglkepa.data.io.tables import read_triples
from dglkepa.data.numbering import number
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError


def read_facts(source: Any, options: ReadOptions | None = None) -> Facts:
    """Read a file, a folder, a benchmark by name, a dataset, a graph, a data frame or a list."""
    options = options or ReadOptions()
    facts = _read(source, options)
    if options.display_names is None:
        return facts
    return with_display_names(facts, options.display_names, options.encoding)


def _read(source: Any, options: ReadOptions) -> Facts:
    if isinstance(source, Facts):
        return source
    if is_instance(source, "dglkepa.data.dataset", "KnowledgeGraph") and not source.has_graph:
        return source.facts
    if is_instance(source, "dgl.data", "DGLDataset"):
        if len(source) != 1 or not is_instance(source[0], "dgl", "DGLHeteroGraph"):
            raise InputError("The dataset is not a single graph. Pass the graph that you mean.")
        source = source[0]
    if is_instance(source, "dgl", "DGLHeteroGraph"):
        from dglkepa.data.graph import from_heterograph

        return from_heterograph(source, options)
    if isinstance(source, str | PathLike):
        source = _locate(source, options)
        if source.is_dir():
            return _read_folder(source, options)
    return _read_splits({"train": source}, options)


def _locate(source: str | PathLike[str], options: ReadOptions) -> Path:
    """What is on disk comes before a benchmark of the same name."""
    path = Path(source).expanduser()
    if path.exists():
        return path
    if name := benchmark_name(str(source)):
        return benchmark_folder(name, options.progress)
    nearest = get_close_matches(str(source).lower(), BENCHMARKS, n=2)
    hint = f" Benchmarks with a name like it: {', '.join(nearest)}." if nearest else ""
    raise InputError(f"There is no file or folder {source}.{hint}")


def _read_folder(folder: Path, options: ReadOptions) -> Facts:
    files = split_files(folder)
    if "train" not in files:
        files = split_files(folder, ending="2id")
    if "train" not in files:
        if layout := alignment_layout(folder):
            raise InputError(
                f"{folder} holds two graphs in {layout}'s layout, for matching entities. "
                "Use `dglkepa align` on it, or give one of its files of triples."
            )
        raise InputError(
            f"{folder} has no train file, such as train.txt, train.tsv or train.csv. "
            "If the graph is one file, give that file."
        )
    facts = _read_splits(files, options)
    if options.display_names is None:
        try:
            if names := find_file(folder, "entity2name"):
                return with_display_names(facts, names, options.encoding)
        except InputError as error:  # the user did not ask for this file, and the graph is whole
            return replace(facts, notes=(*facts.notes, f"No display names: {error}"))
    return facts


def _read_splits(sources: Mapping[str, Any], options: ReadOptions) -> Facts:
    tables = {split: read_triples(source, options) for split, source in sources.items()}
    tables["train"] = check_first_row(tables["train"], chosen=bool(options.columns))
    raw, false = number(tables)
    tables.clear()  # frees the text before the sorting starts
    return settle(raw, false, options)
