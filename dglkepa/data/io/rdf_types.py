"""Node types from `rdf:type` facts, where those sort the entities into a few clear classes."""

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import as_mask
from dglkepa.data.io.rdf_names import distinct, last_part
from dglkepa.data.io.rdf_statements import OWL, RDF, RDFS, TYPE, among, each_once, within
from dglkepa.data.io.records import TYPES

MAX_CLASSES = 100
CLASS = "Class"
"""The type of the classes themselves, which makes them the candidates for a missing type."""

_INSTANCE_OF = (TYPE, f"<{TYPE}>", "rdf:type", "http://www.wikidata.org/prop/direct/P31", "wdt:P31")
_SAY_NOTHING = (OWL, RDFS, RDF, f"<{OWL}", f"<{RDFS}", "owl:", "rdfs:", "rdf:")


def types_from_classes(edges: pa.Table) -> pa.Table:
    """A row for each class of each entity, or no rows if the classes are not clear.

    They are clear if more than half of all entities have one, and there are at most `MAX_CLASSES`,
    with two members each on average.
    """
    if "label" in edges.column_names:
        edges = edges.filter(edges["label"])
    typing = _typing_relations(edges["relation"].unique().to_pylist())
    if not typing:
        return TYPES.empty_table()
    facts = edges.filter(among(edges["relation"], typing))
    facts = facts.filter(~within(facts["tail"], *_SAY_NOTHING))
    classes = facts["tail"].unique()
    members = facts.filter(~as_mask(pc.is_in(facts["head"], classes)))
    members = each_once(members.select(["head", "tail"]))
    used, typed = members["tail"].unique(), len(members["head"].unique())
    if not 0 < len(used) <= min(MAX_CLASSES, typed / 2):
        return TYPES.empty_table()
    if 2 * typed <= len(pa.chunked_array(edges["head"].chunks + edges["tail"].chunks).unique()):
        return TYPES.empty_table()
    iris = used.to_pylist()
    short = distinct([*iris, CLASS], _word)
    names = pa.array([short.get(iri, iri) for iri in iris]).take(pc.index_in(members["tail"], used))
    parts = ([members["head"], names], [classes, pa.repeat(CLASS, len(classes))])
    return pa.concat_tables(pa.table(part, names=TYPES.names).cast(TYPES) for part in parts)


def _typing_relations(relations: list[str]) -> list[str]:
    """A bare `a` or `P31` counts only among relations that are spelled as RDF's or Wikidata's."""
    known = set(_INSTANCE_OF)
    if len(relations) > 1 and all(name == "a" or ":" in name for name in relations):
        known.add("a")
    if all(name[:1] == "P" and name[1:].isdecimal() for name in relations):
        known.add("P31")
    return [name for name in relations if name in known]


def _word(name: str) -> str:
    """`Person`, from `schema:Person` or from its IRI."""
    return last_part(name.strip("<>")).rpartition(":")[2] or name
