"""Short forms of IRIs, to show in their place."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from urllib.parse import unquote

import pyarrow as pa

from dglkepa.data.io.rdf_statements import OWL, RDF, RDFS, among, as_rows

_WELL_KNOWN = {
    RDF: "rdf",
    RDFS: "rdfs",
    OWL: "owl",
    "http://www.w3.org/2004/02/skos/core#": "skos",
    "http://www.w3.org/ns/prov#": "prov",
    "http://xmlns.com/foaf/0.1/": "foaf",
    "http://schema.org/": "schema",
    "https://schema.org/": "schema",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://purl.org/dc/terms/": "dcterms",
    "http://purl.obolibrary.org/obo/": "obo",
    "http://dbpedia.org/resource/": "dbr",
    "http://dbpedia.org/ontology/": "dbo",
    "http://dbpedia.org/property/": "dbp",
    "http://www.wikidata.org/entity/": "wd",
    "http://www.wikidata.org/prop/direct/": "wdt",
}


def last_part(iri: str) -> str:
    """What follows the last "/" or "#", or a URN's last ":"."""
    stem = iri.rstrip("/#")
    cut = max(stem.rfind("/"), stem.rfind("#"), stem.rfind(":") if iri[:4] == "urn:" else -1)
    return unquote(stem[cut + 1 :]) or iri


def short_names(iris: Sequence[str], prefixes: Mapping[str, str]) -> dict[str, str]:
    """By a declared or well-known prefix, or else by the last part."""
    return distinct(iris, _prefixed(prefixes), _last_two_parts)


def relation_names(
    relations: Sequence[str], labels: pa.Table, prefixes: Mapping[str, str]
) -> dict[str, str]:
    """By the first of a relation's `labels`, or else by its short form."""
    # Wikidata labels a property under another IRI than the one that its facts use.
    described = {iri: iri.replace("/prop/direct/", "/entity/") for iri in relations}
    found = labels.filter(among(labels["entity"], [*relations, *described.values()]))
    first = dict(reversed(list(as_rows(found.select(["entity", "value"])))))
    prefixed = _prefixed(prefixes)

    def labelled(iri: str) -> str:
        return first.get(iri) or first.get(described[iri]) or prefixed(iri)

    return distinct(relations, labelled, prefixed, _last_two_parts)


def distinct(iris: Iterable[str], *forms: Callable[[str], str]) -> dict[str, str]:
    """Each IRI's first form that no other shares. One with none but itself is left out."""
    chosen: dict[str, str] = {}
    waiting = list(iris)
    taken = set(waiting)
    for form in forms:
        names = list(map(form, waiting))
        uses = Counter(names)
        for iri, name in zip(waiting, names, strict=True):
            if uses[name] == 1 and name not in taken:
                chosen[iri] = name
        taken.update(chosen.values())
        waiting = [iri for iri in waiting if iri not in chosen]
    return chosen


def _prefixed(prefixes: Mapping[str, str]) -> Callable[[str], str]:
    known = _WELL_KNOWN | {namespace: prefix for prefix, namespace in prefixes.items() if namespace}
    longest_first = sorted(known, key=len, reverse=True)
    split = re.compile(f"({'|'.join(map(re.escape, longest_first))})([^/#]+)").fullmatch

    def form(iri: str) -> str:
        if match := split(iri):
            return f"{known[match[1]]}:{unquote(match[2])}".removeprefix(":")
        return last_part(iri)

    return form


def _last_two_parts(iri: str) -> str:
    match = re.search(r"[^/#]+[/#][^/#]+[/#]?$", iri[-200:])
    return unquote(match[0]) if match else iri
