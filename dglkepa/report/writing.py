"""A report as a file."""

from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.data.io.objects import is_instance
from dglkepa.errors import InputError
from dglkepa.report.page import graph_context, template
from dglkepa.report.pairs import alignment_context, duplicates_context
from dglkepa.report.review import Review
from dglkepa.storage.folder import MANIFEST, read_manifest
from dglkepa.storage.writing import write_atomically
from dglkepa.structure import Structures, analyze_structures

MOST_BYTES, MOST_LISTED = 4_900_000, 1000
_OPENING = b'<!doctype html>\n<html lang="en" data-generator="dglkepa report">'
"""How page.html starts."""


def write_report(
    source: Any, path: str | PathLike[str], title: str | None = None, top: int = 100
) -> Path:
    """Write one HTML page that needs no other file, and give its path.

    Args:
        source: A run or an alignment, or its folder; the result of `duplicates` or of
            `analyze_structures`; or any graph that `load` reads.
        path: The file. An earlier report there is replaced; any other file is refused.
        title: By default, the source's name.
        top: How many missing facts a run's page lists, and how many doubtful ones. With 0 it
            has neither, and is quicker to make.
    """
    if not 0 <= top <= MOST_LISTED:
        raise InputError(f"A report lists from 0 to {MOST_LISTED:,} facts of each kind, not {top}.")
    target = check_report_target(path)
    if isinstance(source, str | PathLike):
        title = title or name_of(source)
    context: dict[str, Any] = {"run": None, "found": None, "figures": {}, "review": Review()}
    context |= _context(source, top) | ({"title": title} if title else {})
    page = template()
    while len(text := page.render(context).encode()) > MOST_BYTES and context["review"].halved():
        context["review"] = context["review"].halved()
    write_atomically(target, lambda partial: partial.write_bytes(text))
    return target


def _context(source: Any, top: int) -> dict[str, Any]:
    """What the templates show of `source`. Only the code for its kind is imported."""
    if isinstance(source, str | PathLike) and is_run_folder(source):
        if read_manifest(folder := Path(source).expanduser(), None)["kind"] == "alignment":
            from dglkepa.alignment.files import read_review

            return alignment_context(*read_review(folder))
        from dglkepa.api.run import Run

        source = Run.load(source)
    if is_instance(source, "dglkepa.alignment.result", "Alignment"):
        return {"title": "Alignment"} | alignment_context(source.to_dict(), source.proposals)
    if is_instance(source, "dglkepa.alignment.duplicates.result", "Duplicates"):
        return {"title": "Duplicates"} | duplicates_context(source)
    if is_instance(source, "dglkepa.api.run", "Run"):
        from dglkepa.report.runs import run_context

        context = graph_context(analyze_structures(source.facts, "train"))
        title = source.folder.name if source.folder else source.recipe.model
        return context | run_context(source, top) | {"title": title}
    return graph_context(source if isinstance(source, Structures) else analyze_structures(source))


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
