"""`dglkepa update`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import one_graph, reads_data
from dglkepa.cli.running import RunArgument, ThreadsOption, open_run
from dglkepa.data.options import ReadOptions
from dglkepa.text import printable


@reads_data(splits=False)
def update(
    folder: RunArgument,
    options: ReadOptions,
    out: Annotated[Path, typer.Option(metavar="RUN2", help="Where to save it. It may be RUN.")],
    facts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FACTS]...", help="The facts to add: files or a folder."),
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Facts to remove. Repeatable.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another run in --out.")
    ] = False,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take in new facts and entities, or remove some, without training again."""
    added, removed = (one_graph(each) if each else None for each in (facts, remove))
    run = open_run(folder).update(
        added, removed, out=out, overwrite=overwrite, options=options, threads=threads
    )
    progress, notes = run.progress, run.facts.notes
    result = progress.last_update | {"changed_since_training": progress.changed, "notes": notes}
    show(result if as_json else "\n".join(map(printable, notes)), as_json)
    say(f"Saved in {out}.")
