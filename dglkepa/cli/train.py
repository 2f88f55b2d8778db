"""`dglkepa train`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import DataArgument, one_graph, reads_data
from dglkepa.cli.running import (
    DeviceOption,
    EpochsOption,
    ModelOption,
    RecipeOption,
    SetOption,
    TextModelOption,
    ThreadsOption,
    parse_settings,
)
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

if TYPE_CHECKING:
    from dglkepa.api.run import Run
    from dglkepa.data.facts import Facts


def _describe(facts: "Facts") -> None:
    say(
        f"{len(facts.entities):,} entities, {len(facts.relations):,} relations; "
        f"{len(facts.train):,} train, {len(facts.valid):,} valid, {len(facts.test):,} test triples."
    )
    for note in facts.notes:
        say(note)


def _report(run: "Run", out: Path) -> None:
    """Say where the run is, and how training ended."""
    say(str(run))
    if run.state.learnt and (read := str(run.state.learnt.reading)):
        say(f"Besides the facts, the scorer reads {read}. --no-names leaves them out.")
    if run.folder and run.folder != out.expanduser().resolve():
        say(
            f"{out} still holds the earlier run. This one is in {out / run.folder.name}: "
            "delete that folder to give it up."
        )
    else:
        say(f"Saved in {out}.")
    if run.progress.ending == "diverged":
        raise InputError(
            "Training diverged: the loss is no longer a number. The run holds the last good "
            "weights. Train anew with a lower rate, such as --set rate=0.01."
        )
    if run.progress.ending is None or (run.progress.refit and not run.summary()["refitted"]):
        say("It was stopped before the end. To go on, add --resume and leave out --overwrite.")


@reads_data()
def train(
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The folder to save the run in.")],
    options: ReadOptions,
    model: ModelOption = None,
    recipe: RecipeOption = None,
    dim: Annotated[int | None, typer.Option(metavar="N", help="The vectors' dimension.")] = None,
    epochs: EpochsOption = None,
    readout: Annotated[
        bool | None, typer.Option(help="The attention readout. A -pa model has it if named.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="rgcn: a GNN under the model.")
    ] = None,
    features: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For the encoder: a Parquet or .npz file, or text."),
    ] = None,
    no_names: Annotated[
        bool, typer.Option("--no-names", help="Use structure alone: no text and no attributes.")
    ] = False,
    text_model: TextModelOption = None,
    settings: SetOption = None,
    max_seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Fit training into about this long.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds training and the split. By default 0.")
    ] = None,
    threads: ThreadsOption = None,
    device: DeviceOption = None,
    workers: Annotated[
        int, typer.Option(metavar="N", help="Training processes on this machine.")
    ] = 1,
    hosts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The hosts that share a partitioned graph, in order."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="S", help="How long a process or host may be stuck or absent.")
    ] = 40,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace the run in --out, once this one has finished."),
    ] = False,
    init_from: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Start from this run's vectors, by name.")
    ] = None,
    refit: Annotated[
        bool | None,
        typer.Option(
            help="Train anew on all facts at the end, or not at all. By default, a short fit."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model, keep the weights that validate best, save the run, and test it."""
    if hosts is not None:
        options.refuse("With --hosts, the data is read by `partition`.")
        os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # or it warns of each nameless host
    from dglkepa.api import cluster
    from dglkepa.api.fit import fit
    from dglkepa.cli.training_display import training_display
    from dglkepa.ops import threads as using_threads
    from dglkepa.training.recipe import Recipe

    running: dict[str, Any] = {"threads": threads, "device": device}
    running |= {"workers": workers, "timeout": timeout}
    if hosts is not None and not cluster.is_first_host(hosts):
        with training_display() as display:
            cluster.join(data[0], hosts, should_stop=display.should_stop, **running)
        say("This host's part is done. The first host has the run.")
        if as_json:
            show({}, as_json)
        return

    named = {"model": model, "dim": dim, "epochs": epochs, "readout": readout, "seed": seed}
    named |= {"encoder": encoder, "text_model": text_model, "names": False if no_names else None}
    asked: dict[str, Any] = parse_settings(settings, Recipe)
    asked |= {name: value for name, value in named.items() if value is not None}
    with using_threads(threads):
        with training_display() as display:
            run = fit(
                one_graph(data),
                options=replace(options, seed=seed or 0),
                recipe=recipe,
                features=features,
                out=out,
                overwrite=overwrite,
                resume=resume,
                init_from=init_from,
                refit=refit,
                max_seconds=max_seconds,
                on_start=_describe,
                on_step=display,
                hosts=hosts,
                **running,
                **asked,
            )
        _report(run, out)
        if display.interrupted:
            raise typer.Exit(130)
        evaluation = run.evaluate(device=device) if len(run.facts.held_out("test")) else None

    if as_json:
        untested = {"ranked": 0, "filtered": None, "raw": None, "with_circles": None, "pairs": None}
        show(run.summary() | (evaluation.to_dict() if evaluation else untested), as_json)
    else:
        show(evaluation or "There are no test triples, so nothing was ranked.")
