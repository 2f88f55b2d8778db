"""Results as files that users open in a spreadsheet or a data frame."""

import csv
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from dglkepa.data.io.quoting import as_text
from dglkepa.errors import InputError
from dglkepa.storage.writing import write_atomically

Columns = Mapping[str, list[Any]]
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_sheet(path: str | PathLike[str], overwrite: bool) -> Path:
    """The file to write, unless its format is unknown or something there would be lost."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file, such as results.csv.")
    if target.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"{target} must end in .csv, .tsv or .parquet.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Choose another name, or pass --overwrite.")
    return target.resolve()


def write_sheet(path: str | PathLike[str], columns: Columns, overwrite: bool = False) -> None:
    """Write CSV, TSV or Parquet, by the file's ending, all at once or not at all."""
    target, ending = check_sheet(path, overwrite), Path(path).suffix.lower()
    if ending == ".parquet":
        write_atomically(target, lambda file: pyarrow.parquet.write_table(pa.table(columns), file))
    else:
        write_atomically(target, lambda file: _write_text(file, columns, _SEPARATORS[ending]))


def _write_text(path: Path, columns: Columns, separator: str) -> None:
    # The byte order mark tells Excel that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
