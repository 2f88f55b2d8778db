"""`dglkepa partition`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import DataArgument, one_graph, reads_data
from dglkepa.data.options import ReadOptions


@reads_data()
def partition(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new or empty folder.")],
    options: ReadOptions,
    parts: Annotated[int, typer.Option(metavar="N", help="One for each host.")] = 2,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="metis, or stream, the default past 5 million triples."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the split of a single file.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Cut a graph into parts, for training on several hosts."""
    from dglkepa.api import cluster

    report = cluster.partition(
        one_graph(data), parts, out, method=method, options=options, seed=seed
    )
    for note in report.notes:
        say(note)
    show(report, as_json)
    say(f"Saved in {out}.")
