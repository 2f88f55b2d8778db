"""Plain-text tables, for results that print themselves."""

from collections.abc import Iterable, Sequence
from unicodedata import category

from rich.cells import cell_len


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _steers(char) else char for char in text)


def _steers(char: str) -> bool:
    is_direction_override = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return is_direction_override or category(char) in ("Cc", "Cs", "Zl", "Zp")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that never cut or wrap a name. Numbers go right; floats get 3 decimals."""
    body = list(rows)
    cells = [list(header), *([_cell(value) for value in row] for row in body)]
    columns = range(len(header))
    widths = [max(cell_len(row[column]) for row in cells) for column in columns]
    numeric = [any(isinstance(row[column], int | float) for row in body) for column in columns]

    def padded(text: str, column: int) -> str:
        space = " " * (widths[column] - cell_len(text))
        return space + text if numeric[column] else text + space

    return "\n".join("  ".join(map(padded, row, columns)).rstrip() for row in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))
