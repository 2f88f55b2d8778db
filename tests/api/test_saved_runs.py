"""Runs that earlier releases saved must open, whole, and give the distances that they gave then."""

import json
import shutil
from operator import getitem
from pathlib import Path

import pytest

import dglkepa
from dglkepa.storage.folder import FORMAT_VERSION

SAVED = Path(__file__).parent.parent / "saved_runs"
RUNS = sorted(path.parent for path in SAVED.glob("*/run.json"))


def test_there_is_a_run_of_every_format():
    versions = {json.loads((run / "run.json").read_text())["format_version"] for run in RUNS}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_saved_run_gives_its_distances_and_resumes(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "run")
    run, then = dglkepa.Run.load(copy), json.loads((folder / "expected.json").read_text())
    query = then.get("query", {"head": "ann", "relation": "knows"})
    answers = run.predict(**query, k=100, include_known=True)
    assert {a.tail: a.distance for a in answers} == pytest.approx(then["distances"], abs=1e-4)
    assert run.evaluate().filtered == pytest.approx(then["filtered"])
    assert run.summary().items() >= then["summary"].items()
    if "scores" in then:
        assert {a.tail: a.score for a in answers} == pytest.approx(then["scores"], abs=1e-3)
    assert dglkepa.fit(run.facts, out=copy, resume=True, epochs=6).summary()["epochs"] > 4


@pytest.mark.parametrize("name", ["v1-typed-circles", "v1-from-file"])
def test_a_run_of_version_1_gets_a_scorer_once_and_keeps_its_files(name, tmp_path, cli):
    folder = shutil.copytree(SAVED / name, tmp_path / "run")
    then = json.loads((folder / "expected.json").read_text())
    first, again = (cli("evaluate", folder, "--json") for _ in range(2))
    assert first.json == again.json
    assert "no scorer yet" in first.err and "no scorer yet" not in again.err
    # To within one answer that is second where it was first.
    slack = 0.5 / (2 * first.json["ranked"]) + 1e-9
    assert first.json["with_circles"]["filtered"]["mrr"] >= then["with_circles"]["mrr"] - slack
    assert all(
        path.read_bytes() == (folder / path.name).read_bytes() for path in (SAVED / name).iterdir()
    )


def test_the_node_types_of_version_1_become_the_heterographs():
    graph = dglkepa.Run.load(SAVED / "v1-typed-circles").annotate()
    counts = {"person": 36, "team": 9, "town": 5}
    assert {name: graph.num_nodes(name) for name in graph.ntypes} == counts
    assert graph.num_edges(("team", "based_in", "town")) == 9


@pytest.mark.parametrize("split", [(), ("--split", "0.1,0.1")])
def test_a_run_of_version_1_resumes_from_a_file_that_is_now_read_otherwise(split, cli, tmp_path):
    """Its names are `Type::id`, and `knows` is stored both ways."""
    folder, file = shutil.copytree(SAVED / "v1-from-file", tmp_path / "run"), tmp_path / "facts.tsv"
    then = dglkepa.Run.load(folder).facts
    names = then.entities, then.relations, then.entities
    rows = ["\t".join(map(getitem, names, triple)) + "\n" for triple in then.known()]
    file.write_text("".join(rows))
    assert dglkepa.load(file).facts.undirected
    outcome = cli("train", file, "--out", folder, "--resume", "--epochs", 6, *split, "--json")
    assert (outcome.json["epochs"], outcome.json["ranked"]) == (6, len(then.test))
    assert "The run keeps" in outcome.err
    assert (dglkepa.Run.load(folder).facts.known() == then.known()).all()
    file.write_text("".join(row for row in rows if not row.startswith("Person::0\tplays")))
    assert "other data" in cli("train", file, "--out", folder, "--resume").err
    assert cli("train", folder, "--out", folder, "--resume", "--epochs", 7).code == 0
