"""Parquet files."""

from pathlib import Path

import pyarrow as pa

from dglkepa.data.io.compression import open_bytes
from dglkepa.data.io.grid import Grid
from dglkepa.data.io.objects import from_arrow
from dglkepa.data.limits import check_size
from dglkepa.errors import InputError


def read_parquet(path: Path) -> Grid:
    import pyarrow.parquet

    try:
        with open_bytes(path) as raw, pyarrow.parquet.ParquetFile(pa.py_buffer(raw.read())) as file:
            # Repeated names are stored once, so the size on disk says little.
            check_size(file.metadata.num_rows * file.metadata.num_columns * 8, str(path))
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    unnamed = [name for name in index if str(name).startswith("__index_level_")]
    return from_arrow(table.drop_columns(unnamed), str(path))
