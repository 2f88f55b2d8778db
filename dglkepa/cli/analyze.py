"""`dglkepa analyze`."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import (
    ColumnsOption,
    DataArgument,
    EncodingOption,
    NamesOption,
    read_options,
)
from dglkepa.text import printable


class Part(StrEnum):
    train = "train"
    valid = "valid"
    test = "test"
    all = "all"


def analyze(
    data: DataArgument,
    triples: Annotated[
        Part, typer.Option(help="Which of a folder's triples to read. A file is read whole.")
    ] = Part.train,
    top: Annotated[int, typer.Option(min=1, help="How much of each list to print.")] = 10,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    names: NamesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the graph's circles and hierarchies, and what they do to a model."""
    from dglkepa.data.sources import read_facts
    from dglkepa.structure import analyze_structures

    facts = read_facts(data, replace(read_options(columns, encoding, names), split=(0, 0)))
    for note in facts.notes:
        say(printable(note))
    found = analyze_structures(facts, None if triples == Part.all else triples.value)
    show(found if as_json else found.text(top), as_json)
