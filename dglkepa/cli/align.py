"""`dglkepa align`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import ColumnsOption, EncodingOption, UndirectedOption
from dglkepa.cli.running import DeviceOption, SetOption, ThreadsOption, parse_settings


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def align(
    first: Annotated[
        str,
        typer.Argument(
            metavar="KG1", help="The first graph, or a folder in DBP15K's or OpenEA's layout."
        ),
    ],
    out: Annotated[Path, _option("RUN", "The folder to write the matches to.")],
    second: Annotated[str | None, typer.Argument(metavar="[KG2]", help="The second graph.")] = None,
    seeds: Annotated[Path | None, _option("FILE", "Known matches: two columns of names.")] = None,
    valid: Annotated[
        Path | None, _option("FILE", "Validation links. By default split off the seeds.")
    ] = None,
    test: Annotated[Path | None, _option("FILE", "Links to measure the result on.")] = None,
    votes: Annotated[
        Path | None, _option("FILE", "Another matcher's pairs and scores, to combine with ours.")
    ] = None,
    model: Annotated[
        str | None, _option("NAME", "transedge-cp (the default), any other, mtranse or none.")
    ] = None,
    recipe: Annotated[str, _option("NAME", "fast (the default), best or paper.")] = "fast",
    dim: Annotated[int | None, _option("N", "The vectors' dimension.")] = None,
    epochs: Annotated[int | None, _option("N", "Train this many, with no early stop.")] = None,
    bootstrapping: Annotated[
        bool | None, typer.Option(help="Learn from likely matches too. On by default.")
    ] = None,
    propagation: Annotated[
        bool | None, typer.Option(help="Pass matches on to neighbours. On in the fast recipe.")
    ] = None,
    decoding: Annotated[
        str | None, _option("NAME", "nearest, csls, sinkhorn, or auto: the best on validation.")
    ] = None,
    threshold: Annotated[
        float | None, _option("P", "The least confidence of a match. By default fitted.")
    ] = None,
    settings: SetOption = None,
    seed: Annotated[int | None, _option("N", "Seeds all that is random. By default 0.")] = None,
    threads: ThreadsOption = None,
    device: DeviceOption = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the alignment in --out.")
    ] = False,
    fold: Annotated[int, _option("N", "Which of OpenEA's splits. By default 1.")] = 1,
    columns: ColumnsOption = None,
    link_columns: Annotated[
        str | None, _option("A,B", "The two columns of seeds, validation and test links.")
    ] = None,
    vote_columns: Annotated[
        str | None, _option("A,B,S", "The two columns of names in --votes, and the score's.")
    ] = None,
    encoding: EncodingOption = "utf-8",
    undirected: UndirectedOption = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out links that name an unknown entity.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Find which entities of two graphs are the same, from their structure and some seeds."""
    from dglkepa.alignment.files import FILES
    from dglkepa.alignment.recipe import AlignmentRecipe
    from dglkepa.api.align import align as align_graphs

    named = {
        "model": model,
        "dim": dim,
        "epochs": epochs,
        "bootstrapping": bootstrapping,
        "propagation": propagation,
        "decoding": decoding,
        "threshold": threshold,
        "seed": seed,
    }
    asked: dict[str, Any] = parse_settings(settings, AlignmentRecipe)
    asked |= {name: value for name, value in named.items() if value is not None}
    alignment = align_graphs(
        first,
        second,
        seeds,
        valid=valid,
        test=test,
        votes=votes,
        recipe=recipe,
        out=out,
        overwrite=overwrite,
        threads=threads,
        device=device,
        progress=say,
        fold=fold,
        columns=columns,
        link_columns=link_columns,
        vote_columns=vote_columns,
        encoding=encoding,
        undirected=",".join(undirected) if undirected else None,
        skip_unknown=skip_unknown,
        **asked,
    )
    say(f"The matches are in {out / FILES['spreadsheet']}.")
    show(alignment, as_json)
