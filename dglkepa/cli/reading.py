"""The options of every command that reads data."""

from pathlib import Path
from typing import Annotated

import typer

from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file of triples, a folder with train, valid and test, or a benchmark's name.",
    ),
]
ColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="H,R,T",
        help="The head, relation and tail columns, by header or by position from 1.",
    ),
]
EncodingOption = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of text files.")
]
NamesOption = Annotated[
    Path | None,
    typer.Option(
        "--names", metavar="FILE", help="Two columns: an entity, and the name to show for it."
    ),
]
SplitOption = Annotated[
    str | None,
    typer.Option(
        "--split",
        metavar="VALID,TEST",
        help="Shares to hold out where the data has no such sets. "
        "By default 0.1,0.1, up to 20,000 triples each.",
    ),
]


def read_options(
    columns: str | None = None,
    encoding: str = "utf-8",
    names: Path | None = None,
    split: str | None = None,
    seed: int = 0,
) -> ReadOptions:
    """The values of the options above, as the library takes them."""
    shares = None
    if split is not None:
        try:
            valid, test = map(float, split.split(","))
        except ValueError:
            raise InputError(
                f"--split takes the shares of valid and test, such as 0.1,0.1. It got {split!r}."
            ) from None
        shares = (valid, test)
    return ReadOptions(columns, encoding, names, shares, seed, progress=True)
