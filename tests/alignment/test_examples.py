import re
import runpy
import sys

import pytest


@pytest.fixture
def script(root, monkeypatch, capsys, tmp_path):
    def run(path, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        runpy.run_path(str(root / path), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_doubled_relations(script):
    _, *rows = map(str.split, script("examples/doubled_relations.py", "--epochs", 10).splitlines())
    assert [row[0] for row in rows] == ["transedge-cp", "mtranse"]
    assert all(float(hits) > 0.015 for hits in rows[0][1:3])  # chance is 0.003


def test_only_transedge_has_edges_that_are_not_parallel(script, tmp_path):
    pytest.importorskip("matplotlib")
    transe, transedge = re.findall(r"(\d+)°", script("examples/edge_embeddings.py", "--epochs", 10))
    assert int(transe) == 0 < int(transedge)
    assert (tmp_path / "edge_embeddings.png").read_bytes().startswith(b"\x89PNG")


def test_the_generator_writes_the_shipped_twins(script, twins, tmp_path):
    script("data/twins/make_twins.py", tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_bytes() for path in twins.glob("*.tsv")}
