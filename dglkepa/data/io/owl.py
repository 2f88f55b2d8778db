"""An ontology's facts, apart from the statements that OWL needs to write them down in RDF."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import Mask
from dglkepa.data.io.owl_expressions import Expressions
from dglkepa.data.io.rdf_statements import (
    LABEL,
    OBO_IN_OWL,
    OWL,
    RDF,
    RDFS,
    TYPE,
    XSD,
    among,
    as_rows,
    as_table,
    is_link,
    within,
)

_SWRL = "http://www.w3.org/2003/11/swrl#"
_SHACL = "http://www.w3.org/ns/shacl#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_N3_LOGIC = "http://www.w3.org/2000/10/swap/log#"

# The terms of these vocabularies, such as owl:Class and owl:Thing, are never entities.
_VOCABULARIES = (RDF, RDFS, OWL, XSD, OBO_IN_OWL, _SWRL, _SHACL, _SKOS_XL)
# Links by these relations are never facts, except for the two that state an equality.
_SCHEMA = (OWL, RDFS + "domain", RDFS + "range", RDFS + "subPropertyOf", _N3_LOGIC)
_EQUALITIES = (OWL + "sameAs", OWL + "equivalentClass")
_AXIOMS = (
    *(OWL + kind for kind in ("Ontology", "Axiom", "Annotation", "NegativePropertyAssertion")),
    *(OWL + kind for kind in ("AllDifferent", "AllDisjointClasses", "AllDisjointProperties")),
    _SWRL,
)
_TO_TEXT_NODES = (
    *(f"{OBO_IN_OWL}has{scope}Synonym" for scope in ("", "Exact", "Related", "Broad", "Narrow")),
    *(OBO_IN_OWL + "hasDefinition", _SKOS_XL),
)


class Ontology:
    """What some statements declare. Instance data declares little, and passes through."""

    def __init__(self, statements: pa.Table) -> None:
        self._statements = statements
        self._relations: list[str] = statements["relation"].unique().to_pylist()
        typing = self._having(TYPE)
        kinds = typing["tail"]
        telling = within(kinds, *_VOCABULARIES) & ~among(kinds, [OWL + "NamedIndividual"])
        self._declared: dict[str, set[str]] = defaultdict(set)
        for node, _, kind, _ in as_rows(typing.filter(telling)):
            self._declared[kind].add(node)
        self.classes = self.declared(OWL + "Class", RDFS + "Class")
        self.properties = self.declared(*(k for k in self._declared if k.endswith("Property")))

    def declared(self, *kinds: str) -> set[str]:
        """The nodes whose type is one of `kinds`, or is in a namespace among them."""
        found = (k for k in self._declared if k in kinds or k.partition("#")[0] + "#" in kinds)
        return {node for kind in found for node in self._declared[kind]}

    def facts(self, origin: str) -> tuple[pa.Table, list[str]]:
        """The graph's links and literals, and notes on what was left out."""
        expressions, texts = Expressions(self._statements), self._texts()
        marks = self._having(OWL + "deprecated", OWL + "annotatedSource", RDF + "reifies")
        obsolete, hidden = set(), self.declared(*_AXIOMS)
        for node, relation, value, _ in as_rows(marks):
            if relation != OWL + "deprecated":
                hidden.add(node)
            elif value in ("true", "1") and node in self.classes:
                obsolete.add(node)
        hidden |= expressions.nodes | texts.keys() | obsolete

        table, added = self._statements, expressions.statements()
        for head, relation, node, _ in as_rows(table.filter(among(table["tail"], texts))):
            added += [(head, relation, value, tag) for value, tag in texts[node]]
        stated = as_rows(table.filter(among(table["head"], {row[0] for row in added})))
        new = as_table(sorted(set(added).difference(stated), key=str))
        table = self._annotations_as_literals(pa.concat_tables([table, new]), hidden)

        heads, relations, tails, _ = table.columns
        plumbing = self._by(relations, *_SCHEMA) & ~among(relations, _EQUALITIES)
        plumbing |= among(tails, hidden) | within(tails, *_VOCABULARIES)
        links = is_link(table)
        plumbing = (plumbing & links) | among(heads, hidden) | within(heads, *_VOCABULARIES)
        plumbing |= self._by(relations, _SHACL)
        # What is said of a property describes no entity, unless a fact links to the property.
        linked = tails.filter(links & ~plumbing & among(tails, self.properties))
        plumbing |= among(heads, self.properties.difference(linked.to_pylist()))
        counts = {
            "Statements that only declare or encode the ontology": int(plumbing.sum()),
            "Obsolete terms": len(obsolete),
        }
        notes = [f"{what}, left out of {origin}: {n:,}." for what, n in counts.items() if n]
        return table.filter(~plumbing) if plumbing.any() else table, notes

    def _having(self, *relations: str) -> pa.Table:
        return self._statements.filter(self._by(self._statements["relation"], *relations))

    def _by(self, relations: pa.ChunkedArray, *namespaces: str) -> Mask:
        """As `within`, but at no cost for a large dump that has no such relation."""
        return among(relations, (iri for iri in self._relations if iri.startswith(namespaces)))

    def _texts(self) -> dict[str, list[tuple[str, str]]]:
        """Older OBO exports and SKOS-XL put each synonym on a node. These are the nodes' texts."""
        links = self._having(*_TO_TEXT_NODES)
        nodes = set(links["tail"].filter(is_link(links)).to_pylist()) | self.declared(OBO_IN_OWL)
        texts: dict[str, list[tuple[str, str]]] = {node: [] for node in nodes - self.classes}
        if texts:
            labels = self._having(LABEL, _SKOS_XL + "literalForm")
            for node, _, value, tag in as_rows(labels.filter(among(labels["head"], texts))):
                texts[node].append((value, tag))
        return texts

    def _annotations_as_literals(self, table: pa.Table, hidden: set[str]) -> pa.Table:
        """A term's link to a web page, a subset or an editor's status describes the term."""
        heads, relations, tails, tags = table.columns
        annotations = self.declared(OWL + "AnnotationProperty") | {RDFS + "seeAlso"}
        describing = among(heads, self.classes) & ~among(tails, self.classes)
        describing &= among(relations, annotations | {RDFS + "isDefinedBy"})
        describing |= among(heads, self.properties) & ~self._by(relations, *_SCHEMA, TYPE)
        describing |= self._by(relations, OBO_IN_OWL)
        describing &= is_link(table) & ~among(tails, hidden)
        if not describing.any():
            return table
        return table.set_column(3, "tag", pc.if_else(describing, XSD + "anyURI", tags))
