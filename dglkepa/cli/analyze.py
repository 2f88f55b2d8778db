"""`dglkepa analyze`."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import DataArgument, one_graph, reads_data
from dglkepa.data.options import ReadOptions

if TYPE_CHECKING:
    from dglkepa.structure import Structures


class Part(StrEnum):
    train = "train"
    valid = "valid"
    test = "test"
    all = "all"


TriplesOption = Annotated[
    Part,
    typer.Option("--triples", help="Which of a folder's triples to read. A file is read whole."),
]


@reads_data(splits=False)
def analyze(
    data: DataArgument,
    options: ReadOptions,
    triples: TriplesOption = Part.train,
    top: Annotated[int, typer.Option(min=1, help="How much of each list to print.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Show the graph's circles and hierarchies, and what they do to a model."""
    found = analyze_data(data, triples, options)
    show(found if as_json else found.text(top), as_json)


def analyze_data(data: list[str], part: Part, options: ReadOptions) -> "Structures":
    from dglkepa.data.sources import read_facts
    from dglkepa.structure import analyze_structures

    facts = read_facts(one_graph(data), replace(options, split=(0, 0)))
    for note in facts.notes:
        say(note)
    return analyze_structures(facts, None if part == Part.all else part.value)
