import gzip
import json
import random
import sys

import pyarrow as pa
import pyoxigraph
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dglkepa.data.io.compression import plain_name
from dglkepa.data.io.obo import read_obo
from dglkepa.data.io.rdf import RDF_FORMATS, read_rdf
from dglkepa.data.io.rdf_statements import OWL, RDF, RDFS, TYPE, XSD, as_rows
from dglkepa.data.io.rdf_types import types_from_classes
from dglkepa.data.io.records import EDGES
from dglkepa.data.io.sparql import is_sparql_results, read_sparql
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

X = "http://x.org/"
PREFIXES = f"""@prefix : <{X}> . @prefix owl: <{OWL}> . @prefix rdfs: <{RDFS}> .
@prefix rdf: <{RDF}> . @prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
"""
N_TRIPLES = f"""# a comment
<{X}a#1> <{X}in> <{X}b,c> .
<{X}a#1> <{RDFS}label> "Ä, or \\"a\\""@en .
<{X}a#1> <{X}age> "007"^^<{XSD}integer> .
"""
XML = f'<rdf:RDF xmlns:rdf="{RDF}" xmlns="{X}">%s</rdf:RDF>'


@pytest.fixture
def load(write):
    def records(content, name="g.ttl", **settings):
        path, options = write(content, name), ReadOptions(**settings)
        if is_sparql_results(path, options):
            return read_sparql(path, options)
        suffix = plain_name(path).suffix.lower()
        return read_obo(path, options) if suffix == ".obo" else read_rdf(path, suffix, options)

    return records


def brief(table, *columns):
    """Sorted rows, each as one string, with IRIs cut to their last part."""
    rows = as_rows(table.select(columns or table.column_names))
    return sorted(" ".join(str(cell).split("/")[-1].split("#")[-1] for cell in row) for row in rows)


@pytest.mark.parametrize("suffix", [".nt", ".nq", ".ttl", ".trig", ".n3", ".jsonld", ".rdf"])
@pytest.mark.parametrize("saved", ["clean", "windows", "gzip"])
def test_every_syntax_gives_the_same_records(load, suffix, saved):
    quads = pyoxigraph.parse(N_TRIPLES, pyoxigraph.RdfFormat.N_TRIPLES)
    text = pyoxigraph.serialize(quads, format=getattr(pyoxigraph.RdfFormat, RDF_FORMATS[suffix]))
    if saved == "windows":
        text, suffix = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), suffix.upper()
    elif saved == "gzip":
        text, suffix = gzip.compress(text), f"{suffix}.gz"
    records = load(text, f"g{suffix}")
    assert list(as_rows(records.edges)) == [(f"{X}a#1", f"{X}in", f"{X}b,c")]
    assert list(as_rows(records.literals)) == [
        (f"{X}a#1", f"{RDFS}label", 'Ä, or "a"', "name", "@en"),
        (f"{X}a#1", f"{X}age", "007", "attribute", f"{XSD}integer"),
    ]
    assert (records.short_names, records.notes) == ({f"{X}b,c": "b,c"}, ())


PIECES = ['"', "\\", " .\n", " <a:g>", " _:g", "^^", "@en", "<<(", "\\u0041"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=6).map("".join)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(TEXTS, min_size=1, unique=True), st.sampled_from(["", "@de", "^^<a:t>"]))
@pytest.mark.parametrize(("name", "graph"), [("g.nt", ""), ("g.nq", ""), ("g.nq", "<a:g>")])
def test_a_dump_keeps_any_text(load, name, graph, texts, tag):
    spelled = ["".join(f"\\U{ord(letter):08X}" for letter in text) for text in texts]
    tails = ["<a:b>", "<<( <a:a> <a:p> <a:c> )>>", *(f'"{text}"{tag}' for text in spelled)]
    records = load("".join(f"<a:é>\t<a:p>  {tail} {graph}. # so\n" for tail in tails), name)
    assert list(as_rows(records.edges)) == [("a:é", "a:p", "a:b")]
    expected = [("a:é", "a:p", text, "attribute", tag.strip("^<>")) for text in texts]
    assert list(as_rows(records.literals)) == expected


def test_rdf_is_read_as_any_file_is(write, read):
    assert read(write(N_TRIPLES, "g.nt")) == [(f"{X}a#1", f"{X}in", f"{X}b,c")]


@pytest.mark.parametrize(
    "content",
    [
        PREFIXES + ":é :in :b .",
        f"<{X}é> <{X}in> <{X}b> .",
        json.dumps({"@id": f"{X}é", f"{X}in": {"@id": f"{X}b"}}),
        (
            f"<?xml version='1.0' encoding='windows-1252'?><!DOCTYPE rdf:RDF [<!ENTITY x '{X}'>"
            '<!ENTITY b "&x;b">]>'
            + XML
            % '<rdf:Description rdf:about="&x;é"><in rdf:resource="&b;"/></rdf:Description>'
        ).encode("cp1252"),
    ],
)
def test_an_owl_file_holds_any_syntax(load, content):
    assert brief(load(content, "g.owl").edges) == ["é in b"]


NESTED = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(5))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (f'<Ontology xmlns="{OWL}">\n<Prefix name="" IRI="a:"/></Ontology>', "g.owl", "OWL/XML"),
        ("# saved\nPrefix(:=<a:>)\nOntology()", "g.owl", "functional syntax"),
        ("Prefix: : <a:>\nClass: a", "g.owl", "Manchester"),
        ('<graphml xmlns="a:"/>', "g.xml", "not RDF/XML"),
        ((XML % '<A rdf:about="a:a"/>').removesuffix("</rdf:RDF>"), "g.rdf", "cut short.*line 1"),
        (f'<!DOCTYPE a [<!ENTITY e0 "x">{NESTED}]>' + XML % "", "g.rdf", "entity over the limit"),
        ('{"@context": "file:///context.json", "@id": "a:a"}', "g.jsonld", "remote @context"),
        (PREFIXES + ":a :in .", "g.ttl", "not valid Turtle.*line 4"),
        (f"<{X}{'a' * 70_000}> <{X}in> <{X}b> .", "g.nt", "limit of 64 kB"),
        (f'<{X}a> <{X}name> "é" .'.encode("cp1252"), "g.nt", "line 1.*--encoding"),
        ("just words", "g.obo", r"no \[Term\]"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_refusal_names_its_cause(load, content, name, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


@pytest.mark.parametrize(("module", "name"), [("pyoxigraph", "g.ttl"), ("fastobo", "g.obo")])
def test_rdf_names_its_extra(load, monkeypatch, module, name):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match="`rdf` extra"):
        load("[Term]\nid: a\n", name)


@pytest.mark.parametrize("seed", range(4))
def test_broken_lines_cost_only_themselves(load, monkeypatch, seed):
    monkeypatch.setattr("dglkepa.data.io.rdf_lines._BLOCK_BYTES", 10_000)
    rng = random.Random(seed)
    facts = [(f"{X}{n}", f"{X}next", f"{X}{n + 1}") for n in range(3000)]
    lines = ["<{}> <{}> <{}> .".format(*fact) for fact in facts]
    broken = sorted(rng.sample(range(len(lines)), 6))
    ends = ['"open', 'quote" .', "<a:open", "<a:no-stop>", "<a:b> . more", "<a:b c> ."]
    for at, end in zip(broken, rng.sample(ends, 6), strict=True):
        lines[at] = f"<a:a> <a:p> {end}"
    with pytest.raises(InputError, match=rf"at line {broken[0] + 1}:.*--skip-bad-lines"):
        load("\n".join(lines), "g.nt")
    records = load("\n".join(lines), "g.nt", skip_bad_lines=True)
    assert list(as_rows(records.edges)) == [f for at, f in enumerate(facts) if at not in broken]
    assert records.notes[0].startswith(f"Broken lines skipped in g.nt: 6 (line {broken[0] + 1},")


def test_a_formula_is_not_asserted(load):
    records = load(PREFIXES + ":a :p :b . { :c :p :d } => { :d :p :c } .", "g.n3")
    assert brief(records.edges) == ["a p b"]


def test_anonymous_nodes_are_numbered(load):
    records = load(PREFIXES + '_:x :code "_:x" ; :in :b . :a :has [ :in _:x ] .')
    assert brief(records.edges) == ["_:g0 in b", "_:g1 in _:g0", "a has _:g1"]
    assert brief(records.literals, "entity", "value") == ["_:g0 _:x"]


def test_each_file_has_its_own_blank_nodes(write, named):
    two = '_:m <a:p> _:n .\n_:n <a:q> "_:n" .'
    facts = read_facts([write("_:n <a:p> <a:b> .", "a.nt"), write(two, "b.nt")])
    assert sorted(named(facts)) == [("_:m", "a:p", "_:n~2"), ("_:n", "a:p", "a:b")]
    assert brief(facts.literals, "entity", "value") == ["_:n~2 _:n"]


def test_one_file_declares_for_the_others(write):
    schema = ":p a owl:SymmetricProperty ; rdfs:label 'near' . :unused a owl:SymmetricProperty ."
    texts = {"a.ttl": schema + ":a :p :b .", "b.ttl": ":b :p :a, :c ."}
    facts = read_facts([write(PREFIXES + text, name) for name, text in texts.items()])
    assert (facts.undirected, facts.relation_display_names) == ((0,), {f"{X}p": "near"})


def some(relation, filler):
    return f"[ a owl:Restriction ; owl:onProperty :{relation} ; owl:someValuesFrom {filler} ]"


def both(*members):
    return f"[ a owl:Class ; owl:intersectionOf ( {' '.join(members)} ) ]"


@pytest.mark.parametrize(
    ("turtle", "facts"),
    [
        (f":a rdfs:subClassOf :c, owl:Thing, {some('in', ':b')} .", ["a in b", "a subClassOf c"]),
        (
            f":a owl:equivalentClass {both(':c', some('in', ':b'))} ; rdfs:subClassOf :c .",
            ["a in b", "a subClassOf c"],
        ),
        (f":a owl:intersectionOf ( :c {some('in', ':b')} ) .", ["a in b", "a subClassOf c"]),
        (f":a rdfs:subClassOf {some('in', both(':b', some('of', ':c')))} .", ["a in b"]),
        (f":i a owl:NamedIndividual, :a, {some('in', ':b')} .", ["i in b", "i type a"]),
        (":a rdfs:subClassOf [ owl:onProperty :by ; owl:hasValue :i ] .", ["a by i"]),
        (":a rdfs:subClassOf :r . :r owl:onProperty :in ; owl:someValuesFrom :b .", ["a in b"]),
        (
            ":a rdfs:subClassOf [ owl:onProperty :has ; owl:onClass :b ; "
            "owl:qualifiedCardinality 2 ], [ owl:onProperty :has ; owl:onClass :c ; "
            "owl:qualifiedCardinality 0 ] .",
            ["a has b"],
        ),
        (":a rdfs:subClassOf [ owl:onProperty :in ; owl:allValuesFrom :b ] .", []),
        (f":a rdfs:subClassOf [ owl:complementOf {some('in', ':b')} ] .", []),
        (f":a owl:equivalentClass [ owl:unionOf ( :c {some('in', ':b')} ) ] .", []),
        (
            ":a rdfs:subClassOf _:x . _:x owl:intersectionOf _:l. _:l rdf:first _:x; rdf:rest _:l.",
            [],
        ),
        (":a owl:disjointWith :b . [ a owl:AllDisjointClasses ; owl:members ( :a :b ) ] .", []),
        (":in a owl:ObjectProperty ; rdfs:domain :a ; rdfs:subPropertyOf :of ; :by :i .", []),
        (":o a owl:Ontology ; owl:imports :p ; foaf:maker :i .", []),
        (":a :in :b . [ a owl:Axiom ; owl:annotatedSource :a ; :by :i ] .", ["a in b"]),
        ("@prefix sh: <http://www.w3.org/ns/shacl#> . :a sh:property [ sh:class :b ] .", []),
        (":a :in :b {| :by :i |} .", ["a in b"]),
        (":a a owl:Class ; owl:deprecated true ; rdfs:subClassOf :b .", []),
        (":a a owl:Class ; rdfs:seeAlso :page ; oio:inSubset :slim .", []),
        (":a owl:sameAs :b ; :by ( :i :j ) .", ["a by i", "a by j", "a sameAs b"]),
        (":knows a owl:AnnotationProperty . :i :knows :j .", ["i knows j"]),
    ],
)
def test_which_owl_statements_are_facts(load, turtle, facts):
    assert brief(load(PREFIXES + turtle).edges) == facts


def test_what_is_left_out_is_counted(load):
    records = load(PREFIXES + f":a a owl:Class ; rdfs:subClassOf :c, {some('in', ':b')} .")
    assert len(records.notes) == 1 and records.notes[0].endswith("left out of g.ttl: 5.")


OBO = """format-version: 1.2
date: yesterday

[Term]
id: hand
name: hand
def: "The arm's \\"end\\"." [PMID:1, page 2]
synonym: "manus" EXACT []
is_a: part ! body part
intersection_of: part
intersection_of: part_of arm
relationship: beside wrist {source="x"}
relationship: part_of leg {cardinality="0"}

[Term]
id: arm
exact_synonym: "upper limb" []

[Term]
id: paw
name: obsolete paw
is_a: part
is_obsolete: true

[Typedef]
id: part_of
name: part of
is_a: beside

[Typedef]
id: beside
is_symmetric: true

[Instance]
id: mine
instance_of: hand"""
AS_OWL = f"""
:hand a owl:Class ; rdfs:label "hand" ; oio:hasDefinition :d ; oio:hasExactSynonym "manus" ;
  rdfs:subClassOf :part, {some("beside", ":wrist")} ;
  owl:equivalentClass {both(":part", some("part_of", ":arm"))} .
:d a oio:Definition ; rdfs:label "The arm's \\"end\\"." .
:arm a owl:Class ; oio:hasRelatedSynonym [ rdfs:label "upper limb" ] .
:paw a owl:Class ; rdfs:label "obsolete paw" ; rdfs:subClassOf :part ; owl:deprecated true .
:part_of a owl:ObjectProperty ; rdfs:label "part of" ; rdfs:subPropertyOf :beside .
:beside a owl:SymmetricProperty .
:mine a :hand .
"""


@pytest.mark.parametrize(
    ("content", "name", "start", "is_a", "instance_of"),
    [
        (OBO, "g.obo", "", "is_a", "instance_of"),
        (PREFIXES + AS_OWL, "g.owl", X, "subClassOf", "type"),
    ],
    ids=["obo", "owl"],
)
def test_obo_and_owl_give_one_graph(load, content, name, start, is_a, instance_of):
    records = load(content, name)
    facts = ["hand beside wrist", f"hand {is_a} part", "hand part_of arm"]
    assert brief(records.edges) == sorted([*facts, f"mine {instance_of} hand"])
    assert brief(records.literals, "entity", "role", "value") == [
        "arm synonym upper limb",
        'hand description The arm\'s "end".',
        "hand name hand",
        "hand synonym manus",
    ]
    assert records.undirected == {f"{start}beside"}
    assert records.relation_names[f"{start}part_of"] == "part of"
    assert f"Obsolete terms, left out of {name}: 1." in records.notes


def test_a_broken_obo_line(load):
    text = OBO.replace("id: arm\n", "id: arm\nis a: part\n")
    with pytest.raises(InputError, match=r"line 17.*--skip-bad-lines"):
        load(text, "g.obo")
    records, clean = load(text, "g.obo", skip_bad_lines=True), load(OBO, "g.obo")
    assert (records.edges, records.literals) == (clean.edges, clean.literals)
    assert records.notes[-1] == "Broken lines skipped in g.obo: 1 (line 17)."


@pytest.mark.parametrize("seed", range(4))
def test_the_best_name_is_first_in_any_order(load, seed):
    said = ['skos:prefLabel "1"@en', 'rdfs:label "2"', 'rdfs:label "3"@en-GB', 'foaf:name "4"']
    said += ['skos:prefLabel "5"@de', 'rdfs:label ""', 'foaf:title "Dr"', 'rdfs:label "2"']
    random.Random(seed).shuffle(said)
    literals = load(PREFIXES + f":a :in :b ; {' ; '.join(said)} .").literals
    assert literals["value"].to_pylist()[:5] == list("12345")
    assert literals["role"].to_pylist() == ["name"] * 5 + ["attribute"] * 2


def test_short_names_stay_distinct(load):
    ends = [
        "http://y.org/t/id-7",
        "http://a.org/one/x",
        "http://a.org/two/x",
        "http://a.org/S%C3%A3o/",
    ]
    text = PREFIXES + f"@prefix t: <http://y.org/t/id-> . :a :p <{'>, <'.join(ends)}> ."
    text += ":a <http://schema.org/knows> :b ; foaf:knows :b . :b rdfs:label 'B' ."
    records = load(text + ":p rdfs:label 'same' . :q rdfs:label 'same' . :a :q :b .")
    assert records.short_names == {
        f"{X}a": "a",
        **dict(zip(ends, ["t:7", "one/x", "two/x", "São"], strict=True)),
    }
    assert sorted(records.relation_names.values()) == ["foaf:knows", "p", "q", "schema:knows"]


ROWS = f'<{X}a>\t<{X}near>\t_:b\n\n<{X}a>\t<{X}height>\t12\n_:b\t<{X}name>\t"Birch\\t1"@en\n'


@pytest.mark.parametrize(
    "form", ["?s\t?p\t?o\n", "subject\tpredicate\tobject\n", "", "JSON", "XML"]
)
def test_sparql_results_read_as_the_same_rdf(load, form):
    text, formats = form + ROWS, pyoxigraph.QueryResultsFormat
    if form.isupper():
        rows = pyoxigraph.parse_query_results(
            "?s\t?p\t?o\n" + ROWS.replace("\n\n", "\n"), formats.TSV
        )
        text = rows.serialize(format=getattr(formats, form))
    triples = (
        ROWS.replace("12", f'"12"^^<{XSD}integer>').replace("\n\n", "\n").replace("\n", "\t.\n")
    )
    expected = load(triples.replace("\t", " "), "g.nt")
    assert (len(expected.edges), len(expected.literals)) == (1, 2)
    for read in (load(text, "results"), load(triples, "g.tsv")):
        assert (read.edges, read.literals) == (expected.edges, expected.literals)


def test_sparql_csv(load):
    rows = [f"{X}a,{X}near,_:b", f'_:b,{RDFS}label,"Birch, ""big""\nand old"', f"{X}a,{X}age,007"]
    records = load("\r\n".join(["s,p,o", *rows]), "g.csv")
    assert list(as_rows(records.edges)) == [(f"{X}a", f"{X}near", "_:b")]
    assert brief(records.literals, "role", "value") == [
        "attribute 007",
        'name Birch, "big"\nand old',
    ]


def test_sparql_columns(load):
    text = f'?drug\t?drugLabel\t?ill\n<{X}a>\t"aspirin"@en\t<{X}b>\n<{X}c>\t\t\n'
    records = load(text, "treats.tsv")
    assert brief(records.edges) == ["a treats b"]
    assert brief(records.literals, "entity", "role", "value") == ["a name aspirin"]
    assert records.notes == ("Rows with an empty cell skipped in treats.tsv: 1.",)
    text = f'?n\t?x\t?y\t?how\n"7"\t<{X}a>\t<{X}b>\t<{X}p>\n'
    assert brief(load(text, "g.tsv", columns="?y,how,2").edges) == ["b p a"]
    for columns in (None, "n,how,x"):
        with pytest.raises(InputError, match="--columns"):
            load(text, "g.tsv", columns=columns)


@pytest.mark.parametrize("header", ["", "?s\t?p\t?o\t?label\n"])
def test_a_false_row_of_terms_is_no_fact(load, header):
    text = f"{header}<{X}a>\t<{X}p>\t<{X}b>\t1\n<{X}a>\t<{X}p>\t<{X}c>\t-1\n"
    assert brief(load(text, "g.tsv").edges) == ["a p b True", "a p c False"]


def test_a_broken_row_of_results(load):
    text = "?s\t?p\t?o\n" + ROWS.replace("\t12", "\toops") + ROWS
    with pytest.raises(InputError, match=r"line 4 .*--skip-bad-lines"):
        load(text, "g.tsv")
    records = load(text, "g.tsv", skip_bad_lines=True)
    assert len(records.edges) == 2
    assert records.notes == ("Broken lines skipped in g.tsv: 1 (line 4).",)


@pytest.mark.parametrize(
    "text",
    [
        "<Berlin>\t<isLocatedIn>\t<Germany>\n",
        "<Star_Wars:_IV>\t<rdf:type>\t<wikicat:Film>\n",
        "<script>\tin\t</script>\n",
        f"{X}a\t{X}p\t{X}b\n",
        f"<{X}a>\tlikes\tBerlin\n",
        "?s\t?p\t?o\na\tp\tb\n",
        "1\t2\t3\n",
        f"s,p,o\n{X}a,{X}p,{X}b\n{X}a,{X}p,?\n",
        f"s,p,o\n{X}a,{X}p,{X}b\n{X}a,likes,Berlin\n",
    ],
)
def test_a_plain_table_is_not_sparql(write, text):
    assert not is_sparql_results(write(text, "g.tsv"), ReadOptions())


def types(*facts):
    edges = pa.table(list(zip(*(fact.split() for fact in facts), strict=True)), schema=EDGES)
    return sorted(map(" ".join, as_rows(types_from_classes(edges))))


@pytest.mark.parametrize(
    ("is_a", "other"), [(TYPE, "knows"), ("rdf:type", "knows"), ("a", "x:knows"), ("P31", "P5")]
)
def test_clear_classes_are_types(is_a, other):
    facts = [f"{who} {is_a} x:{kind}" for who, kind in ("aP", "bP", "cQ", "dQ", "aQ")]
    found = types(*facts, f"a {is_a} {OWL}NamedIndividual", f"a {other} c")
    assert found == ["a P", "a Q", "b P", "c Q", "d Q", "x:P Class", "x:Q Class"]


def test_type_names_stay_distinct():
    classes = ["x:P", "y:P", "x:Class"]
    found = types(*(f"e{n} rdf:type {classes[n % 3]}" for n in range(6)))
    assert {row.split()[1] for row in found} == {*classes, "Class"}


def test_unclear_classes_are_no_types():
    typed = [f"e{n} rdf:type C" for n in range(4)]
    assert types(*typed)
    assert not types(*typed, *(f"C{n} rdfs:subClassOf C" for n in range(4)))
    assert not types(*(f"e{n} rdf:type C{n}" for n in range(4)))
    assert not types(*(f"e{n} rdf:type C{n % 101}" for n in range(1000)))
    assert not types(*(f"e{n} rdf:type owl:Class" for n in range(4)))
    assert not types(*(f"e{n} a C" for n in range(4)), "e0 b e1")
