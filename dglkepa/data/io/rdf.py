"""RDF files, in each syntax that pyoxigraph parses."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dglkepa.data.io.compression import open_bytes
from dglkepa.data.io.delimited import read_text
from dglkepa.data.io.rdf_blanks import number_blanks
from dglkepa.data.io.rdf_graph import to_records
from dglkepa.data.io.rdf_lines import read_lines
from dglkepa.data.io.rdf_statements import import_oxigraph, tabulate
from dglkepa.data.io.rdf_xml import is_xml, read_xml
from dglkepa.data.io.records import Records
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

RDF_FORMATS = {
    ".nt": "N_TRIPLES",
    ".nq": "N_QUADS",
    ".ttl": "TURTLE",
    ".trig": "TRIG",
    ".n3": "N3",
    ".jsonld": "JSON_LD",
    **dict.fromkeys((".rdf", ".rdfs", ".owl", ".xml", ".owx", ".ofn", ".omn"), "RDF_XML"),
}

_HEAD_BYTES = 1 << 14

_OTHER_OWL = {
    "OWL/XML": rb"<(\w+:)?Ontology\s[^>]*>\s*(<!--[^>]*>\s*)*<(\w+:)?(Prefix|Import|Declaration)\b",
    "OWL's functional syntax": rb"\A(\s|#.*\n)*(Prefix|Ontology)\s*\(",
    "OWL's Manchester syntax": rb"\A(\s|#.*\n)*(Prefix|Ontology):\s",
}


def read_rdf(path: Path, suffix: str, options: ReadOptions) -> Records:
    """The facts and literals of an RDF file. Named graphs are merged."""
    oxigraph = import_oxigraph(path)
    syntax = getattr(oxigraph.RdfFormat, _syntax(path, suffix))
    prefixes: dict[str, str] = {}
    skipped: list[int] = []
    if suffix in (".nt", ".nq"):
        statements = read_lines(path, syntax, options, skipped)
    else:
        quads = _parse_document(path, syntax, options.encoding, prefixes)
        statements = tabulate((quad.subject, quad.predicate, quad.object) for quad in quads)
        statements = number_blanks(statements, path)
    return to_records(statements, path, prefixes, skipped)


def _syntax(path: Path, suffix: str) -> str:
    """Ontology editors save any syntax as .owl, so there the first bytes decide."""
    if RDF_FORMATS[suffix] != "RDF_XML":
        return RDF_FORMATS[suffix]
    with open_bytes(path) as file:
        head = file.read(_HEAD_BYTES).removeprefix(BOM_UTF8)
    for name, pattern in _OTHER_OWL.items():
        if re.search(pattern, head):
            raise InputError(
                f"{path} is in {name}, which is not RDF. Save it as RDF/XML or Turtle, with "
                "Protégé or `robot convert`."
            )
    if is_xml(head) or suffix == ".xml":
        return "RDF_XML"
    return "JSON_LD" if re.match(rb"[\s\[]*\{", head) else "TURTLE"


def _parse_document(
    path: Path, syntax: Any, encoding: str, prefixes: dict[str, str]
) -> Iterator[Any]:
    """Yields the statements, and fills in the `prefixes` that the file declares."""
    oxigraph = import_oxigraph(path)
    xml = syntax == oxigraph.RdfFormat.RDF_XML
    text = read_xml(path, encoding, prefixes) if xml else read_text(path, encoding)
    # XML marks where an IRI ends, so a space in one does no harm.
    quads = oxigraph.parse(text, syntax, base_iri="file:///", lenient=xml)
    try:
        if syntax == oxigraph.RdfFormat.N3:  # what stands in a { formula } is not asserted
            yield from (quad for quad in quads if quad.graph_name == oxigraph.DefaultGraph())
        else:
            yield from quads
    except (SyntaxError, MemoryError) as error:  # the second for a term past the parser's limit
        if "remote context" in str(error):
            raise InputError(
                f"{path} names a remote @context, and nothing is fetched while reading. Put the "
                "context itself in the file, or convert the file to N-Triples."
            ) from None
        raise InputError(f"{path} is not valid {syntax.name}: {error.args[0]}") from None
    prefixes.update(quads.prefixes)
