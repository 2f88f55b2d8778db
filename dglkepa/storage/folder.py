"""A folder of JSON, Parquet and safetensors files that changes all at once or not at all.

Each file is named after a hash of its content, and `run.json` lists those in use. Replacing
`run.json` is the one step that makes a save visible; files that it no longer lists go after.
"""

import hashlib
import json
import math
import mmap
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import safetensors.torch
import torch
from torch import Tensor

from dglkepa.data import disk
from dglkepa.errors import InputError, naming_file
from dglkepa.storage.writing import contents, locked, staged, write_atomically

MANIFEST = "run.json"
FORMAT_VERSION = 2
_CONTENT = re.compile(r"[a-z_]+-([0-9a-f]{16})\.(json|parquet|safetensors)")
_NO_RESERVE = 0x4000
_KINDS = {"F64": "f8", "F32": "f4", "F16": "f2", "I64": "i8", "I32": "i4", "U8": "u1", "BOOL": "?"}
_MOST_COPIED = 2**23
"""A larger tensor stays mapped from its file, and is read as it is used."""


@contextmanager
def claimed(folder: Path, kind: str, refusal: str | None) -> Iterator[None]:
    """Lock a folder to save in, unless something there could be lost.

    If it holds a run, that may be replaced, or else the error ends with `refusal`.
    """
    with locked(folder):
        if (folder / MANIFEST).exists():
            read_manifest(folder, kind)
            if refusal:
                raise InputError(f"{folder} already holds {refusal}")
        elif _holds_other_files(folder):
            raise InputError(f"{folder} holds other files. Choose a new or empty folder.")
        yield


def write_json(folder: Path, stem: str, value: Any) -> str:
    """Store `value`, and give the file's name for the manifest."""
    return _write(folder, stem, "json", json.dumps(value, allow_nan=False).encode())


def write_tensors(folder: Path, stem: str, tensors: Mapping[str, Tensor]) -> str:
    """Store `tensors`, and give the file's name for the manifest."""
    contiguous = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    if sum(tensor.nbytes for tensor in contiguous.values()) <= disk.LARGE:
        return _write(folder, stem, "safetensors", safetensors.torch.save(contiguous))
    with staged(folder) as scratch:  # with no copy in memory, and named once it is written
        (path := scratch / stem).touch()
        mode = path.stat().st_mode
        try:
            safetensors.torch.save_file(contiguous, path)
        except safetensors.SafetensorError as error:
            raise OSError(None, str(error), str(folder)) from None
        path.chmod(mode)
        with path.open("rb+") as file:
            os.fsync(file.fileno())
            name = f"{stem}-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}.safetensors"
        path.rename(scratch / name)
    return name


def write_table(folder: Path, stem: str, table: pa.Table) -> str:
    """Store `table`, and give the file's name for the manifest."""
    content = pa.BufferOutputStream()
    pyarrow.parquet.write_table(table, content, compression="zstd")
    return _write(folder, stem, "parquet", content.getvalue().to_pybytes())


def commit(folder: Path, kind: str, files: Mapping[str, str], details: Mapping[str, Any]) -> None:
    """Make `files` the folder's content, and remove those of earlier saves."""
    manifest = {"format_version": FORMAT_VERSION, "kind": kind, "files": files, **details}
    text = json.dumps(manifest, indent=1, allow_nan=False)
    write_atomically(folder / MANIFEST, lambda path: path.write_text(text))
    for path in folder.iterdir():
        if _CONTENT.fullmatch(path.name) and path.name not in files.values():
            path.unlink()


def read_manifest(folder: Path, kind: str | None) -> dict[str, Any]:
    """A run of another `kind` is refused, if one is given."""
    path = folder / MANIFEST
    if not path.is_file():
        if _holds_other_files(folder):
            raise InputError(f"{folder} is not a run: it has no {MANIFEST}.")
        raise InputError(f"There is no run in {folder}, or it has no checkpoint yet.")
    try:
        manifest = json.loads(path.read_bytes())
        newer, found = manifest["format_version"] > FORMAT_VERSION, manifest["kind"]
    except (ValueError, KeyError, TypeError):
        raise damaged(folder, f"{MANIFEST} cannot be read") from None
    if newer:
        raise InputError(
            f"{folder} was saved by a newer dglkepa (format {manifest['format_version']}; this "
            f"one reads up to {FORMAT_VERSION}). Upgrade to open it."
        )
    if kind not in (None, found):
        raise InputError(f"{folder} holds a run for {found}, not for {kind}.")
    return manifest


def read_json(folder: Path, name: str) -> Any:
    return json.loads(_verified(folder, name).read_bytes())


def read_tensors(folder: Path, name: str) -> dict[str, Tensor]:
    path = _verified(folder, name)
    try:
        is_large = path.stat().st_size > disk.LARGE and sys.platform == "linux"
        mapped = _mapped(path) if is_large else safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError):
        raise damaged(folder, f"{name} cannot be read") from None
    # Copies are aligned as trained weights are, and so give the same sums to the last bit.
    return {
        key: each if each.nbytes > _MOST_COPIED else each.clone() for key, each in mapped.items()
    }


def _mapped(path: Path) -> dict[str, Tensor]:
    """Linux refuses the library's own mapping of a file that is larger than its memory."""
    with path.open("rb") as file:
        memory = mmap.mmap(file.fileno(), 0, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
    start, tensors = 8 + int.from_bytes(memory[:8], "little"), {}
    for key, about in json.loads(memory[8:start]).items():
        kind, shape = np.dtype(_KINDS[about["dtype"]]), about["shape"]
        rows = np.frombuffer(memory, kind, math.prod(shape), start + about["data_offsets"][0])
        tensors[key] = torch.from_numpy(rows.reshape(shape))
    return tensors


def content_path(folder: Path, name: str) -> Path:
    """Where the file `name` of a manifest lies. It cannot lead out of `folder`."""
    if not _CONTENT.fullmatch(name):
        raise damaged(folder, f"it has no file {name!r}")
    return folder / name


def read_table(folder: Path, name: str) -> pa.Table:
    with pyarrow.parquet.ParquetFile(_verified(folder, name)) as file:
        return file.read()


def damaged(folder: Path, reason: str) -> InputError:
    return InputError(f"The run in {folder} is damaged: {reason}.")


def _verified(folder: Path, name: str) -> Path:
    match = _CONTENT.fullmatch(name)
    if match is None or not (folder / name).is_file():
        raise damaged(folder, f"it has no file {name!r}")
    with naming_file(folder / name), (folder / name).open("rb") as file:
        if not hashlib.file_digest(file, "sha256").hexdigest().startswith(match[1]):
            raise damaged(folder, f"{name} has changed since it was saved")
    return folder / name


def _holds_other_files(folder: Path) -> bool:
    return not all(_CONTENT.fullmatch(path.name) for path in contents(folder))


def _write(folder: Path, stem: str, ending: str, content: bytes) -> str:
    name = f"{stem}-{hashlib.sha256(content).hexdigest()[:16]}.{ending}"
    write_atomically(folder / name, lambda path: path.write_bytes(content))
    return name
