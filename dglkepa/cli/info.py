"""`dglkepa info`."""

from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, show
from dglkepa.cli.reading import (
    ColumnsOption,
    DataArgument,
    EncodingOption,
    NamesOption,
    SplitOption,
    read_options,
)


def info(
    data: DataArgument,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    names: NamesOption = None,
    split: SplitOption = None,
    seed: Annotated[int, typer.Option(help="Seeds the split.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Say how the data is read: its sizes, its splits, and anything odd in it."""
    from dglkepa.data.summary import summarize

    show(summarize(data, read_options(columns, encoding, names, split, seed)), as_json)
