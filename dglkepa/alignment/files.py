"""An alignment's folder on disk."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.storage.folder import MANIFEST, claimed, commit
from dglkepa.storage.writing import staged
from dglkepa.tasks.sheets import Columns, write_sheet

KIND = "alignment"
FILES = {"spreadsheet": "matches.csv", "table": "matches.parquet"}


def claimed_for_alignment(
    folder: str | PathLike[str] | None, overwrite: bool
) -> AbstractContextManager[None]:
    """Lock the folder, if there is one. It is refused if something in it could be lost."""
    if folder is None:
        return nullcontext()
    refusal = "an alignment. Choose another folder, or pass --overwrite."
    return claimed(Path(folder).expanduser(), KIND, None if overwrite else refusal)


def write_alignment(folder: Path, columns: Columns, details: Mapping[str, Any]) -> None:
    """Nothing in `folder` changes until all the files are whole on disk."""
    with staged(folder, last=MANIFEST) as scratch:
        for name in FILES.values():
            write_sheet(scratch / name, [columns])
        commit(scratch, KIND, FILES, details)
