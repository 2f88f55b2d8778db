"""The options of commands that train or open a run."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dglkepa.cli.output import say

if TYPE_CHECKING:
    from dglkepa.api.run import Run

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `train` wrote.")]
ThreadsOption = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="For each worker. By default, all cores."),
]
DeviceOption = Annotated[
    str | None, typer.Option(metavar="D", help="cpu (the default), cuda or cuda:N.")
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="transe, transh, transr or transd, each also with -pa; transedge-cc or transedge-cp; "
        "distmult, complex, hole, kg2e, conve or rotate.",
    ),
]
RecipeOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="fast (the default), best, paper, or a file from `tune`."),
]
EpochsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Train this many, with no early stop.")
]
TextModelOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A sentence-transformers model or folder, to compare texts."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Any other setting of the recipe. Repeatable."
    ),
]


def parse_settings(texts: list[str] | None, check: Callable[..., object]) -> dict[str, str]:
    """The values of `--set`. `check` is the class of settings, which converts them later."""
    from dglkepa.settings import assignments

    settings = assignments(texts or ())
    check(**settings)
    return settings


def open_run(folder: Path) -> "Run":
    from dglkepa.api.run import Run

    run = Run.load(folder)
    if run.recipe.circles and run.scorers.needs_fitting:
        say("This run has no scorer yet. One is fitted when first needed, and kept with it.")
    return run
