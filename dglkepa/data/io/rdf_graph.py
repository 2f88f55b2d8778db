"""From RDF statements to the graph that they describe."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.grid import as_mask
from dglkepa.data.io.owl import Ontology
from dglkepa.data.io.rdf_literals import with_roles
from dglkepa.data.io.rdf_names import relation_names, short_names
from dglkepa.data.io.rdf_statements import OWL, among, is_link
from dglkepa.data.io.records import EDGES, Records
from dglkepa.data.limits import MAX_NAME_BYTES
from dglkepa.data.literals import NAME
from dglkepa.errors import InputError


def to_records(
    statements: pa.Table, path: Path, prefixes: Mapping[str, str], skipped: Sequence[int] = ()
) -> Records:
    """`prefixes` are those that the file declares, and `skipped` the numbers of broken lines."""
    ontology = Ontology(statements)
    kept, notes = ontology.facts(path.name)
    if skipped:
        first = ", ".join(map(str, skipped[:5])) + ", ..." * (len(skipped) > 5)
        notes.append(f"Broken lines skipped in {path.name}: {len(skipped):,} (line {first}).")
    links = is_link(kept)
    edges = kept.filter(links).select(EDGES.names)
    for cells in edges.columns:
        if (pc.max(pc.binary_length(cells)).as_py() or 0) > MAX_NAME_BYTES:
            raise InputError(f"{path} has an IRI over the limit of {MAX_NAME_BYTES // 1024} kB.")
    entities = pa.chunked_array(edges["head"].chunks + edges["tail"].chunks, pa.string()).unique()
    relations = edges["relation"].unique().to_pylist()
    literals = with_roles(kept.filter(~links))
    of_properties = statements.filter(among(statements["head"], ontology.properties))
    labels = pa.concat_tables([literals, with_roles(of_properties.filter(~is_link(of_properties)))])
    labels = labels.filter(pc.equal(labels["role"], NAME))
    unlabelled = entities.filter(~as_mask(pc.is_in(entities, labels["entity"].combine_chunks())))
    return Records(
        edges,
        literals=literals,
        short_names=short_names(unlabelled.to_pylist(), prefixes),
        relation_names=relation_names(relations, labels, prefixes),
        undirected=frozenset(ontology.declared(OWL + "SymmetricProperty")),
        notes=tuple(notes),
    )
