"""`dglkepa tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import DataArgument, one_graph, reads_data
from dglkepa.cli.running import (
    DeviceOption,
    ModelOption,
    RecipeOption,
    SetOption,
    ThreadsOption,
    parse_settings,
)
from dglkepa.data.options import ReadOptions

if TYPE_CHECKING:
    from dglkepa.experiments.tuning import Tuning


@reads_data()
def tune(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.json", help="Where to write the recipe.")],
    options: ReadOptions,
    seconds: Annotated[float, typer.Option(metavar="S", help="The time for the search.")] = 600,
    trials: Annotated[int | None, typer.Option(metavar="N", help="The most to run.")] = None,
    model: ModelOption = None,
    recipe: RecipeOption = "fast",
    settings: SetOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds all but the split.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    threads: ThreadsOption = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search for the settings that validate best, and write a recipe for `train --recipe`.

    What --set gives stays fixed.
    """
    from dglkepa.experiments import tuning
    from dglkepa.training.recipe import Recipe

    asked: dict[str, Any] = parse_settings(settings, Recipe)
    asked |= {
        name: value for name, value in (("model", model), ("seed", seed)) if value is not None
    }
    found = tuning.tune(
        one_graph(data),
        options=options,
        recipe=recipe or "fast",
        seconds=seconds,
        trials=trials,
        out=out,
        overwrite=overwrite,
        threads=threads,
        device=device,
        on_trial=_report,
        **asked,
    )
    show(found, as_json)
    say(f"Saved in {out}. Give it to `train` as --recipe, which then keeps this split.")


def _report(found: "Tuning") -> None:
    score, best = found.trials[-1]["score"], found.best["score"] or 0
    result = "failed" if score is None else f"validation {found.recipe.score_name} {score:.3f}"
    say(f"Trial {len(found.trials)}: {result}; best {best:.3f}")
