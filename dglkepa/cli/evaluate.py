"""`dglkepa evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import reads_data
from dglkepa.cli.running import DeviceOption, RunArgument, ThreadsOption, open_run
from dglkepa.data.options import ReadOptions
from dglkepa.text import printable


@reads_data(splits=False)
def evaluate(
    folder: RunArgument,
    options: ReadOptions,
    split: Annotated[str, typer.Option(metavar="test|valid", help="What to rank.")] = "test",
    on: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Rank another graph's triples, with no training."),
    ] = None,
    negatives: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rank each answer among these alone.")
    ] = None,
    by_relation: Annotated[
        bool, typer.Option("--by-relation", help="Add a row for each relation.")
    ] = False,
    threads: ThreadsOption = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the run's test triples afresh: MRR, MR and Hits@k, filtered and raw."""
    from dglkepa.ops import threads as using_threads

    if on is None:
        of_a_graph = replace(options, columns=None, encoding="utf-8") if negatives else options
        of_a_graph.refuse("With no --on, there is no graph to read, so")
    run = open_run(folder)
    say(str(run))
    with using_threads(threads):
        if on is not None:
            run, options = run.apply_to(on, options=options), ReadOptions(encoding=options.encoding)
            for note in run.facts.notes:
                say(printable(note))
        evaluation = run.evaluate(split, device, negatives=negatives, options=options)
    show(evaluation if as_json else evaluation.describe(by_relation), as_json)
