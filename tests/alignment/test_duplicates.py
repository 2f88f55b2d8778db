import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dglkepa
from dglkepa.alignment.duplicates.merging import survivors
from dglkepa.alignment.duplicates.spelling import Spelling
from dglkepa.data.io.rdf_statements import as_rows
from dglkepa.lexical.texts import names_of
from tests.graphs import VILLAGE, numbered

TWINS = {"Leo_Acorn": "Leo_Acron", "Fay_Hazel": "Fay_Hazell", "mouth": "mouht"}
SIDES = [
    (f"{side} {part}", relation, other)
    for side in ("left", "right")
    for part in ("hand", "foot", "knee", "elbow")
    for relation, other in (("is_a", part), ("part_of", "body"))
]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def named(source, **options):
    facts = dglkepa.load(source, split=(0, 0), **options).facts
    return facts, {
        (facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in facts.train
    }


def test_misspelt_twins_are_found_and_merged_and_siblings_are_not(cli, tmp_path):
    whole, random = sorted({*named(VILLAGE)[1], *SIDES}), np.random.default_rng(0)
    rows = [
        [TWINS.get(name, name) if random.random() < 0.4 else name for name in row] for row in whole
    ]
    (graph := tmp_path / "graph.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    files = "--out", tmp_path / "pairs.csv", "--merged", tmp_path / "merged.csv"
    found = cli("duplicates", graph, *files, "--threshold", 0.1, "--json").json["duplicates"]

    chances = {frozenset((each["first"], each["second"])): each["confidence"] for each in found}
    assert all(chances[frozenset(pair)] > 0.5 for pair in TWINS.items())
    assert sum(chance > 0.5 for chance in chances.values()) <= len(TWINS) + 2
    assert not any("left" in name for pair in chances for name in pair)
    assert list(chances.values()) == sorted(chances.values(), reverse=True)
    leo = next(each for each in rows_of(tmp_path / "pairs.csv") if each["first"] == "Leo_Acorn")
    assert '"Leo_Acorn" ~ "Leo_Acron"' in leo["evidence"]
    entities = named(tmp_path / "merged.csv")[0].entities
    assert all((name in entities) != (twin in entities) for name, twin in TWINS.items())


def test_people_from_two_sources_are_found_by_their_values(tmp_path):
    random = np.random.default_rng(0)
    values = random.integers([10**3, 10**5, 10**6, 10**7], size=(60, 4)).tolist()
    people = [[f"p{n}", *values[n % 60]] for n in range(80)]
    lines = [["id", "postcode", "licence", "phone", "account"], *people]
    (nodes := tmp_path / "nodes.csv").write_text(
        "".join(",".join(map(str, row)) + "\n" for row in lines)
    )
    found = dglkepa.duplicates(
        [(f"p{n}", "uses", f"shop{n // 60}") for n in range(80)], nodes=nodes
    )
    assert {frozenset((each.first, each.second)) for each in found} == {
        frozenset((f"p{n}", f"p{n + 60}")) for n in range(20)
    }
    assert found.duplicates[0].evidence[0].startswith("4 of 4 values shared")


def test_namesakes_that_are_not_listed_are_counted():
    ours = [(f"{name} {side}", "near", side) for name in ("Oak", "Elm") for side in ("Hill", "Bay")]
    found = dglkepa.duplicates([*ours, ("OAK HILL", "sings", "Aida")], threshold=1)
    assert not len(found) and "do not bear it out: 1." in found.notes[-1]


def test_initials_are_paired_with_each_name_that_they_may_stand_for():
    names = ["J. R. Smith", "John Roy Smith", "Jane Ruth Smith", "John Smith", "Jo Roy Smyth"]
    facts, _ = named([(name, "knows", "Ann") for name in names])
    pairs = Spelling(names_of(facts)).abbreviations()
    assert {(facts.entities[full], facts.entities[short]) for full, short in pairs} == {
        ("John Roy Smith", "J. R. Smith"),
        ("Jane Ruth Smith", "J. R. Smith"),
    }


@pytest.mark.parametrize("facts", [[("a", "r", "a")], [("1", "r", "2"), ("2", "r", "3")]])
def test_a_tiny_graph_has_none(facts):
    assert str(dglkepa.duplicates(facts)).startswith("No duplicates found.")


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet"])
def test_merging_keeps_every_fact_and_literal(tmp_path, ending):
    facts = [("a", "knows", "=c"), ("b", "knows", "=c"), ("a", "knows", "b"), ("b", "likes", "d")]
    facts += [("d", "knows", "d"), ("a", "likes", "=c"), ("d", "knows", "a")]
    (nodes := tmp_path / "people.csv").write_text("id,name,age\na,Ann,30\nb,Anne,31\nd,Dan,\n")
    found = dglkepa.duplicates(facts, nodes=nodes, reviewed=[("Anne", "a")])
    edges, nodes = found.save_merged(tmp_path / f"merged.{ending}")
    merged, triples = named(edges, nodes=nodes)
    assert triples == {
        *(("a", "knows", "=c"), ("a", "likes", "=c"), ("a", "likes", "d")),
        *(("d", "knows", "d"), ("d", "knows", "a")),
    }
    said = {row[2:4] for row in as_rows(merged.literals) if row[0] == "a"}
    assert said == {("Ann", "name"), ("Anne", "synonym"), ("30", "attribute"), ("31", "attribute")}


def test_rdf_is_merged_as_rdf(tmp_path):
    (graph := tmp_path / "graph.ttl").write_text(
        '@prefix : <http://e.org/> . :a :p :c, :d ; :label "A"@en . :b :q :c ; :age 3 .'
    )
    found = dglkepa.duplicates(graph, reviewed=[("http://e.org/a", "http://e.org/b")])
    (file,) = found.save_merged(tmp_path / "merged.nt")
    assert set(file.read_text().replace("http://e.org/", "").splitlines()) == {
        *("<a> <p> <c> .", "<a> <p> <d> .", "<a> <q> <c> .", '<a> <label> "A"@en .'),
        '<a> <age> "3"^^<http://www.w3.org/2001/XMLSchema#integer> .',
    }
    with pytest.raises(dglkepa.InputError, match="need an IRI"):
        dglkepa.duplicates([("a", "r", "c"), ("b", "r", "c")], reviewed=[("a", "b")]).save_merged(
            tmp_path / "x.nt"
        )
    assert not (tmp_path / "x.nt").exists()


@given(st.lists(st.permutations([f"e{n}" for n in range(6)]).map(lambda ids: ids[:2]), max_size=6))
def test_reviewed_pairs_merge_as_connected_components(pairs):
    import networkx

    kept = survivors(map(tuple, pairs), numbered(6, 1, [(5, 0, 5)]), chains=True)
    for group in networkx.connected_components(networkx.Graph(pairs)):
        assert {kept.get(name, name) for name in group} == {"e5" if "e5" in group else min(group)}


def test_an_ambiguous_entity_does_not_join_two_others():
    assert survivors([("e0", "e1"), ("e1", "e2")], numbered(3, 1, []), chains=False) == {"e1": "e0"}


def test_no_input_or_earlier_file_is_overwritten(cli, tmp_path):
    (graph := tmp_path / "graph.tsv").write_text("a\tr\tb\n")
    for options, message in [
        (("--merged", graph, "--overwrite"), "is an input"),
        (("--out", graph), "exists"),
        (("--out", tmp_path / "x.csv", "--merged", tmp_path / "x.csv"), "another output"),
        (("--threshold", 2), "threshold"),
    ]:
        outcome = cli("duplicates", graph, *options)
        assert outcome.code == 2 and message in outcome.err
    assert graph.read_text() == "a\tr\tb\n" and len(list(tmp_path.iterdir())) == 1
