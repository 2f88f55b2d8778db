import numpy as np
import pyarrow.parquet
import pytest
import torch

import dglkepa
from dglkepa import InputError
from dglkepa.tasks import export, vector_files

NAMES = ["007", "nan", "=1+1", "tab\there", '"Zoë']
POINTS = [[i, 1] for i in range(5)]


@pytest.fixture(scope="module")
def run(on_a_line):
    return on_a_line(NAMES, ["r", "s"], train=[(0, 0, 1), (2, 1, 4)], test=[(3, 0, 4)])


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(export, "_FLOATS_AT_ONCE", 4)


def read(path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pydict()
    with np.load(path, allow_pickle=False) as arrays:
        return {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize(("format", "ending"), [("parquet", "parquet"), ("numpy", "npz")])
def test_names_and_vectors_come_back_exactly(run, tmp_path, format, ending):
    run.export(tmp_path, format)
    assert read(tmp_path / f"entities.{ending}") == {"name": NAMES, "embedding": POINTS}
    assert read(tmp_path / f"relations.{ending}") == {
        "name": ["r", "s"],
        "embedding": [[1, 0], [2, 0]],
    }
    assert read(tmp_path / f"edges.{ending}") == {
        "head": ["007", "=1+1", "tab\there"],
        "relation": ["r", "s", "r"],
        "tail": ["nan", '"Zoë', '"Zoë'],
        "split": ["train", "train", "test"],
        "embedding": [[1, 0], [2, 0], [1, 0]],
    }


def test_the_projectors_pair_has_a_line_a_vector_and_a_header_only_over_several_columns(
    run, tmp_path
):
    run.export(tmp_path, "tsv")
    assert np.loadtxt(tmp_path / "entities.tsv", delimiter="\t").tolist() == POINTS
    names, edges = (
        (tmp_path / f"{part}.metadata.tsv").read_text("utf-8") for part in ("entities", "edges")
    )
    assert names.splitlines() == ["007", "nan", "'=1+1", r"tab\there", '"Zoë']
    assert edges.splitlines()[:2] == ["head\trelation\ttail\tsplit", "007\tr\tnan\ttrain"]


def test_a_transedge_edge_is_that_of_its_own_pair(tmp_path):
    run = dglkepa.fit([("a", "r", "b"), ("c", "r", "d")], "transedge-cp", dim=4, epochs=1)
    run.export(tmp_path / "edges.npz", parts="edges")
    graph = dglkepa.load([("a", "r", "b"), ("c", "r", "d")])[0]
    with torch.no_grad():
        run.model.attach(graph)
        graph.apply_edges(run.model.edge_udf)
    first, second = found = read(tmp_path / "edges.npz")["embedding"]
    assert first != second
    assert np.allclose(found, graph.edata["edge_embedding"], atol=1e-6)


def test_nothing_is_replaced_unless_told(run, cli, tmp_path):
    run.save(tmp_path / "run")
    mine = tmp_path / "out" / "edges.parquet"
    mine.parent.mkdir()
    mine.write_text("mine")
    arguments = "export", tmp_path / "run", "--out", mine.parent
    assert cli(*arguments).code == 2
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")
    files = cli(*arguments, "--overwrite", "--json").json["files"]
    assert [file["rows"] for file in files] == [5, 2, 3]


def test_a_failed_export_leaves_the_earlier_one(run, tmp_path, monkeypatch):
    run.export(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fill_the_disk(vectors, path):
        path.write_text("new")
        if "split" in vectors.names:
            raise OSError("No space left on device")

    monkeypatch.setitem(vector_files.FORMATS, "parquet", {".parquet": fill_the_disk})
    with pytest.raises(OSError, match="space"):
        run.export(tmp_path, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("out", {"format": "pickle"}, "no format"),
        ("out", {"parts": "nodes"}, "no part"),
        ("out.csv", {}, "cannot be written"),
        ("out.npz", {"format": "tsv"}, "does not end"),
        ("out.npz", {"parts": "entities,edges"}, "one part"),
    ],
)
def test_bad_requests_write_nothing(run, tmp_path, name, arguments, message):
    with pytest.raises(InputError, match=message):
        run.export(tmp_path / name, **arguments)
    assert not list(tmp_path.iterdir())
