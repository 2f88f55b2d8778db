"""What every command prints with: results on standard output, the rest on standard error.

All text passes through here, so that no name or header can send a terminal escape codes.
"""

import io
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from dglkepa.errors import naming_file
from dglkepa.progress import log
from dglkepa.text import printable

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def show(result: Any, as_json: bool = False) -> None:
    """Print a result, which has a readable `str`, and for JSON is a dict or has `to_dict`."""
    if as_json:
        document = result if isinstance(result, dict) else result.to_dict()
        result = json.dumps(document, indent=2, allow_nan=False)
    with naming_file("standard output"):
        print(_harmless(str(result)), flush=True)


def say(message: str) -> None:
    print(_harmless(message), file=sys.stderr)


def _harmless(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


class _LossyFile(io.FileIO):
    """Drops what cannot be written."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def prepare_streams() -> None:
    """Make any name printable, and keep a closed or broken standard error from ending the work."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr is sys.__stderr__:  # both are None if it was closed from the start
        target = sys.stderr.fileno() if sys.stderr else os.open(os.devnull, os.O_WRONLY)
        sys.stderr = io.TextIOWrapper(
            _LossyFile(target, "w", closefd=False),
            encoding=sys.stderr.encoding if sys.stderr else None,
            errors="backslashreplace",
            write_through=True,
        )


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def showing_progress() -> Iterator[None]:
    handler, level = _Saying(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
