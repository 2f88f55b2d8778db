"""The bytes of a file, compressed or not. A file in a zip has the path `graph.zip/edges.csv`."""

import bz2
import gzip
import io
import lzma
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
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
# zipfile raises RuntimeError for a password, or a method that it lacks.
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def plain_name(path: Path) -> Path:
    """The file's name without .gz, .bz2, .xz, .zst or .zip."""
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


def is_file(path: Path) -> bool:
    """Whether there is such a file, on disk or in a zip."""
    return path.is_file() or (any(map(is_zip, path.parents)) and path in files_in(path.parent))


def files_in(folder: Path) -> list[Path]:
    """The files of a folder, a zip or a folder in a zip, without the hidden ones."""
    return [path for path, is_folder in _entries(folder) if not is_folder]


def folders_in(folder: Path) -> list[Path]:
    return [path for path, is_folder in _entries(folder) if is_folder]


def _entries(folder: Path) -> list[tuple[Path, bool]]:
    if archive := next(filter(is_zip, (folder, *folder.parents)), None):
        with _unpacking(archive), zipfile.ZipFile(archive) as files:
            paths = [archive / name for name in files.namelist() if not name.endswith("/")]
        inside = (path.relative_to(folder).parts for path in paths if folder in path.parents)
        entries = {(folder / parts[0], len(parts) > 1) for parts in inside}
    else:
        entries = {(path, path.is_dir()) for path in folder.iterdir()}
    hidden = (".", "~$", "__MACOSX")
    return sorted(entry for entry in entries if not entry[0].name.startswith(hidden))


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        kind = {".gz": "gzip"}.get(suffix := path.suffix.lower(), suffix[1:])
        whole = f", or is not a whole {kind} file" * (suffix in (*_CODECS, ".zip"))
        raise InputError(f"{path} cannot be read{whole}: {error}.") from None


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
