"""RDF files, as a grid of whole IRIs."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dglkepa.data.io.delimited import read_text
from dglkepa.data.io.grid import Grid
from dglkepa.errors import InputError, extra

RDF_FORMATS = {
    ".nt": "N_TRIPLES",
    ".nq": "N_QUADS",
    ".ttl": "TURTLE",
    ".trig": "TRIG",
    ".rdf": "RDF_XML",
    ".owl": "RDF_XML",
}


def read_rdf(path: Path, suffix: str, encoding: str) -> Grid:
    """The statements that link two resources. The rest are counted in a note."""
    with extra("rdf", f"Reading {path} takes"):
        import pyoxigraph as rdf
    blanks: dict[str, str] = {}

    def name(node: Any) -> str:
        if isinstance(node, rdf.NamedNode):
            return node.value
        if suffix in (".nt", ".nq"):
            return str(node)
        # The parser names anonymous nodes at random, and the split depends on names.
        return blanks.setdefault(node.value, f"_:{path.name.split('.')[0]}{len(blanks)}")

    text, syntax = read_text(path, encoding), getattr(rdf.RdfFormat, RDF_FORMATS[suffix])
    columns: tuple[list[str], ...] = ([], [], [])
    numbers = []
    count = 0
    try:
        for count, statement in enumerate(rdf.parse(text, syntax, base_iri="file:///"), 1):
            terms = (statement.subject, statement.predicate, statement.object)
            if all(isinstance(term, rdf.NamedNode | rdf.BlankNode) for term in terms):
                numbers.append(count)
                for column, term in zip(columns, terms, strict=True):
                    column.append(name(term))
    except (SyntaxError, MemoryError) as error:  # the second for a term past the parser's limit
        raise InputError(f"{path} is not valid {syntax.name}: {error}") from None
    if not numbers:
        raise InputError(f"{path} is empty of links: none of its statements joins two resources.")
    cells = [pa.chunked_array([column], pa.string()) for column in columns]
    grid = Grid(cells, str(path), np.array(numbers), "statement", ["head", "relation", "tail"])
    skipped = count - len(numbers)
    return grid.noting(f"Literals skipped in {path.name}: {skipped:,}.") if skipped else grid
