"""What the commands that list triples share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dglkepa.cli.output import say, show
from dglkepa.cli.running import open_run
from dglkepa.text import printable

if TYPE_CHECKING:
    from dglkepa.api.run import Run
    from dglkepa.tasks.answers import Predictions
    from dglkepa.tasks.rule_list import RuleList

TopOption = Annotated[int, typer.Option(metavar="K", help="How many to list.")]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write the list to this .csv, .tsv or .parquet file."),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace what --out names.")]
ExplainOption = Annotated[
    bool, typer.Option("--explain", help="Show what moved each score, and the facts behind it.")
]


def list_triples(
    folder: Path,
    find: Callable[["Run"], "Predictions | RuleList"],
    out: Path | None,
    overwrite: bool,
    threads: int | None,
    as_json: bool,
) -> None:
    """Open the run, and print what `find` gives or write it to `out`."""
    from dglkepa.ops import threads as using_threads
    from dglkepa.tasks.sheets import check_sheet

    if out is not None:
        check_sheet(out, overwrite)
    with using_threads(threads):
        found = find(open_run(folder))
    if out is not None:
        found.save(out, overwrite)
    if as_json or out is not None:
        for note in found.notes:
            say(printable(note))
    if out is not None:
        say(f"Wrote {len(found):,} rows to {out}.")
    if as_json or out is None:
        show(found, as_json)
