"""A text file of separated values, as a grid of strings."""

import csv
import gzip
import io
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dglkepa.data.io.grid import Grid
from dglkepa.data.limits import MAX_NAME_BYTES, check_size
from dglkepa.errors import InputError

_SAMPLE_LINES = 200
_BLOCK = 1 << 22
_SEPARATORS = {",": "commas", ";": "semicolons", "|": "bars"}


def read_text(path: Path, encoding: str) -> bytes:
    """The file's text as UTF-8, with LF line ends and no byte order mark."""
    check_size(path.stat().st_size, str(path))
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    text = io.BytesIO()
    try:
        with opener(path, "rt", encoding=encoding) as file:
            while block := file.read(_BLOCK):
                if "\0" in block:
                    raise UnicodeError
                text.write(block.replace("\ufeff", "").encode())
                check_size(text.tell(), str(path))
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. If it is text, name its encoding with --encoding, "
            "such as cp1252 or utf-16. Save a spreadsheet as CSV first."
        ) from None
    except LookupError:
        raise InputError(f"--encoding {encoding} is not the name of a text encoding.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}.") from None
    return text.getvalue()


def read_delimited(path: Path, encoding: str, min_width: int) -> Grid:
    """Every row that is not empty, header included. Spaces around a cell are dropped."""
    text = read_text(path, encoding)
    filled = (line.decode().rstrip("\n") for line in io.BytesIO(text) if line.strip())
    sample = [_shortened(line) for line in islice(filled, _SAMPLE_LINES)]
    separator = _separator(sample, min_width, path)
    quoted = separator != "\t" or _all_quoted(sample)
    width = max(_usual_width(sample, separator, quoted)[0], min_width)
    try:
        if separator in _SEPARATORS and any(f'{separator} "' in line for line in sample):
            text = _without_padding(text, separator)
        grid = _parse(text or b"\n", separator, quoted, width, str(path)).without_blanks()
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(
            f"{path} has a row that is too long, or a quote that is never closed. "
            f"The limit for a name is {MAX_NAME_BYTES // 1024} kB."
        ) from None
    if not len(grid):
        raise InputError(f"{path} is empty. It needs at least one row.")
    return grid


def _shortened(line: str) -> str:
    half = MAX_NAME_BYTES // 2
    return line if len(line) <= MAX_NAME_BYTES else line[:half] + line[-half:]


def _without_padding(text: bytes, separator: str) -> bytes:
    """Arrow takes a quote as text if a space comes before it, as in `a, "b", c`."""
    rows = csv.reader(io.StringIO(text.decode()), delimiter=separator, skipinitialspace=True)
    tight = io.StringIO()
    csv.writer(tight, delimiter=separator, lineterminator="\n").writerows(rows)
    return tight.getvalue().encode()


def _cells(line: str, separator: str, quoted: bool) -> list[str]:
    if not quoted:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _usual_width(sample: list[str], separator: str, quoted: bool = True) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(_cells(line, separator, quoted)) for line in sample)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _separator(sample: list[str], min_width: int, path: Path) -> str:
    if 2 * sum("\t" in line.strip() for line in sample) >= len(sample):
        return "\t"
    fits = {}
    for separator in _SEPARATORS:
        width, rows = _usual_width(sample, separator)
        if width > 1:
            fits[separator] = (width >= min_width, rows)
    if not fits:
        return " " if _usual_width(sample, " ")[0] >= min_width > 1 else "\t"
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][0]:
        raise InputError(
            f"{path} could be separated by {' or by '.join(_SEPARATORS[each] for each in best)}. "
            "Save it with tabs, or with quotes around its names."
        )
    return best[0]


def _all_quoted(sample: list[str]) -> bool:
    """In a TSV file a quote is part of a name, unless a program has quoted all text."""
    cells = [cell.strip() for line in sample for cell in line.split("\t")]
    words = [cell for cell in cells if cell.strip("0123456789.-")]
    return bool(words) and all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in words)


def _parse(text: bytes, separator: str, quoted: bool, width: int, origin: str) -> Grid:
    odd_rows: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        # Rows are numbered only when one thread reads them.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    odd_cells = {row: _cells(line, separator, quoted) for row, line in odd_rows.items()}
    columns = _with_odd_rows(table.columns, odd_cells)
    numbers = np.arange(1, len(columns[0]) + 1)
    if quoted and b'"' in text:
        breaks = sum(np.asarray(pc.count_substring(c, "\n").fill_null(0)) for c in columns)
        numbers += np.cumsum(breaks) - breaks
        if np.any(breaks):
            _check_quotes(text, separator, origin)
    grid = Grid([pc.utf8_trim_whitespace(column) for column in columns], origin, numbers)
    for row, cells in odd_cells.items():
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{grid.where(row)} has {len(cells)} cells where other rows have {width}. "
                "Remove it if it is a title, and put quotes around a name that holds a separator."
            )
    return grid


def _check_quotes(text: bytes, separator: str, origin: str) -> None:
    """Arrow lets a quote that is never closed swallow the rows after it."""
    rows = csv.reader(io.StringIO(text.decode()), delimiter=separator, strict=True)
    line = 1
    try:
        for _ in rows:
            line = rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{origin}, line {line} has a quote left open: {error}.") from None


def _with_odd_rows(
    columns: list[pa.ChunkedArray], odd_cells: dict[int, list[str]]
) -> list[pa.ChunkedArray]:
    """Put the rows of another length back in their places, cut or padded with nulls."""
    if not odd_cells:
        return columns
    odd = np.zeros(len(columns[0]) + len(odd_cells), dtype=bool)
    odd[list(odd_cells)] = True
    order = np.where(odd, len(columns[0]) + np.cumsum(odd), np.cumsum(~odd)) - 1
    whole = []
    for position, column in enumerate(columns):
        cells = [row[position] if position < len(row) else None for row in odd_cells.values()]
        whole.append(pa.chunked_array([*column.chunks, pa.array(cells, pa.string())]).take(order))
    return whole
