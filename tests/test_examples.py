"""Every example, run as a user runs it: with no arguments, from another folder."""

import ast
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# The least that the last figure printed may be. Chance is 0.02 for MRR and 0.003 for Hits@1.
FLOORS = {
    "link_prediction": 0.6,
    "classification": 0.85,
    "alignment": 0.9,
    "structure": 0.1,
    "apply_edges_loop": 0.2,
    "rgcn_transedge": 0.3,
    "node_classification": 0.6,  # the commonest class gives 0.2
    "custom_model": 0.4,
    "weekly_update": 0.5,
}


@pytest.fixture
def script(monkeypatch, capsys, tmp_path):
    def run(path, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        runpy.run_path(str(ROOT / path), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_every_example_is_tested_and_listed():
    names = {path.stem for path in (ROOT / "examples").glob("*.py")}
    assert names == {*FLOORS, "doubled_relations", "edge_embeddings"}
    listed = re.findall(r"examples/(\w+)\.py", (ROOT / "examples/README.md").read_text())
    assert set(listed) == names


@pytest.mark.parametrize("name", FLOORS)
def test_example(name, script):
    assert float(script(f"examples/{name}.py").split()[-1]) > FLOORS[name]


def test_doubled_relations(script):
    _, *rows = map(str.split, script("examples/doubled_relations.py").splitlines())
    assert [row[0] for row in rows] == ["transedge-cp", "mtranse"]
    assert all(float(hits) > 0.3 for hits in rows[0][1:3])


def test_only_transedge_has_edges_that_are_not_parallel(script, tmp_path):
    transe, transedge = re.findall(r"(\d+)°", script("examples/edge_embeddings.py"))
    assert int(transe) == 0 < int(transedge)
    assert (tmp_path / "edge_embeddings.png").read_bytes().startswith(b"\x89PNG")


def test_the_custom_model_is_short_and_uses_public_names():
    tree = ast.parse((ROOT / "examples/custom_model.py").read_text())
    (model,) = (node for node in tree.body if isinstance(node, ast.ClassDef))
    assert model.end_lineno - model.lineno < 20
    assert not [
        n.attr for n in ast.walk(model) if isinstance(n, ast.Attribute) and n.attr[0] == "_"
    ]


def test_the_generator_writes_the_shipped_twins(script, tmp_path):
    script("data/twins/make_twins.py", tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    shipped = (ROOT / "data/twins").glob("*.tsv")
    assert written == {path.name: path.read_bytes() for path in shipped}
