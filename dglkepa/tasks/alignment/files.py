"""An alignment's folder on disk."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dglkepa.errors import InputError
from dglkepa.storage.folder import MANIFEST, check_target, commit
from dglkepa.tasks.sheets import Columns, write_sheet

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
    folder: Path, columns: Columns, details: Mapping[str, Any], overwrite: bool
) -> None:
    """Nothing in `folder` changes until all the files are whole on disk."""
    check_folder(folder, overwrite)
    with TemporaryDirectory(prefix=".partial-", dir=_nearest_existing(folder)) as scratch:
        staged = Path(scratch) / "run"
        for name in FILES.values():
            write_sheet(staged / name, columns)
        commit(staged, KIND, FILES, details)
        if folder.exists():
            for name in (*FILES.values(), MANIFEST):
                (staged / name).replace(folder / name)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            staged.rename(folder)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
