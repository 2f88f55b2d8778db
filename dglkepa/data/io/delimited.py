"""A text file of separated values, as a grid of strings."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dglkepa.data.io import quoting
from dglkepa.data.io.compression import is_file, open_bytes, plain_name
from dglkepa.data.io.grid import Grid
from dglkepa.data.io.headers import HEAD, TAIL
from dglkepa.data.limits import MAX_NAME_BYTES
from dglkepa.errors import InputError

_SAMPLE_LINES = 200
_BLOCK = 1 << 22
_QUOTED_BLOCK = 1 << 25  # a row must fit in a block, and a quoted cell may be a whole document
_SEPARATORS = {",": "commas", ";": "semicolons", "|": "bars"}


def read_text(path: Path, encoding: str) -> bytes:
    """The file's text as UTF-8, with LF line ends and no byte order mark."""
    text = io.BytesIO()
    try:
        with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding) as file:
            while block := file.read(_BLOCK):
                if "\0" in block:
                    raise UnicodeError
                text.write(block.replace("\ufeff", "").encode())
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. If it is text, name its encoding with --encoding, "
            "such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"--encoding {encoding} is not the name of a text encoding.") from None
    return text.getvalue()


def read_delimited(path: Path, encoding: str, min_width: int) -> Grid:
    """Every row that is not empty, header included. Spaces around a cell are dropped."""
    text = read_text(path, encoding)
    has_quotes = b'"' in text
    top, lines = _sample(text)
    rows = lines
    if has_quotes and not _all_have_tabs(lines):
        rows = _sample(quoting.on_single_lines(text[:_QUOTED_BLOCK]))[1]
    separator = _separator(rows, min_width, path)
    quoted = separator != "\t" or (has_quotes and quoting.is_quoted_tsv(text, rows))
    sample = rows if quoted else lines
    width = max(_usual_width(sample, separator, quoted)[0], min_width)
    if comments := _comments(top, separator, quoted, width):
        *above, below = text.split(b"\n", len(top))
        kept = (b"" if line.decode() in comments else line for line in above)
        text = b"\n".join([*kept, below])
    if separator in _SEPARATORS and any(f'{separator} "' in line for line in sample):
        text = quoting.without_padding(text, separator)
    try:
        grid = _parse(text or b"\n", separator, quoted, width, str(path)).without_blanks()
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(
            f"{path} has a row that is too long, or a quote that is never closed. "
            f"The limit for a name is {MAX_NAME_BYTES // 1024} kB."
        ) from None
    if not len(grid):
        raise InputError(f"{path} is empty. It needs at least one row.")
    if quoted and b"\"'" in text and _is_our_output(path):
        grid = replace(grid, columns=list(map(quoting.unguarded, grid.columns)))
    if comments:
        grid = grid.noting(f"Comment lines skipped at the top of {path.name}: {len(comments):,}.")
    return replace(_without_count(grid), comments=tuple(comments))


def _sample(text: bytes) -> tuple[list[str], list[str]]:
    """The lines at the top that may be comments, and some filled lines below them."""

    def lines(skipped: int) -> Iterator[str]:
        rest = islice(io.BytesIO(text), skipped, None)
        return (line.decode(errors="ignore").rstrip("\n") for line in rest)

    top = list(takewhile(lambda line: re.match(r"[#%]|\s*$", line), lines(0)))
    if not any(map(str.strip, lines(len(top)))):
        top = []
    return top, list(map(_shortened, islice(filter(str.strip, lines(len(top))), _SAMPLE_LINES)))


def _shortened(line: str) -> str:
    half = MAX_NAME_BYTES // 2
    return line if len(line) <= MAX_NAME_BYTES else line[:half] + line[-half:]


def _comments(top: list[str], separator: str, quoted: bool, width: int) -> list[str]:
    """A name may begin with #, so there are comments only if one of them cannot be a row."""
    rows = {line: _cells(_shortened(line), separator, quoted) for line in top if line.strip()}
    # With spaces between the cells, any sentence of the right length would pass for a row.
    odd = [
        line
        for line, cells in rows.items()
        if len(cells) != width or (separator == " " and cells[0] in ("#", "%"))
    ]
    return odd and [
        line
        for line, cells in rows.items()
        if line in odd
        or (line[1:2] == " " and not (HEAD.positions(cells) and TAIL.positions(cells)))
    ]


def _is_our_output(path: Path) -> bool:
    """The sheets that commands write start with a byte order mark and a quoted header."""
    if not is_file(path):  # a pipe cannot be read again
        return False
    with open_bytes(path) as file:
        return file.read(4) == BOM_UTF8 + b'"'


def _without_count(grid: Grid) -> Grid:
    """Without a first line that counts the rows, as OpenKE's files have."""
    count, *rest = grid.row(0)
    if not rest or any(rest) or not count.isdecimal() or len(grid) < 2:
        return grid
    rows = grid.keep(np.arange(len(grid)) > 0)
    if count.lstrip("0") in (str(len(rows)), str(len(rows) - bool(HEAD.positions(rows.row(0))))):
        return rows
    raise InputError(
        f"{grid.origin} says on its first line that it has {count} rows, but has {len(rows)}."
    )


def _cells(line: str, separator: str, quoted: bool) -> list[str]:
    if not quoted:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _usual_width(sample: list[str], separator: str, quoted: bool = True) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(_cells(line, separator, quoted)) for line in sample)
    return max(widths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _all_have_tabs(sample: list[str]) -> bool:
    return all("\t" in line for line in sample) and len({line.count("\t") for line in sample}) == 1


def _separator(sample: list[str], min_width: int, path: Path) -> str:
    fits = {}
    for separator in _SEPARATORS:
        width, rows = _usual_width(sample, separator)
        if width > 1:
            fits[separator] = (width >= min_width, rows, width > 2)
    tabbed = sum("\t" in line.strip() for line in sample)
    others_fit_all = any(rows == len(sample) > tabbed for _, rows, _ in fits.values())
    if 2 * tabbed >= len(sample) and not others_fit_all:
        return "\t"
    is_csv = plain_name(path).suffix.lower() == ".csv"
    if min_width == 1 and not is_csv:  # a list of names, which may hold commas
        return "\t"
    if not fits:
        if _usual_width(sample, " ")[0] >= min_width > 1:
            return " "
        return "," if is_csv else "\t"
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][0]:
        raise InputError(
            f"{path} could be separated by {' or by '.join(_SEPARATORS[each] for each in best)}. "
            "Save it with tabs, or with quotes around its names."
        )
    return best[0]


def _parse(text: bytes, separator: str, quoted: bool, width: int, origin: str) -> Grid:
    odd_rows: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = row.text
        return "skip"

    has_quotes = quoted and b'"' in text
    block = _QUOTED_BLOCK if has_quotes else _BLOCK
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        # Rows are numbered only when one thread reads them.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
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
    if has_quotes:
        breaks = sum(np.asarray(pc.count_substring(c, "\n").fill_null(0)) for c in columns)
        numbers += np.cumsum(breaks) - breaks
        if np.any(breaks):
            quoting.check_quotes(text, separator, origin)
    grid = Grid([pc.utf8_trim_whitespace(column) for column in columns], origin, numbers)
    for row, cells in odd_cells.items():
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{grid.where(row)} has {len(cells)} cells where other rows have {width}. "
                "Remove it if it is a title, and put quotes around a name that holds a separator."
            )
    return grid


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
