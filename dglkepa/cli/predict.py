"""`dglkepa predict` and `dglkepa neighbours`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dglkepa.cli.listing import ExplainOption, OutOption, OverwriteOption, TopOption, list_triples
from dglkepa.cli.output import JsonOption, show
from dglkepa.cli.reading import ColumnsOption, EncodingOption, read_options
from dglkepa.cli.running import RunArgument, ThreadsOption
from dglkepa.errors import InputError

if TYPE_CHECKING:
    from dglkepa.api.run import Run
    from dglkepa.tasks.answers import Predictions

PartOption = Annotated[str | None, typer.Option(metavar="NAME")]


def predict(
    folder: RunArgument,
    head: PartOption = None,
    relation: PartOption = None,
    tail: PartOption = None,
    queries: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Triples whose head or tail is empty or ?, to answer."),
    ] = None,
    candidates: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The only entities that may answer, one to a line."),
    ] = None,
    all_pairs: Annotated[
        bool, typer.Option("--all-pairs", help="Every new pair of --relation, best first.")
    ] = False,
    top: Annotated[
        int | None,
        typer.Option(
            metavar="K", help="How many to list. By default 10, or all pairs with --out or --json."
        ),
    ] = None,
    include_known: Annotated[
        bool, typer.Option("--include-known", help="Keep facts that the graph already holds.")
    ] = False,
    explain: ExplainOption = False,
    circles: Annotated[
        bool, typer.Option(help="Order by all the evidence, or by the distance alone.")
    ] = True,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Given two of head, relation and tail, the best new answers for the third.

    The higher the score, the more plausible.
    """
    if queries is not None and ((head, relation, tail) != (None, None, None) or all_pairs):
        raise InputError("--queries rules out --head, --relation, --tail and --all-pairs.")
    count = 10 if top is None else top
    is_whole = all_pairs and top is None and (out is not None or as_json)

    def find(run: "Run") -> "Predictions":
        if queries is None:
            return run.predict(
                head,
                relation,
                tail,
                None if is_whole else count,
                include_known,
                explain,
                circles,
                candidates,
                all_pairs,
            )
        options = read_options(columns, encoding)
        return run.predict_many(
            queries, count, include_known, explain, options, circles, candidates
        )

    list_triples(folder, find, out, overwrite, threads, as_json)


def neighbours(
    folder: RunArgument,
    entity: Annotated[str, typer.Argument(metavar="ENTITY")],
    top: TopOption = 10,
    as_json: JsonOption = False,
) -> None:
    """The entities whose embeddings are nearest to this one's, by cosine."""
    from dglkepa.api.run import Run

    show(Run.load(folder).neighbours(entity, top), as_json)
