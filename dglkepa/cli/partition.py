"""`dglkepa partition`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import (
    ColumnsOption,
    DataArgument,
    EncodingOption,
    NamesOption,
    SplitOption,
    read_options,
)


def partition(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new or empty folder.")],
    parts: Annotated[int, typer.Option(metavar="N", help="One for each host.")] = 2,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the split of a single file.")] = 0,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    names: NamesOption = None,
    split: SplitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut a graph into parts with METIS, for training on several hosts."""
    from dglkepa.api import cluster

    facts = cluster.read_data(data, read_options(columns, encoding, names, split, seed))
    for note in facts.notes:
        say(note)
    show(cluster.partition(facts, parts, out), as_json)
    say(f"Saved in {out}.")
