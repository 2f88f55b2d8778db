"""Results as files that users open in a spreadsheet or a data frame."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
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


def write_sheet(
    path: str | PathLike[str], parts: Iterable[Columns], overwrite: bool = False
) -> None:
    """Write CSV, TSV or Parquet, by the file's ending, all at once or not at all. `parts` are
    blocks of rows, at least one."""
    target, ending = check_sheet(path, overwrite), Path(path).suffix.lower()
    if ending == ".parquet":
        write_atomically(target, lambda file: _write_parquet(file, iter(parts)))
    else:
        write_atomically(target, lambda file: _write_text(file, parts, _SEPARATORS[ending]))


def data_frame(columns: Columns) -> Any:
    try:
        import pandas
    except ImportError:
        raise InputError("A data frame needs pandas: pip install pandas") from None
    return pandas.DataFrame(columns)


def _write_parquet(path: Path, parts: Iterator[Columns]) -> None:
    first = pa.table(next(parts))
    # A column of labels may have none in the first rows.
    schema = pa.schema(
        each.with_type(pa.string()) if each.type == pa.null() else each for each in first.schema
    )
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for part in chain([first], map(pa.table, parts)):
            writer.write_table(part.cast(schema))


def _write_text(path: Path, parts: Iterable[Columns], separator: str) -> None:
    # The byte order mark tells Excel that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        for number, columns in enumerate(parts):
            if not number:
                writer.writerow(columns)
            for row in zip(*columns.values(), strict=True):
                writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
