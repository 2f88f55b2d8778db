"""The `dglkepa` command. Commands import the library inside their bodies, so that help is quick."""

import gc
import sys

import typer

from dglkepa.cli.align import align
from dglkepa.cli.analyze import analyze
from dglkepa.cli.checking import classify, doubtful, missing, rules, score
from dglkepa.cli.compare import compare
from dglkepa.cli.duplicates import duplicates
from dglkepa.cli.evaluate import evaluate
from dglkepa.cli.export import export
from dglkepa.cli.info import info
from dglkepa.cli.output import prepare_streams, say, showing_progress
from dglkepa.cli.partition import partition
from dglkepa.cli.predict import neighbours, predict
from dglkepa.cli.report import report
from dglkepa.cli.train import train
from dglkepa.cli.tune import tune
from dglkepa.cli.update import update
from dglkepa.errors import InputError, JobError

app = typer.Typer(
    help="Find missing facts, check doubtful ones and match entities in knowledge graphs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(info)
app.command()(train)
app.command()(update)
app.command()(evaluate)
app.command()(predict)
app.command()(neighbours)
app.command()(classify)
app.command()(score)
app.command()(doubtful)
app.command()(missing)
app.command()(rules)
app.command()(export)
app.command()(compare)
app.command()(tune)
app.command()(align)
app.command()(duplicates)
app.command()(analyze)
app.command()(report)
app.command()(partition)


def program() -> None:
    """`main`, in a process of its own."""
    # Torch's import makes so many objects that looking them over, again and again and once more at
    # the end, is a fifth of a quick command.
    gc.set_threshold(200_000)
    try:
        main()
    finally:
        gc.freeze()


def main() -> None:
    prepare_streams()
    try:
        with showing_progress():
            app(prog_name="dglkepa")
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2)
    except (InputError, JobError) as error:
        say(f"Error: {error}")
        sys.exit(1 if isinstance(error, JobError) else 2)
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which may not be imported yet
            raise
        say("Error: The GPU's memory is full. Lower --dim, or the setting batch_size.")
        sys.exit(1)
