"""How to read a user's data."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import Any

from dglkepa.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    columns: str | Sequence[str | int] | None = None
    """The columns to take, by header or by position from 1: "from,kind,to" or (1, 3, 2)."""
    encoding: str = "utf-8"
    display_names: str | PathLike[str] | None = None
    """A file of two columns: an entity's name, and the text to show for it."""
    split: tuple[float, float] | None = None
    """The shares to hold out as valid and test, where the input has no such set.

    None takes a tenth for each, up to 20,000 triples. (0, 0) holds out nothing.
    """
    seed: int = 0
    """Seeds the split."""
    progress: bool = False
    """Show a progress bar while a benchmark downloads."""
    nodes: Any = None
    """A node table, or a list of them: an id, and any of name, type, description and attributes."""
    undirected: str | Sequence[str] | None = None
    """The relations that hold both ways: "knows,resembles" or a list."""
    types: bool = True
    """Whether to take node types from the data. Without them, any entity may answer any query."""
    skip_bad_lines: bool = False
    """Skip and count the broken lines of an N-Triples or N-Quads file."""
    target: str | Sequence[str] | None = None
    """The relations of interest. Only they are held out and measured."""

    def __post_init__(self) -> None:
        shares = (0, 0) if self.split is None else self.split
        pair = isinstance(shares, Sequence) and len(shares) == 2
        if not (pair and min(shares) >= 0 and sum(shares) < 1):
            raise InputError(
                "--split takes the shares of valid and test, which must leave some for "
                f"train, such as 0.1,0.1. It got {self.split}."
            )
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more. It is {self.seed}.")

    def taking(self, keywords: dict[str, Any]) -> "ReadOptions":
        """These options with the fields that `keywords` names, which are removed from it.

        `seed` stays there, since in `fit` and its like it seeds training.
        """
        names = {field.name for field in fields(self)} - {"seed"}
        return replace(self, **{name: keywords.pop(name) for name in names & keywords.keys()})

    def refuse(self, reason: str) -> None:
        """Raise an error if any option was given, where none could have an effect."""
        flags = {"display_names": "names", "types": "no_types"}
        for field in fields(self):
            value = getattr(self, field.name)
            is_given = value is not None if field.default is None else value != field.default
            if is_given and field.name not in ("seed", "progress"):
                flag = flags.get(field.name, field.name).replace("_", "-")
                raise InputError(f"{reason} --{flag} cannot apply here.")

    def column_list(self) -> list[str]:
        given = self.columns.split(",") if isinstance(self.columns, str) else self.columns or ()
        return [str(column).strip() for column in given]
