"""Questions about a graph with node types and display names."""

import numpy as np
import pytest

import dglkepa
from dglkepa import InputError
from dglkepa.data.facts import Schema
from dglkepa.data.names import Names, shown_apart
from tests.graphs import numbered

DRUGS, ILLS = range(20), range(20, 26)
LABELS = {"e0": "Aspirin", "e1": "Lithium", "e20": "head ache", "e21": "Lithium"}


@pytest.fixture(scope="module")
def pharmacy():
    treats = [(drug, 0, 20 + drug % 6) for drug in DRUGS]
    resembles = [(drug, 1, drug + 6) for drug in range(14)]
    schema = Schema(
        {"drug": 20, "ill": 6}, (("drug", "r0", "ill"), ("drug", "r1", "drug")), relations=(0, 1)
    )
    facts = numbered(26, 2, treats[2:] + resembles, treats[:2], schema=schema, display_names=LABELS)
    return dglkepa.fit(facts, dim=8, epochs=3)


def heads(found):
    return {int(each.head[1:]) for each in found}


def test_only_the_right_type_answers(pharmacy):
    found = pharmacy.predict(relation="r0", tail="head ache", k=99, include_known=True)
    assert heads(found) == set(DRUGS)
    with pytest.raises(InputError, match=r"wrong node type for a head.*can be a tail"):
        pharmacy.predict(head="head ache", relation="r0")


def test_a_list_of_candidates(pharmacy, cli, tmp_path):
    pharmacy.save(tmp_path / "run")
    (tmp_path / "mine.txt").write_text("e3\nAspirin\ne22\nunheard of\n")
    asked = "--tail", "e22", "--relation", "r0", "--candidates", tmp_path / "mine.txt"
    found = cli("predict", tmp_path / "run", *asked, "--json").json
    assert {row["head"] for row in found["predictions"]} == {"e0", "e3"}
    assert "1 of 4, such as 'unheard of'" in found["notes"][0]
    with pytest.raises(InputError, match="none of the candidates"):
        pharmacy.predict(relation="r0", tail="e22", candidates=["nobody"])


def test_every_command_takes_display_names(pharmacy):
    (row,) = pharmacy.score([("Aspirin", "r0", "Head_Ache")])
    assert (row.head, row.tail, row.known) == ("e0", "e20", True)
    assert pharmacy.neighbours("Aspirin")[0].entity == pharmacy.neighbours("e0")[0].entity
    assert heads(pharmacy.predict_many([("Aspirin", "r1", "?")])) == {0}


def test_the_relation_tells_namesakes_apart(pharmacy):
    (row,) = pharmacy.score([("Lithium", "r0", "Lithium")])
    assert (row.head, row.tail) == ("e1", "e21")
    with pytest.raises(InputError, match="2 entities are shown as 'Lithium'"):
        Names(pharmacy.facts).entity("Lithium")


def test_iris_are_shown_only_to_tell_namesakes_apart():
    labels = {"http://a.example/1": "arm", "http://a.example/2": "arm", "urn:3": "leg"}
    assert shown_apart(list(labels), labels) == [
        "arm (http://a.example/1)",
        "arm (http://a.example/2)",
        "leg",
    ]


def test_training_spares_entities_of_other_types(pharmacy):
    """Where only drugs are joined, an ill could only be moved as a negative."""
    facts = pharmacy.facts
    only_drugs = numbered(26, 2, facts.train[facts.train[:, 1] == 1], schema=facts.schema)
    early, late = (dglkepa.fit(only_drugs, dim=8, epochs=n).model for n in (1, 5))
    moved = (early.entities["embedding"] != late.entities["embedding"]).any(1)
    assert np.flatnonzero(moved).tolist() == list(DRUGS)
