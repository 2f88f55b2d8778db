"""Matches as other tools take them: OAEI's alignment format, SSSOM and `owl:sameAs`."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple, TextIO
from xml.sax.saxutils import quoteattr

from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_formats import OAEI, as_iri
from dglkepa.data.alignment_links import ScoredLinks, is_among
from dglkepa.data.io.quoting import as_text
from dglkepa.data.io.rdf_statements import OWL, RDF

_FLOAT = "http://www.w3.org/2001/XMLSchema#float"
# Up to a "#", or else through a host and its first folder, or else through a URN's first name.
_NAMESPACE = re.compile(r"^([^#]*#|[^/]*//[^/]*/?(?:[^/]*/)?|[^:]*:(?:[^:]*:)?)")
_NO_LICENCE = "https://w3id.org/sssom/license/unspecified"


class Mapping(NamedTuple):
    """A match between two IRIs."""

    first: str
    second: str
    first_name: str
    second_name: str
    confidence: float
    is_reviewed: bool


def mappings_of(pair: GraphPair, links: ScoredLinks) -> list[Mapping]:
    iris, labels = [], []
    for facts, base, ids in zip(
        (pair.left, pair.right), pair.bases, (links.left, links.right), strict=True
    ):
        names = [facts.entities[each] for each in ids.tolist()]
        labels.append([facts.display_names.get(name, "") for name in names])
        iris.append([as_iri(name, base) for name in names])
    is_reviewed = is_among(links.links(), pair.confirmed)
    return list(map(Mapping, *iris, *labels, links.score.tolist(), is_reviewed.tolist()))


def write_oaei(file: TextIO, mappings: Sequence[Mapping]) -> None:
    file.write(
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<rdf:RDF xmlns="{OAEI}#" xmlns:rdf="{RDF}">\n'
        "<Alignment>\n<xml>yes</xml>\n<level>0</level>\n<type>**</type>\n"
    )
    file.writelines(
        f"<map><Cell>\n  <entity1 rdf:resource={quoteattr(each.first)}/>\n"
        f"  <entity2 rdf:resource={quoteattr(each.second)}/>\n  <relation>=</relation>\n"
        f'  <measure rdf:datatype="{_FLOAT}">{each.confidence}</measure>\n</Cell></map>\n'
        for each in mappings
    )
    file.write("</Alignment>\n</rdf:RDF>\n")


def write_same_as(file: TextIO, mappings: Sequence[Mapping]) -> None:
    file.writelines(f"<{each.first}> <{OWL}sameAs> <{each.second}> .\n" for each in mappings)


def write_sssom(file: TextIO, mappings: Sequence[Mapping]) -> None:
    prefixes: dict[str, str] = {}
    firsts = _curies((each.first for each in mappings), "first", prefixes)
    seconds = _curies((each.second for each in mappings), "second", prefixes)
    prefixes["http://www.w3.org/2004/02/skos/core#"] = "skos"
    prefixes["https://w3id.org/semapv/vocab/"] = "semapv"
    digest = sha256("\n".join([*prefixes, *firsts, *seconds]).encode()).hexdigest()
    file.write("#curie_map:\n")
    file.writelines(
        f"#  {name}: {json.dumps(iri, ensure_ascii=False)}\n" for iri, name in prefixes.items()
    )
    file.write(f"#mapping_set_id: urn:sha256:{digest}\n#license: {_NO_LICENCE}\n")
    file.write("#mapping_tool: dglkepa\n")
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    header = "subject_id subject_label predicate_id object_id object_label mapping_justification"
    writer.writerow([*header.split(), "confidence"])
    for first, second, each in zip(firsts, seconds, mappings, strict=True):
        ours, theirs = (as_text(" ".join(name.split())) for name in each[2:4])
        how = "semapv:MappingReview" if each.is_reviewed else "semapv:CompositeMatching"
        writer.writerow([first, ours, "skos:exactMatch", second, theirs, how, each.confidence])


def _curies(iris: Iterable[str], stem: str, prefixes: dict[str, str]) -> list[str]:
    """Each IRI as a prefix and the rest. `prefixes` gets a name for each new namespace."""
    curies, before = [], len(prefixes)
    for iri in iris:
        namespace, rest = _NAMESPACE.split(iri, maxsplit=1)[1:]
        prefix = prefixes.setdefault(namespace, f"{stem}{len(prefixes) - before or ''}")
        curies.append(f"{prefix}:{rest}")
    return curies


WRITERS: dict[str, tuple[str, Callable[[TextIO, Sequence[Mapping]], None]]] = {
    "oaei": ("matches.rdf", write_oaei),
    "sssom": ("matches.sssom.tsv", write_sssom),
    "same_as": ("matches.nt", write_same_as),
}
"""Each format's file in a run, and its writer."""
