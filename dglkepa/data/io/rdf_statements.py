"""RDF statements as a table, which every syntax is parsed into."""

import re
from collections.abc import Iterable
from itertools import islice, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import Mask, as_mask
from dglkepa.errors import extra

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
TYPE, LABEL, SUBCLASS = RDF + "type", RDFS + "label", RDFS + "subClassOf"
QUOTED_TRIPLE = RDF + "Statement"
"""Stands for a triple that is a tail. Like all links to RDF's own words, that one is left out."""

STATEMENTS = pa.schema((column, pa.string()) for column in ("head", "relation", "tail", "tag"))
"""`tag` is null for a link. For a literal it is as in `LITERALS`, and `tail` is the value."""

Statement = tuple[str, str, str, str | None]

_BATCH = 1 << 12


def import_oxigraph(path: Path) -> Any:
    with extra("rdf", f"Reading {path} takes"):
        import pyoxigraph
    return pyoxigraph


def tabulate(triples: Iterable[tuple[Any, Any, Any]]) -> pa.Table:
    """From pyoxigraph's terms. A blank node is "_:" and its label."""
    from pyoxigraph import BlankNode, Literal, NamedNode

    def row(head: Any, relation: Any, tail: Any) -> Statement:
        subject = f"_:{head.value}" if type(head) is BlankNode else head.value
        if type(tail) is NamedNode:
            return subject, relation.value, tail.value, None
        if type(tail) is Literal:
            tag = f"@{tail.language}" if tail.language else tail.datatype.value
            return subject, relation.value, tail.value, "" if tag == XSD + "string" else tag
        other = f"_:{tail.value}" if type(tail) is BlankNode else QUOTED_TRIPLE
        return subject, relation.value, other, None

    return as_table(starmap(row, triples))


def as_table(statements: Iterable[Statement]) -> pa.Table:
    rows, batches = iter(statements), []
    while batch := list(islice(rows, _BATCH)):
        batches.append(pa.record_batch(list(zip(*batch, strict=True)), schema=STATEMENTS))
    return pa.Table.from_batches(batches, STATEMENTS)


def as_rows(table: pa.Table) -> Iterable[Any]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def each_once(table: pa.Table) -> pa.Table:
    """Without repeated rows, in the same order."""
    numbered = table.append_column("row", pa.array(np.arange(len(table))))
    first = numbered.group_by(table.column_names).aggregate([("row", "min")])["row_min"]
    return table if len(first) == len(table) else table.take(np.sort(first))


def among(cells: pa.ChunkedArray, names: Iterable[str]) -> Mask:
    wanted = pa.array(list(names), pa.string())
    return as_mask(pc.is_in(cells, wanted)) if len(wanted) else np.zeros(len(cells), bool)


def within(cells: pa.ChunkedArray, *namespaces: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, f"^({'|'.join(map(re.escape, namespaces))})"))


def is_link(statements: pa.Table) -> Mask:
    return as_mask(statements["tag"].is_null())
