"""A report as a file."""

from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.data.io.objects import is_instance
from dglkepa.errors import InputError
from dglkepa.report.page import graph_context, template
from dglkepa.storage.folder import MANIFEST
from dglkepa.storage.writing import write_atomically
from dglkepa.structure import Structures, analyze_structures

_OPENING = b'<!doctype html>\n<html lang="en" data-generator="dglkepa report">'
"""How page.html starts."""


def write_report(source: Any, path: str | PathLike[str], title: str | None = None) -> Path:
    """Write one HTML page that needs no other file, and give its path.

    `source` is a run or its folder, the result of `analyze_structures`, or anything that that
    function reads. An earlier report at `path` is replaced; any other file is refused.
    """
    target, page = check_report_target(path), template()
    if isinstance(source, str | PathLike):
        title = title or name_of(source)
        if is_run_folder(source):
            from dglkepa.api.run import Run

            source = Run.load(source)
    if is_instance(source, "dglkepa.api.run", "Run"):
        from dglkepa.report.runs import run_context

        title = title or (source.folder.name if source.folder else source.recipe.model)
        run, found = run_context(source), analyze_structures(source.facts, "train")
    else:
        run, found = None, source if isinstance(source, Structures) else analyze_structures(source)
    text = page.render(title=title or "Knowledge graph", run=run, **graph_context(found))
    write_atomically(target, lambda partial: partial.write_bytes(text.encode()))
    return target


def check_report_target(path: str | PathLike[str]) -> Path:
    """The file that `path` stands for, unless writing a report there would lose something."""
    target = Path(path).expanduser()
    if target.exists():
        if not target.is_file():
            raise InputError(f"{target} is not a file. Name one, such as report.html.")
        with target.open("rb") as file:
            if file.read(len(_OPENING)) != _OPENING:
                raise InputError(
                    f"{target} exists and is not a dglkepa report. Choose another name."
                )
    return target.resolve()


def is_run_folder(path: str | PathLike[str]) -> bool:
    return (Path(path).expanduser() / MANIFEST).is_file()


def name_of(path: str | PathLike[str]) -> str:
    """The last part alone: a page that is passed on should not tell where its data lay."""
    return Path(path).expanduser().resolve().name
