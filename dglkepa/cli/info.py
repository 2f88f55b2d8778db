"""`dglkepa info`."""

from dataclasses import replace
from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, show
from dglkepa.cli.reading import DataArgument, one_graph, reads_data
from dglkepa.data.options import ReadOptions


@reads_data()
def info(
    data: DataArgument,
    options: ReadOptions,
    seed: Annotated[int, typer.Option(help="Seeds the split.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Say how the data is read: its sizes, its splits, and anything odd in it."""
    from dglkepa.data.summary import summarize

    show(summarize(one_graph(data), replace(options, seed=seed)), as_json)
