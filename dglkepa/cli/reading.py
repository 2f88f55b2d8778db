"""The options of every command that reads data."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

Command = Callable[..., None]

DataArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...",
        help="A file of triples or several that make one graph, a folder, or a benchmark's name.",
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
NodesOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--nodes",
        metavar="FILE",
        help="A node table: an id, and any of name, type, description and attributes. Repeatable.",
    ),
]
UndirectedOption = Annotated[
    list[str] | None,
    typer.Option("--undirected", metavar="R,...", help="The relations that hold both ways."),
]
TargetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--target", metavar="R,...", help="Hold out, select on and measure these relations only."
    ),
]
NoTypesOption = Annotated[
    bool, typer.Option("--no-types", help="Ignore node types: any entity may answer any query.")
]
SkipBadLinesOption = Annotated[
    bool,
    typer.Option("--skip-bad-lines", help="Skip and count broken lines of N-Triples or N-Quads."),
]


def read_options(
    columns: ColumnsOption = None,
    encoding: EncodingOption = "utf-8",
    names: NamesOption = None,
    nodes: NodesOption = None,
    undirected: UndirectedOption = None,
    no_types: NoTypesOption = False,
    skip_bad_lines: SkipBadLinesOption = False,
    split: SplitOption = None,
    target: TargetOption = None,
) -> ReadOptions:
    """The values of the reading options, as the library takes them."""
    shares = None
    if split is not None:
        try:
            valid, test = map(float, split.split(","))
        except ValueError:
            raise InputError(
                f"--split takes the shares of valid and test, such as 0.1,0.1. It got {split!r}."
            ) from None
        shares = (valid, test)
    return ReadOptions(
        columns,
        encoding,
        names,
        shares,
        progress=True,
        nodes=nodes or None,
        undirected=",".join(undirected) if undirected else None,
        types=not no_types,
        skip_bad_lines=skip_bad_lines,
        target=",".join(target) if target else None,
    )


def reads_data(splits: bool = True) -> Callable[[Command], Command]:
    """Give a command the options of `read_options`, which it gets as one argument, `options`."""
    shared = dict(inspect.signature(read_options).parameters)
    if not splits:
        del shared["split"], shared["target"]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            options = read_options(**{name: given.pop(name) for name in shared})
            command(options=options, **given)

        own = dict(inspect.signature(command).parameters)
        del own["options"]
        listed = own | shared
        # Typer reads a command's options from these two.
        with_options.__signature__ = inspect.Signature([*listed.values()])  # type: ignore[attr-defined]
        with_options.__annotations__ = {name: each.annotation for name, each in listed.items()}
        return with_options

    return decorate


def one_graph(data: list[str]) -> str | list[str]:
    """DATA as the library takes it: one source, or a list of edge files."""
    return data[0] if len(data) == 1 else data
