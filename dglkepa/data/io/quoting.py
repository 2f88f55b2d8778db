"""Quotes in separated values, and the apostrophe that keeps a spreadsheet from running a cell."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.errors import InputError

_INSIDE = rb'(?:[^"]++|"")*+'
_NUMBER = re.compile(r"[-+.\deE]*|True|False")
_FORMULA = r"'*\s*[-=+@]"


def as_text(cell: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it or `unguarded` would cut it."""
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def unguarded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")


def on_single_lines(text: bytes) -> bytes:
    """Without the contents of quoted cells that span lines, whatever the separator."""
    cell = rb'"(?<![^\t,;| \n]")' + _INSIDE + rb'"(?![^\t,;| \n])'
    return re.sub(cell, lambda found: b'"..."' if b"\n" in found[0] else found[0], text)


def without_padding(text: bytes, separator: str) -> bytes:
    """Arrow takes a quote as text if a space comes before it, as in `a, "b", c`."""
    return re.sub(rb'(?<![^%b\n]) *("%b")' % (separator.encode(), _INSIDE), rb"\1", text)


def is_quoted_tsv(text: bytes, sample: list[str]) -> bool:
    """In a TSV file a quote is part of a name, unless a CSV writer must have put it there.

    Such a writer quotes either all text, or just the cells that hold a quote, tab or line break.
    """
    words = [cell.strip() for line in sample for cell in line.split("\t")]
    words = [word for word in words if not _NUMBER.fullmatch(word)]
    if words and all(len(word) > 1 and word[0] == word[-1] == '"' for word in words):
        return True
    top = sample[0].split("\t") if sample else []
    quotes_all = all(re.fullmatch('".*"', cell) for cell in top)
    found = None
    for found in re.finditer(rb'"(?<![^\t\n]")(' + _INSIDE + rb')"(?![^\t\n])|"', text):
        if found[1] is None:
            return False
        if re.search(rb"[\t\n]", found[1]):
            # If its lines are whole rows, these are two names: one starts and one ends in a quote.
            start, end = text.rfind(b"\n", 0, found.start()) + 1, text.find(b"\n", found.end())
            lines = text[start : end if end > 0 else None].split(b"\n")
            if all(line.count(b"\t") == len(top) - 1 for line in lines if line):
                return False
        elif b'""' not in found[1] and not quotes_all:
            return False
    return found is not None


def check_quotes(text: bytes, separator: str, origin: str) -> None:
    """Arrow lets a quote that is never closed swallow the rows after it."""
    mark = separator.encode()
    for cell in re.finditer(rb'"(?<![^%b\n]")%b(" *(?![^%b\n]))?' % (mark, _INSIDE, mark), text):
        if not cell[1]:
            line = text.count(b"\n", 0, cell.start()) + 1
            raise InputError(f"{origin}, line {line} has a quote left open.")
