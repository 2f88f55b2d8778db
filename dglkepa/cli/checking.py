"""`dglkepa classify`, `score`, `doubtful`, `missing` and `rules`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.listing import ExplainOption, OutOption, OverwriteOption, TopOption, list_triples
from dglkepa.cli.output import JsonOption, show
from dglkepa.cli.reading import ColumnsOption, EncodingOption, read_options
from dglkepa.cli.running import RunArgument, ThreadsOption, open_run

ValidOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Triples to fit on, true unless labelled. By default the run's own."
    ),
]
RelationOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this relation.")]


def classify(
    folder: RunArgument,
    valid: ValidOption = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Triples to classify, likewise.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds generated false triples.")] = 0,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Call test triples true or false, by a threshold for each relation, and give the accuracy."""
    from dglkepa.ops import threads as using_threads

    with using_threads(threads):
        show(open_run(folder).classify(valid, test, seed, read_options(columns, encoding)), as_json)


def score(
    folder: RunArgument,
    triples: Annotated[Path, typer.Argument(metavar="FILE", help="The triples to score.")],
    false_share: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of them that you expect to be false.")
    ] = 0.5,
    valid: ValidOption = None,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """The probability that each triple of a file is true."""
    arguments = triples, false_share, valid, read_options(columns, encoding)
    list_triples(folder, lambda run: run.score(*arguments), out, overwrite, threads, as_json)


def doubtful(
    folder: RunArgument,
    top: TopOption = 20,
    relation: RelationOption = None,
    false_share: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of facts that you expect to be false.")
    ] = 0.05,
    explain: ExplainOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """The graph's least plausible facts: the first to check for errors."""
    arguments = top, relation, false_share, explain
    list_triples(folder, lambda run: run.doubtful(*arguments), out, overwrite, threads, as_json)


def missing(
    folder: RunArgument,
    top: TopOption = 20,
    relation: RelationOption = None,
    queries: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many queries to search. By default, 1,000 to 20,000."),
    ] = None,
    explain: ExplainOption = False,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
) -> None:
    """The most plausible facts that the graph lacks."""
    arguments = top, relation, queries, explain
    list_triples(folder, lambda run: run.missing(*arguments), out, overwrite, threads, as_json)


def rules(
    folder: RunArgument,
    top: Annotated[
        int | None,
        typer.Option(metavar="K", help="How many to list. By default 20, or all with --out."),
    ] = None,
    relation: RelationOption = None,
    out: OutOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """The rules that the run has found in the graph, the surest first."""
    count = 20 if top is None and out is None else top
    list_triples(folder, lambda run: run.rules(relation, count), out, overwrite, None, as_json)
