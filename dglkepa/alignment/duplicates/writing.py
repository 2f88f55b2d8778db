"""A merged graph as a file that `load` reads."""

from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.data.io.rdf_statements import as_rows
from dglkepa.data.io.records import Records
from dglkepa.data.literals import ATTRIBUTE, DESCRIPTION, NAME, SYNONYM
from dglkepa.errors import InputError, extra
from dglkepa.storage.writing import write_atomically
from dglkepa.tasks.sheets import Columns, check_sheet, write_sheet

_TEXTS = {NAME: "name", SYNONYM: "synonyms", DESCRIPTION: "description"}
_CELLS_AT_ONCE = 500_000


def graph_files(path: str | PathLike[str], overwrite: bool) -> list[Path]:
    """Those that may be written: N-Triples, or a table of facts and a node table beside it."""
    target = Path(path).expanduser()
    if target.suffix.lower() == ".nt":
        if target.is_dir() or (target.exists() and not overwrite):
            raise InputError(f"{target} exists. Choose another name, or pass --overwrite.")
        return [target.resolve()]
    nodes = target.parent / f"{target.stem}-nodes{target.suffix}"
    return [check_sheet(each, overwrite) for each in (target, nodes)]


def write_graph(path: str | PathLike[str], graph: Records, overwrite: bool) -> list[Path]:
    """Returns the files written."""
    files = graph_files(path, overwrite)
    if len(files) == 1:
        write_atomically(files[0], lambda file: _write_rdf(file, graph))
        return files
    has_nodes = bool(len(graph.literals) or len(graph.types)) or files[1].exists()
    if has_nodes:
        write_sheet(files[1], _node_table(graph), overwrite)
    starts = range(0, max(1, len(graph.edges)), _CELLS_AT_ONCE)
    write_sheet(
        files[0], (graph.edges.slice(at, _CELLS_AT_ONCE).to_pydict() for at in starts), overwrite
    )
    return files[: 1 + has_nodes]


def _node_table(graph: Records) -> Iterator[Columns]:
    """An entity with several values in a column has as many rows."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entity, kind in as_rows(graph.types):
        cells[entity]["type"].append(kind)
    for entity, attribute, value, role, _ in as_rows(graph.literals):
        is_taken = role == ATTRIBUTE and attribute in ("id", "type", *_TEXTS.values())
        cells[entity][_TEXTS.get(role, f"other {attribute}" if is_taken else attribute)].append(
            value
        )
    used = dict.fromkeys(column for own in cells.values() for column in own)
    header = [*dict.fromkeys([*filter(used.__contains__, ("type", *_TEXTS.values())), *used])]
    rows = [(name, at) for name, own in cells.items() for at in range(max(map(len, own.values())))]
    step = 1 + _CELLS_AT_ONCE // (1 + len(header))
    for first in range(0, max(1, len(rows)), step):
        part = rows[first : first + step]
        yield {"id": [name for name, _ in part]} | {
            column: ["".join(cells[name].get(column, [])[at : at + 1]) for name, at in part]
            for column in header
        }


def _write_rdf(path: Path, graph: Records) -> None:
    with extra("rdf", "N-Triples need"):
        from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

    def node(name: str) -> Any:
        return BlankNode(name[2:].encode().hex()) if name.startswith("_:") else NamedNode(name)

    def triples() -> Iterator[Any]:
        for head, relation, tail in as_rows(graph.edges):
            yield Triple(node(head), node(relation), node(tail))
        for entity, attribute, value, _, tag in as_rows(graph.literals):
            language, datatype = (
                (tag[1:], None) if tag[:1] == "@" else (None, node(tag) if tag else None)
            )
            yield Triple(
                node(entity), node(attribute), Literal(value, datatype=datatype, language=language)
            )

    try:
        serialize(triples(), path, RdfFormat.N_TRIPLES)
    except ValueError:
        raise InputError(
            "N-Triples need an IRI for every entity, relation and attribute, which this graph "
            "lacks. Write a .csv, .tsv or .parquet file."
        ) from None
