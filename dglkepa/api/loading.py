"""The facts to train on: from whatever `load` reads, or from a folder that dglkepa saved."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.api.saving import saved_facts
from dglkepa.data.changes import changed
from dglkepa.data.facts import Facts
from dglkepa.data.io.objects import is_instance
from dglkepa.data.io.reading import is_list_of_files
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.distributed.partition import Partition, is_partition
from dglkepa.storage.folder import MANIFEST

FilePath = str | PathLike[str]


def is_split(data: Any) -> bool:
    """Whether `data` has been read and split already."""
    return _is_loaded(data) or _is_saved(data)


def read_data(data: Any, options: ReadOptions | None = None) -> Facts:
    """Whatever `load` reads, a partitioned graph, or a run's own copy of its graph. In a list,
    files of further facts may follow that."""
    if is_list_of_files(data) and _is_saved(data[0]):
        further = data[1] if len(data) == 2 else data[1:]
        return changed(read_data(data[0]), further, None, options or ReadOptions()).facts
    if _is_saved(data):
        if options:
            options.refuse(f"{data} was read and split when it was saved.")
        return Partition(Path(data)).facts() if is_partition(data) else saved_facts(Path(data))
    if options and _is_loaded(data):
        replace(options, target=None).refuse("This data was read and split by `load`.")
    return read_facts(data, options)


def _is_loaded(data: Any) -> bool:
    return isinstance(data, Facts) or is_instance(data, "dglkepa.data.dataset", "KnowledgeGraph")


def _is_saved(data: Any) -> bool:
    return isinstance(data, str | PathLike) and (Path(data).expanduser() / MANIFEST).is_file()
