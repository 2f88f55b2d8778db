"""`dglkepa evaluate`."""

from typing import Annotated

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.running import DeviceOption, RunArgument, ThreadsOption, open_run


def evaluate(
    folder: RunArgument,
    split: Annotated[str, typer.Option(metavar="test|valid", help="What to rank.")] = "test",
    by_relation: Annotated[
        bool, typer.Option("--by-relation", help="Add a row for each relation.")
    ] = False,
    threads: ThreadsOption = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the run's test triples afresh: MRR, MR and Hits@k, filtered and raw."""
    from dglkepa.ops import threads as using_threads

    run = open_run(folder)
    with using_threads(threads):
        evaluation = run.evaluate(split, device)
    say(str(run))
    show(evaluation if as_json else evaluation.describe(by_relation), as_json)
