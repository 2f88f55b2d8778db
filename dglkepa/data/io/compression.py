"""The bytes of a file, compressed or not. A file in a zip has the path `graph.zip/edges.csv`."""

import bz2
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from dglkepa.data.limits import check_size
from dglkepa.errors import InputError

_CODECS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}


def plain_name(path: Path) -> Path:
    """The file's name without .gz, .bz2, .zst or .zip."""
    return Path(path.stem if path.suffix.lower() in (*_CODECS, ".zip") else path.name)


def open_bytes(path: Path) -> BinaryIO:
    """The unpacked bytes. Reading raises `InputError` if they are damaged or too many."""
    with _unpacking(path):
        if archive := next(filter(is_zip, path.parents), None):
            with zipfile.ZipFile(archive) as files:
                file: Any = files.open(path.relative_to(archive).as_posix())
        else:
            check_size(path.stat().st_size, str(path))
            file = path.open("rb")
    return io.BufferedReader(_Unpacked(file, path), 1 << 16)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def files_in(folder: Path) -> list[Path]:
    """The files of a folder or a zip, at any depth, without the hidden ones that systems add."""
    if archive := next(filter(is_zip, (folder, *folder.parents)), None):
        with _unpacking(archive), zipfile.ZipFile(archive) as files:
            paths = [archive / name for name in files.namelist() if not name.endswith("/")]
    else:
        paths = [path for path in folder.rglob("*") if path.is_file()]
    return sorted(
        path
        for path in paths
        if path.is_relative_to(folder)
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password, or a method that it lacks.
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"{path} cannot be read, or is not a whole file: {error}.") from None


class _Unpacked(io.RawIOBase):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        codec = _CODECS.get(path.suffix.lower())
        self._file, self._path, self._size = file, path, 0
        self._stream = codec(file) if codec else file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _unpacking(self._path):
            count: int = self._stream.readinto(buffer)  # type: ignore[union-attr]
        self._size += count
        check_size(self._size, str(self._path))
        return count

    def close(self) -> None:
        self._stream.close()
        self._file.close()
        super().close()
