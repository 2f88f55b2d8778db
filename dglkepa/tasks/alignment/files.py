"""An alignment's folder on disk."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from dglkepa.errors import InputError
from dglkepa.storage.folder import MANIFEST, check_target, commit, write_atomically

KIND = "alignment"
FILES = {"spreadsheet": "matches.csv", "table": "matches.parquet"}


def check_folder(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which something could be lost, or which cannot be written."""
    check_target(folder, overwrite=True, kind=KIND)
    if (folder / MANIFEST).exists() and not overwrite:
        raise InputError(
            f"{folder} already holds an alignment. Choose another folder, or pass --overwrite."
        )
    home = _nearest_existing(folder)
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {home} is not a writable folder.")


def write_alignment(
    folder: Path, columns: Mapping[str, list[Any]], details: Mapping[str, Any], overwrite: bool
) -> None:
    """Nothing in `folder` changes until all the files are whole on disk."""
    check_folder(folder, overwrite)
    with TemporaryDirectory(prefix=".partial-", dir=_nearest_existing(folder)) as scratch:
        staged = Path(scratch) / "run"
        write_atomically(staged / FILES["spreadsheet"], lambda path: _write_csv(path, columns))
        table = pa.table(columns)
        write_atomically(
            staged / FILES["table"], lambda path: pyarrow.parquet.write_table(table, path)
        )
        commit(staged, KIND, FILES, details)
        if folder.exists():
            for name in (*FILES.values(), MANIFEST):
                (staged / name).replace(folder / name)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            staged.rename(folder)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _write_csv(path: Path, columns: Mapping[str, list[Any]]) -> None:
    # The byte order mark tells Excel that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows(map(_as_text, row) for row in zip(*columns.values(), strict=True))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
