"""The errors that a user can mend."""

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
def extra(name: str, who_needs: str) -> Iterator[None]:
    """Around the import of something that only an extra installs."""
    try:
        yield
    except ImportError:
        raise InputError(
            f"{who_needs} the `{name}` extra. In the clone: pip install '.[{name}]'"
        ) from None
