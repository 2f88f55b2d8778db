"""`dglkepa compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import reads_data
from dglkepa.cli.running import (
    DeviceOption,
    EpochsOption,
    RecipeOption,
    SetOption,
    ThreadsOption,
    parse_settings,
)
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError


@reads_data()
def compare(
    data: Annotated[
        list[str], typer.Argument(metavar="DATA...", help="Each is a data set of its own.")
    ],
    models: Annotated[
        list[str],
        typer.Option(
            metavar="A,B",
            help="The others are tested against the first. `default` is the recipe's own. One may "
            "carry settings, as in transd-pa:readout=false.",
        ),
    ],
    options: ReadOptions,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each.")] = 3,
    recipe: RecipeOption = "fast",
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Equal time: the epochs that take this long.")
    ] = None,
    epochs: EpochsOption = None,
    sweep: Annotated[
        str | None, typer.Option(metavar="NAME=A,B", help="A setting to vary, as in dim=10,50.")
    ] = None,
    settings: SetOption = None,
    held_out: Annotated[
        str, typer.Option(metavar="test|valid", help="Use valid to choose a model.")
    ] = "test",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="For the JSON, the plot, and going on after a stop."),
    ] = None,
    threads: ThreadsOption = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train several models with several seeds, and test which differences are real."""
    from dglkepa.api.loading import read_data
    from dglkepa.experiments import comparing, plots
    from dglkepa.training.recipe import Recipe

    asked: dict[str, Any] = parse_settings(settings, Recipe)
    asked |= {} if epochs is None else {"epochs": epochs}
    asked |= {"sweep": sweep and _parse_sweep(sweep), "threads": threads, "device": device}
    found = comparing.compare(
        {source: read_data(source, options) for source in data},
        [model.strip() for listed in models for model in listed.split(",")],
        seeds=seeds,
        recipe=recipe or "fast",
        seconds=seconds,
        held_out=held_out,
        out=out,
        on_run=say,
        **asked,
    )
    show(found, as_json)
    if out is not None:
        try:
            plots.write_plot(found, out.expanduser() / "comparison.png")
        except InputError as lacking:
            say(f"comparison.json is in {out}. {lacking}, and run this again.")
        else:
            say(f"comparison.json and comparison.png are in {out}.")


def _parse_sweep(text: str) -> tuple[str, list[float]]:
    name, _, listed = text.partition("=")
    try:
        values = sorted(set(map(float, listed.split(","))))
    except ValueError:
        raise InputError(f"--sweep takes numbers, as in dim=10,50. It got {text!r}.") from None
    return name.strip().replace("-", "_"), [int(v) if v.is_integer() else v for v in values]
