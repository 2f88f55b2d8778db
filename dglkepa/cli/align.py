"""`dglkepa align`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dglkepa.cli.output import JsonOption, say, show
from dglkepa.cli.reading import ColumnsOption, EncodingOption, SkipBadLinesOption, UndirectedOption
from dglkepa.cli.running import DeviceOption, SetOption, ThreadsOption, parse_settings
from dglkepa.errors import InputError


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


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
    no_seeds: Annotated[bool, _flag("--no-seeds", "Ignore the seeds that a folder has.")] = False,
    nodes_1: Annotated[
        list[Path] | None, _option("FILE", "A node table of KG1. Repeatable.")
    ] = None,
    nodes_2: Annotated[
        list[Path] | None, _option("FILE", "A node table of KG2. Repeatable.")
    ] = None,
    no_names: Annotated[
        bool, _flag("--no-names", "Use structure alone: no names or values.")
    ] = False,
    text_model: Annotated[
        str | None, _option("NAME", "Also compare texts with this sentence-transformers model.")
    ] = None,
    reviewed: Annotated[
        Path | None, _option("FILE", "An earlier matches.csv, with yes or no under review.")
    ] = None,
    explain: Annotated[bool, _flag("--explain", "Write each pair's evidence beside it.")] = False,
    one_to_one: Annotated[bool, _flag("--one-to-one", "Give no entity a second partner.")] = False,
    no_types: Annotated[bool, _flag("--no-types", "Let any node type match any other.")] = False,
    valid: Annotated[
        Path | None, _option("FILE", "Validation links. By default split off the seeds.")
    ] = None,
    test: Annotated[Path | None, _option("FILE", "Links to measure the result on.")] = None,
    complete_test: Annotated[
        bool, _flag("--complete-test", "A match that --test lacks is wrong.")
    ] = False,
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
    skip_bad_lines: SkipBadLinesOption = False,
    base_1: Annotated[
        str | None, _option("IRI", "Makes IRIs of KG1's names, where they are none.")
    ] = None,
    base_2: Annotated[
        str | None, _option("IRI", "Makes IRIs of KG2's names, where they are none.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find which entities of two graphs are the same, from names, values and structure."""
    from dglkepa.alignment.files import FILES
    from dglkepa.alignment.recipe import AlignmentRecipe
    from dglkepa.api.align import align as align_graphs

    if no_seeds and seeds:
        raise InputError("Give --seeds or --no-seeds, not both.")
    named = {
        "names": False if no_names else None,
        "text_model": text_model,
        "one_to_one": one_to_one or None,
        "nodes_1": nodes_1 or None,
        "nodes_2": nodes_2 or None,
        "base_1": base_1,
        "base_2": base_2,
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
        False if no_seeds else seeds,
        reviewed=reviewed,
        explain=explain,
        complete_test=complete_test,
        types=not no_types,
        skip_bad_lines=skip_bad_lines,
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
    say(f"The matches are in {out / FILES['spreadsheet']}. `dglkepa report` shows their evidence.")
    show(alignment, as_json)
