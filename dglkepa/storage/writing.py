"""Writing to disk so that a kill, a full disk or a second writer loses nothing."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from dglkepa.errors import InputError, naming_file

LOCK = ".dglkepa-lock"
_PARTIAL = re.compile(r"\.partial-[0-9a-f]{32}")


@contextmanager
def locked(folder: Path, name: str = "") -> Iterator[None]:
    """Be the only writer of `folder`, or of the file `name` in it. Others are refused at once.

    Taking the lock shows that the folder can be written. A folder that is made here and stays
    empty is removed again.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where a folder is needed.")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = _acquire(folder / f"{name and '.'}{name}{LOCK}", timeout=0)
        except Timeout:
            raise InputError(
                f"{folder / name} is in use: another command is writing to it. Wait for that to "
                "end, or choose another place."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {folder / name}: {error.strerror}.") from None
        try:
            yield
        finally:
            _release(lock)
    finally:
        for path in made:
            with suppress(OSError):  # it is not empty
                path.rmdir()


def contents(folder: Path) -> list[Path]:
    """What `folder` holds, apart from locks and unfinished writes."""
    paths = folder.iterdir() if folder.is_dir() else ()
    return [p for p in paths if not (p.name.endswith(LOCK) or _PARTIAL.match(p.name))]


@contextmanager
def staged(folder: Path, last: str = "") -> Iterator[Path]:
    """A hidden folder to write in. If all goes well, its files move to `folder`, the one named
    `last` after the others.

    What a killed process leaves is removed by the next write to `folder`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder)
    scratch = folder / f".partial-{uuid4().hex}"
    try:
        with naming_file(folder), _owning(scratch, timeout=-1):
            scratch.mkdir()
            yield scratch
            for path in sorted(contents(scratch), key=lambda path: path.name == last):
                path.replace(folder / path.name)
    except OSError as error:
        error.filename = re.sub(f"{_PARTIAL.pattern}.", "", str(error.filename))
        raise


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """Call `write` on a hidden file, which takes the place of `path` once it is whole on disk."""
    with staged(path.parent) as scratch, naming_file(path):
        write(scratch / path.name)
        with (scratch / path.name).open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def _owning(scratch: Path, timeout: float) -> Iterator[None]:
    """Hold the lock that tells a scratch folder in use from an abandoned one; then remove it."""
    lock = _acquire(scratch.with_name(scratch.name + LOCK), timeout)
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        _release(lock)


def _remove_abandoned(folder: Path) -> None:
    for path in list(folder.glob(".partial-*")):
        if _PARTIAL.fullmatch(name := path.name.removesuffix(LOCK)):
            with suppress(OSError), _owning(folder / name, timeout=0):  # a Timeout is an OSError
                (folder / name).unlink()  # if it is a file; `_owning` removes a folder


def _acquire(file: Path, timeout: float) -> FileLock:
    """The system frees the lock when its process ends, however that happens."""
    lock = FileLock(file)
    lock.acquire(timeout)
    return lock


def _release(lock: FileLock) -> None:
    # Removed while it is held: filelock does not count a lock on a file that is gone.
    with suppress(OSError):
        Path(lock.lock_file).unlink()
    lock.release()
