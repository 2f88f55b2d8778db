"""Telling SPARQL results from plain tables, by a file's first lines."""

import csv
import io
import re
from pathlib import Path

from dglkepa.data.io.compression import open_bytes

_HEAD_BYTES = 1 << 17
_WHOLE_IRI = re.compile(r"<(\w+://|urn:).*>")
BARE_NODE = re.compile(r"(\w+://|urn:|mailto:|_:)\S+")
_TERM = re.compile(r'<[\w+.-]+:[^<>]*>|_:\S+|".*"(@[\w-]+|\^\^<.*>)?|[-+.\deE]*|true|false')


def results_syntax(path: Path, encoding: str) -> str | None:
    """One of "TSV", "CSV", "JSON" and "XML", or None for any other file."""
    with open_bytes(path) as file:
        start = file.read(_HEAD_BYTES // 2) + file.readline(_HEAD_BYTES // 2)
    try:
        text = start.decode(encoding, "replace").lstrip("\ufeff \r\n")
    except LookupError:  # the reader of tables will say that there is no such encoding
        return None
    if re.match(r'\{\s*"(head|results)"\s*:\s*\{', text):
        return "JSON"
    if re.match(r"(<[?!][^>]*>\s*)*<sparql\s+xmlns", text):
        return "XML"
    if _is_csv_with_literals(text):
        return "CSV"
    fits = [holds_terms(line) for line in text.split("\n")[:20] if "\t" in line]
    return "TSV" if any(fits[:2]) and sum(fits) >= len(fits) / 2 else None


def _is_csv_with_literals(text: str) -> bool:
    """CSV does not mark IRIs. It is RDF if heads and relations are IRIs, and only some tails."""
    if not re.match(r"(?i)\W*s(ubject)?\W*,\W*p(redicate)?\W*,\W*o(bject)?\"?\r?\n", text):
        return False
    rows = [row for row in csv.reader(io.StringIO(text, newline="")) if len(row) == 3][1:]
    nodes = [[bool(BARE_NODE.fullmatch(c)) for c in row] for row in rows if row[2].strip("? ")]
    return {tuple(row) for row in nodes} == {(True, True, True), (True, True, False)}


def holds_terms(line: str) -> bool:
    """YAGO's `<Berlin>` is a name. It takes a whole IRI to make a row RDF."""
    cells = line.rstrip("\r .").split("\t")
    return any(map(_WHOLE_IRI.fullmatch, cells)) and all(map(_TERM.fullmatch, cells))
