"""`dglkepa export`."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.cli.listing import OverwriteOption
from dglkepa.cli.output import JsonOption, show
from dglkepa.cli.running import RunArgument


def export(
    folder: RunArgument,
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="A folder; or a .parquet, .npz or .tsv file, for one part."
        ),
    ],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="parquet (the default), numpy, or tsv for TensorBoard's projector."
        ),
    ] = None,
    parts: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Of entities,relations,edges. By default all for a folder, entities for a file.",
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write the entity, relation and edge embeddings with their names."""
    from dglkepa.api.run import Run

    show(Run.load(folder).export(out, format, parts, overwrite), as_json)
