"""Links in the formats that matchers exchange, OAEI's and SSSOM, and our own reviewed sheet."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from dglkepa.data.io.columns import take_header
from dglkepa.data.io.compression import is_file, open_bytes
from dglkepa.data.io.folders import name_of
from dglkepa.data.io.formats import read_grid
from dglkepa.data.io.grid import Grid, is_blank, spelled
from dglkepa.data.io.headers import Column
from dglkepa.data.io.labels import LABEL
from dglkepa.data.io.quoting import unguarded
from dglkepa.data.io.rdf import RDF_FORMATS
from dglkepa.data.io.rdf_statements import RDF
from dglkepa.data.io.rdf_xml import read_xml
from dglkepa.data.io.tables import Table
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

OAEI = "http://knowledgeweb.semanticweb.org/heterogeneity/alignment"
BASES = "urn:graph1:", "urn:graph2:"
"""Put before the names that are no IRIs, where a format needs IRIs."""

_IRI = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://|urn:|mailto:|tag:")
_NOT_IN_AN_IRI = re.compile(r'[\x00-\x20\x7f<>"{}|\\^`\ufffe\uffff]')
_EQUIVALENCES = ("skos:exactmatch", "owl:sameas", "owl:equivalentclass", "owl:equivalentproperty")
_SSSOM = [Column(name) for name in ("subject_id", "predicate_id", "object_id")]
_SHEET = [Column(name) for name in ("graph", "entity", "best_candidate", "review")]


def as_iri(name: str, base: str) -> str:
    if _IRI.match(name):
        return _NOT_IN_AN_IRI.sub(lambda found: quote(found[0]), name)
    return base + quote(name, safe=":")


def spellings(iri: str, bases: tuple[str, str]) -> list[str]:
    """The names that `as_iri` may have made `iri` from."""
    return [unquote(iri.removeprefix(base)) for base in bases]


def is_oaei(source: Any) -> bool:
    if not isinstance(source, str | PathLike) or not is_file(path := Path(source).expanduser()):
        return False
    if RDF_FORMATS.get(name_of(path).suffix.lower()) != "RDF_XML":
        return False
    with open_bytes(path) as file:
        return OAEI.encode() in file.read(1 << 14)


def read_oaei(source: str | PathLike[str], encoding: str) -> Table:
    """Read as plain XML: published references misspell the namespace, and so are not its RDF."""
    path = Path(source).expanduser()
    rows = []
    for cell in ElementTree.fromstring(read_xml(path, encoding, {})).iterfind(".//{*}Cell"):
        ends = (cell.find(f"{{*}}entity{side}") for side in (1, 2))
        names = ["" if end is None else end.get(f"{{{RDF}}}resource", "") for end in ends]
        # A cell of EDOAL relates two expressions, and names no entities.
        relation = cell.findtext("{*}relation", "=").strip() if all(names) else ""
        rows.append((*names, relation, cell.findtext("{*}measure", "1").strip()))
    if not rows:
        raise InputError(f"{path} is an alignment with no Cell.")
    left, right, relations, score = zip(*rows, strict=True)
    is_same = [each.lower() in ("=", "equivalence") for each in relations]
    grid = Grid([], str(path), np.arange(1, len(rows) + 1), "cell")
    return _table(grid, left=left, right=right, score=score, relation=np.where(is_same, "=", "!="))


def read_links(source: Any, encoding: str) -> Table | Grid:
    """The table of a format that we know. Any other comes as it is, with its columns unnamed."""
    if is_oaei(source):
        return read_oaei(source, encoding)
    grid = read_grid(source, ReadOptions(encoding=encoding), min_width=2)
    for columns, reader in (_SSSOM, _sssom), (_SHEET, _reviewed_sheet):
        headed = take_header(grid, columns, [])
        if all(column.name in (headed.header or ()) for column in columns):
            cells = (column.fill_null("") for column in headed.columns)
            return reader(headed, dict(zip(headed.header or (), cells, strict=True)))
    return grid


def _sssom(grid: Grid, cells: dict[str, pa.ChunkedArray]) -> Table:
    lines = (
        re.fullmatch(r"""#\s+['"]?([\w.-]+)['"]?:\s+['"]?(\S+?)['"]?\s*""", line)
        for line in grid.comments
    )
    prefixes = {line[1]: line[2] for line in lines if line}

    def expanded(curie: str) -> str:
        prefix, _, rest = curie.partition(":")
        return prefixes[prefix] + rest if prefix in prefixes else curie

    left, right = (cells[end].to_pylist() for end in ("subject_id", "object_id"))
    columns: dict[str, Any] = {"score": cells["confidence"]} if "confidence" in cells else {}
    if "predicate_modifier" in cells:
        columns["label"] = np.where(spelled(cells["predicate_modifier"], ("not",)), "no", "yes")
    return _table(
        grid,
        left=left,
        right=right,
        left_iri=list(map(expanded, left)),
        right_iri=list(map(expanded, right)),
        relation=np.where(spelled(cells["predicate_id"], _EQUIVALENCES), "=", "!="),
        **columns,
    )


def _reviewed_sheet(grid: Grid, cells: dict[str, pa.ChunkedArray]) -> Table:
    """The rows of matches.csv that have something under `review`."""
    filled = ~is_blank(cells["review"])
    if not filled.any():
        raise InputError(f"{grid.origin} has nothing under review. Write yes or no in some rows.")
    if (unclear := filled & ~spelled(cells["review"], LABEL.spellings)).any():
        raise InputError(f"{grid.where(int(unclear.argmax()))} needs yes or no under review.")
    own, other = (np.array(unguarded(cells[end])) for end in ("entity", "best_candidate"))
    is_first = spelled(cells["graph"], ("1", "1.0"))
    left, right = np.where(is_first, own, other), np.where(is_first, other, own)
    table = _table(grid, left=left, right=right, label=cells["review"])
    return replace(table, grid=table.grid.keep(filled & (other != "")))


def _table(grid: Grid, **columns: Any) -> Table:
    cells = [pa.chunked_array([pa.array(each, pa.string())]) for each in columns.values()]
    places = {name: place for place, name in enumerate(columns)}
    return Table(replace(grid, columns=cells, header=list(columns)), places)
