"""Named vectors as Parquet, as NumPy's .npz, and as the TSV pair of TensorBoard's projector."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from dglkepa.data.io.quoting import as_text
from dglkepa.data.limits import check_size


@dataclass(frozen=True)
class Vectors:
    names: dict[str, list[str]]
    """Columns of text, with a row for each vector."""
    blocks: Callable[[], Iterator[np.ndarray]]
    """Gives the vectors a block of rows at a time: a graph's edges may not fit in memory."""

    def __len__(self) -> int:
        return len(next(iter(self.names.values())))

    @property
    def width(self) -> int:
        return next(self.blocks()).shape[1]


def _write_parquet(vectors: Vectors, path: Path) -> None:
    names, width, first = pa.table(vectors.names), vectors.width, 0
    column = pa.field("embedding", pa.list_(pa.float32(), width))
    with pyarrow.parquet.ParquetWriter(path, names.schema.append(column)) as writer:
        for block in vectors.blocks():
            rows = pa.FixedSizeListArray.from_arrays(block.ravel(), width)
            writer.write_table(names.slice(first, len(block)).append_column(column, [rows]))
            first += len(block)


def _write_npz(vectors: Vectors, path: Path) -> None:
    with ZipFile(path, "w") as archive:
        for column, names in vectors.names.items():
            # Without pickle, NumPy pads every name to the longest, at four bytes a character.
            check_size(4 * len(names) * max(map(len, names)), f"The column {column!r} for NumPy")
            with archive.open(f"{column}.npy", "w", force_zip64=True) as file:
                np.save(file, np.array(names, dtype=str), allow_pickle=False)
        with archive.open("embedding.npy", "w", force_zip64=True) as file:
            shape = len(vectors), vectors.width
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for block in vectors.blocks():
                file.write(block.astype("<f4").tobytes())


def _write_tensors(vectors: Vectors, path: Path) -> None:
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    with path.open("wb") as file:
        for block in vectors.blocks():
            columns = {str(number): values for number, values in enumerate(block.T)}
            pyarrow.csv.write_csv(pa.table(columns), file, options)


def _write_metadata(vectors: Vectors, path: Path) -> None:
    """The projector knows no quoting, and takes a first line for a header only if it has a tab."""
    escapes = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})
    with path.open("w", encoding="utf-8", newline="") as file:
        if len(vectors.names) > 1:
            file.write("\t".join(vectors.names) + "\n")
        for row in zip(*vectors.names.values(), strict=True):
            file.write("\t".join(as_text(name).translate(escapes) for name in row) + "\n")


FORMATS: dict[str, dict[str, Callable[[Vectors, Path], None]]] = {
    "parquet": {".parquet": _write_parquet},
    "numpy": {".npz": _write_npz},
    "tsv": {".tsv": _write_tensors, ".metadata.tsv": _write_metadata},
}
"""For each format, the endings of its files and what writes them."""
