"""Other tools' formats, and reviews that come back."""

import csv

import pandas
import pyoxigraph
import pytest

import dglkepa
from dglkepa.data.alignment import PairOptions, read_pair
from dglkepa.errors import InputError

FIRST = [
    ("http://a.org/x#Paris", "in", "http://a.org/place/Île de France"),
    ("=Lyon & <Rhône>", "in", "GO:Burgundy"),
]
SECOND = [("paris", "in", "ile de france"), ("lyon rhone", "in", "burgundy")]
LINKS = {
    (a, b)
    for ours, theirs in zip(FIRST, SECOND, strict=True)
    for a, b in zip(ours[::2], theirs[::2], strict=True)
}
IRIS = {
    ("http://a.org/x#Paris", "https://b.org/paris"),
    ("http://a.org/place/Île%20de%20France", "https://b.org/ile%20de%20france"),
    ("urn:graph1:%3DLyon%20%26%20%3CRh%C3%B4ne%3E", "https://b.org/lyon%20rhone"),
    ("urn:graph1:GO:Burgundy", "https://b.org/burgundy"),
}


def named(pair, links):
    return {(pair.left.entities[left], pair.right.entities[right]) for left, right in links}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    dglkepa.align(FIRST, SECOND, model="none", base_2="https://b.org/", out=folder)
    return folder


def test_an_rdf_parser_reads_same_as_and_the_oaei_file(run):
    same = list(pyoxigraph.parse(path=run / "matches.nt"))
    assert {(each.subject.value, each.object.value) for each in same} == IRIS
    assert {each.predicate.value for each in same} == {"http://www.w3.org/2002/07/owl#sameAs"}
    store = pyoxigraph.Store()
    store.load(path=run / "matches.rdf")
    cells = store.query(
        "PREFIX : <http://knowledgeweb.semanticweb.org/heterogeneity/alignment#> SELECT ?a ?b "
        "{ [] :map [ :entity1 ?a; :entity2 ?b; :relation '='; :measure ?m ] FILTER (?m > 0.5) }"
    )
    assert {(cell["a"].value, cell["b"].value) for cell in cells} == IRIS


def test_sssom_curies_expand_to_the_iris(run):
    lines = (run / "matches.sssom.tsv").read_text().splitlines()
    prefixes = dict(line[3:].replace('"', "").split(": ") for line in lines if line[:3] == "#  ")

    def iri(curie):
        prefix, rest = curie.split(":", 1)
        return prefixes[prefix] + rest

    rows = pandas.read_csv(run / "matches.sssom.tsv", sep="\t", comment="#")
    assert set(zip(map(iri, rows.subject_id), map(iri, rows.object_id), strict=True)) == IRIS
    assert set(map(iri, rows.predicate_id)) == {"http://www.w3.org/2004/02/skos/core#exactMatch"}


@pytest.mark.parametrize("name", ["matches.rdf", "matches.sssom.tsv", "matches.nt"])
def test_each_format_reads_back(run, name):
    pair, test = read_pair(
        FIRST, SECOND, test=run / name, options=PairOptions(base_2="https://b.org/")
    )
    assert named(pair, test) == LINKS


def test_an_oaei_reference_is_complete_and_need_not_be_one_to_one(tmp_path):
    cells = [
        ("http://a.org/x#Paris", "paris", "="),
        ("http://a.org/x#Paris", "lyon rhone", "="),
        ("GO:Burgundy", "burgundy", "&lt;"),
        ("http://a.org/property", "in", "="),
    ]
    body = "".join(
        f'<map><Cell><entity1 rdf:resource="{a}"/><entity2 rdf:resource="{b}"/>'
        f"<relation>{relation}</relation></Cell></map>"
        for a, b, relation in cells
    )
    path = tmp_path / "reference.xml"
    path.write_text(
        '<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment" xmlns:rdf='
        f'"http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Alignment>{body}</Alignment></rdf:RDF>'
    )
    found = dglkepa.align(FIRST, SECOND, test=path, model="none").to_dict()
    assert [found[key] for key in ("precision", "recall", "f1")] == [1 / 4, 1 / 2, 1 / 3]
    partial = dglkepa.align(FIRST, SECOND, test=[cell[:2] for cell in cells[:2]], model="none")
    assert partial.to_dict()["precision"] == 1 / 2

    pair, _ = read_pair(FIRST, SECOND, seeds=path)
    assert named(pair, pair.seeds) == {cell[:2] for cell in cells[:2]}
    path.write_text(path.read_text()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_pair(FIRST, SECOND, seeds=path)


def test_reviews_are_obeyed_and_carried_on(tmp_path):
    def again(**settings):
        return dglkepa.align(FIRST, SECOND, model="none", out=tmp_path, overwrite=True, **settings)

    def review(verdicts):
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            row |= verdicts.get(row["entity"], {})
        pandas.DataFrame(rows).to_csv(sheet, index=False)

    sheet = tmp_path / "matches.csv"
    again()
    with pytest.raises(InputError, match="nothing under review"):
        again(reviewed=sheet)
    review({"paris": {"review": "maybe"}})
    with pytest.raises(InputError, match="needs yes or no"):
        again(reviewed=sheet)
    correction = {"review": "Yes", "best_candidate": "burgundy"}
    review({"paris": {"review": "no"}, "'=Lyon & <Rhône>": correction})
    for _ in range(2):
        found = again(reviewed=sheet)
        assert found.to_dict()["reviewed"] == {"confirmed": 1, "refused": 1}
        assert found.links()[0] == ("=Lyon & <Rhône>", "burgundy")
        assert ("http://a.org/x#Paris", "paris") not in found.links()


def test_a_confirmed_match_spreads_and_a_refusal_settles_a_tie():
    star = [("1", "on", "0"), ("2", "on", "0")]
    reviews = [("0", "0", "yes"), ("1", "2", "no"), ("2", "1", "no")]
    found = dglkepa.align(star, star, reviewed=reviews, model="none")
    assert sorted(found.links()) == [(n, n) for n in "012"]
    assert dglkepa.align(star, star, reviewed=reviews[:1], model="none").links() == [("0", "0")]
