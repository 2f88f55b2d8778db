"""OBO ontologies. Clauses become statements, read as OWL's are. Ids and tags stay as written."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dglkepa.data.io.delimited import read_text
from dglkepa.data.io.rdf_graph import to_records
from dglkepa.data.io.rdf_statements import OWL, TYPE, XSD, Statement, as_table
from dglkepa.data.io.records import Records
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError, extra

_KINDS = {"Term": "Class", "Typedef": "ObjectProperty", "Instance": "NamedIndividual"}
_FLAGS = {"is_symmetric": "SymmetricProperty", "is_metadata_tag": "AnnotationProperty"}
_LINKS = {
    "is_a": "is_a",
    "intersection_of": "is_a",
    "equivalent_to": "equivalent_to",
    "disjoint_from": OWL + "disjointWith",
    "union_of": OWL + "unionOf",
}
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_TEXTS = {"name": "name", "def": "definition", "comment": "comment"}


def read_obo(path: Path, options: ReadOptions) -> Records:
    """The terms and instances of an OBO file. Its header is not read."""
    text = _as_version_1_4(read_text(path, options.encoding).decode())
    header, *stanzas = re.split(r"(?m)^(?=\[(?:Term|Typedef|Instance)\])", text + "\n")
    if not stanzas:
        raise InputError(f"{path} is not an OBO ontology: it has no [Term].")
    statements: dict[Statement, None] = {}
    skipped: list[int] = []
    line = header.count("\n")
    for stanza in stanzas:
        if frame := _parse(stanza, path, line, skipped if options.skip_bad_lines else None):
            kind = stanza[1 : stanza.index("]")]
            statements.update(dict.fromkeys(_statements(frame[0], kind)))
        line += stanza.count("\n")
    return to_records(as_table(statements), path, {}, skipped)


def _as_version_1_4(text: str) -> str:
    """fastobo refuses older spellings, and the loosely written sources of a text, which we drop."""

    def synonym(old: re.Match[str]) -> str:
        return f"\nsynonym: {old[2]} {(old[3] or old[1] or 'related').upper()} []"

    scopes = "(?i:(exact|narrow|broad|related))"
    text = re.sub(rf"\n(?:{scopes}_)?synonym: *({_QUOTED}) *{scopes}?.*", synonym, text)
    text = re.sub(rf"\ndef: *({_QUOTED}) *(\[.*|(?=\n))", r"\ndef: \1 []", text)
    return re.sub(r"\nxref_(analog|unknown|unk):", "\nxref:", text)


def _parse(stanza: str, path: Path, above: int, skipped: list[int] | None) -> list[Any]:
    """The stanza's frame, in a list that is empty if its id is among the lines `skipped`."""
    with extra("rdf", f"Reading {path} takes"):
        from fastobo import loads
    if stanza.startswith("[Instance]"):  # fastobo gives none of an instance's clauses
        stanza = stanza.replace("Instance", "Term", 1)
        stanza = stanza.replace("\ninstance_of:", "\nrelationship: instance_of")
    while True:
        try:
            return [loads(stanza, threads=1)[0]]
        except SyntaxError as error:
            at, lines = (error.lineno or 1) - 1, stanza.split("\n")
            if skipped is None:
                raise InputError(
                    f"{path} is not valid OBO at line {above + at + 1}: {error.msg}. "
                    "To skip and count such lines, add --skip-bad-lines."
                ) from None
            skipped.append(above + at + 1)
            if at < 2 or not "".join(lines[at : at + 1]):
                return []
            stanza = "\n".join([*lines[:at], "", *lines[at + 1 :]])


def _statements(frame: Any, kind: str) -> Iterator[Statement]:
    node = str(frame.id)
    yield node, TYPE, OWL + _KINDS[kind], None
    for clause in frame:
        tag = clause.raw_tag()
        if tag in _FLAGS and clause.raw_value() == "true":
            yield node, TYPE, OWL + _FLAGS[tag], None
        elif tag == "is_obsolete":
            yield node, OWL + "deprecated", clause.raw_value(), XSD + "boolean"
        elif tag in _TEXTS:
            yield node, _TEXTS[tag], getattr(clause, _TEXTS[tag]), ""
        elif kind == "Typedef":
            yield node, tag, clause.raw_value(), ""
        elif tag in ("relationship", "intersection_of") and clause.typedef:
            denied = re.search(r'(?<!min)[cC]ardinality="?0\b', str(clause.qualifiers))
            yield (
                node,
                OWL + "complementOf" if denied else str(clause.typedef),
                str(clause.term),
                None,
            )
        elif tag in _LINKS:
            yield node, _LINKS[tag], str(clause.term), None
        elif tag == "synonym":
            yield node, f"{clause.synonym.scope.lower()}_synonym", clause.synonym.desc, ""
        elif tag == "property_value":
            pair = clause.property_value
            datatype = str(getattr(pair, "datatype", "xsd:anyURI")).replace("xsd:", XSD)
            yield node, str(pair.relation), str(pair.value), datatype.removeprefix(XSD + "string")
        else:
            yield node, tag, str(clause.xref.id) if tag == "xref" else clause.raw_value(), ""
