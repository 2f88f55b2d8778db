"""The errors that a user can mend."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, name or setting is wrong. The message says which, and what to do."""


class UnknownNameError(InputError):
    """An entity or relation is not in the graph."""


class DivergedError(InputError):
    """Training diverged before it had any weights to keep."""


class JobError(RuntimeError):
    """A distributed job ended because a process or a host did. The message names it."""


class LostPeerError(ConnectionError):
    """A worker's link to another broke."""


@contextmanager
def naming_file(file: object) -> Iterator[None]:
    """Around reading or writing `file`. The system's error for a full or bad disk names none."""
    try:
        yield
    except OSError as error:
        if error.filename is not None:
            raise
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, reason, str(file)) from error


@contextmanager
def extra(name: str, who_needs: str) -> Iterator[None]:
    """Around the import of something that only an extra installs."""
    try:
        yield
    except ImportError:
        raise InputError(
            f"{who_needs} the `{name}` extra. In the clone: pip install '.[{name}]'"
        ) from None
