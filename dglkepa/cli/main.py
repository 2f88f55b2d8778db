"""The `dglkepa` command. Commands import the library inside their bodies, so that help is quick."""

import gc
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dglkepa import __version__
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

COMMANDS: dict[str, dict[Callable[..., None], str]] = {
    "Learn a graph": {
        train: "facts.tsv --out RUN",
        update: "RUN new.tsv --remove wrong.tsv --out RUN2",
    },
    "Find missing facts": {
        missing: "RUN --explain",
        predict: "RUN --head aspirin --relation treats --explain",
        neighbours: "RUN aspirin",
        rules: "RUN --relation treats",
    },
    "Check facts": {
        doubtful: "RUN --explain",
        score: "RUN claims.tsv --out scored.csv",
        classify: "RUN --test labelled.tsv",
    },
    "Match entities": {
        align: "first.tsv second.tsv --out MATCHES",
        duplicates: "facts.tsv --report pairs.html",
    },
    "Look at a graph or a run": {
        info: "facts.tsv",
        analyze: "facts.tsv",
        report: "RUN --out report.html",
        export: "RUN --out vectors.parquet",
    },
    "Measure and scale": {
        evaluate: "RUN --by-relation",
        compare: "facts.tsv --models transe,transe-pa",
        tune: "facts.tsv --out recipe.json",
        partition: "facts.tsv --parts 2 --out PARTS",
    },
}
"""By job, each with the arguments of an example."""


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, examples in COMMANDS.items():
            names = [command.__name__ for command in examples]
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{name:10}", self.commands[name].get_short_help_str(200)) for name in names]
                )


app = typer.Typer(
    cls=_ByJob,
    help="Find missing facts, check doubtful ones and match entities in knowledge graphs.",
    epilog="\b\nStart with:\n  dglkepa train facts.tsv --out RUN\n  dglkepa missing RUN --explain\n"
    "`dglkepa COMMAND --help` gives a command's options and an example.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for examples in COMMANDS.values():
    for command, example in examples.items():
        app.command(epilog=f"\b\nExample:\n  dglkepa {command.__name__} {example}")(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"dglkepa {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """The options that come before a command."""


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
