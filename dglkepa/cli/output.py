"""What every command prints with: results on standard output, the rest on standard error."""

import json
import sys
from typing import Annotated, Any

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def show(result: Any, as_json: bool) -> None:
    """Print a result, which has `to_dict` and a readable `str`."""
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)


def say(message: str) -> None:
    print(message, file=sys.stderr)
