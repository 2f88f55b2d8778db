"""The options of commands that train or open a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from dglkepa.errors import InputError

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `train` wrote.")]
ThreadsOption = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="For each worker. By default, all cores."),
]
DeviceOption = Annotated[
    str | None, typer.Option(metavar="D", help="cpu (the default), cuda or cuda:N.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Any other setting of the recipe. Repeatable."
    ),
]


def parse_settings(assignments: list[str] | None, check: Callable[..., object]) -> dict[str, str]:
    """The values of `--set`. `check` is the class of settings, which converts them later."""
    settings = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as rate=0.05. It got {assignment!r}.")
        settings[name.strip().replace("-", "_")] = value.strip()
    check(**settings)
    return settings
