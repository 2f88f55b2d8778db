"""`dglkepa predict`."""

from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, show
from dglkepa.cli.running import RunArgument


def predict(
    folder: RunArgument,
    relation: Annotated[str, typer.Option(metavar="NAME", help="The relation to follow.")],
    head: Annotated[str | None, typer.Option(metavar="NAME", help="Predict its tails.")] = None,
    tail: Annotated[str | None, typer.Option(metavar="NAME", help="Predict its heads.")] = None,
    top: Annotated[int, typer.Option(metavar="K", help="How many answers.")] = 10,
    include_known: Annotated[
        bool, typer.Option("--include-known", help="Keep facts that the graph already holds.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the known facts that support each answer.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """The best new answers to a query. A lower distance is more plausible."""
    from dglkepa.api.run import Run

    show(Run.load(folder).predict(head, relation, tail, top, include_known, explain), as_json)
