"""The command, the file and the map's layout."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dglkepa
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.report import write_report
from dglkepa.report.embeddings import flatten
from tests.graphs import numbered


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "facts.tsv"
    path.write_text("".join(f"e{i}\tnear\te{j}\n" for i in range(8) for j in range(8) if i != j))
    return path


def test_only_an_earlier_report_is_overwritten(cli, data, tmp_path):
    out = tmp_path / "new" / "report.html"
    assert cli("report", data, "--out", out, "--json").json == {"report": str(out)}
    assert cli("report", data, "--out", out, "--title", "Second").code == 0
    assert "<h1>Second</h1>" in out.read_text()
    assert [path.name for path in out.parent.iterdir()] == ["report.html"]

    mine = tmp_path / "mine.html"
    mine.write_text('<!doctype html>\n<html lang="en">my notes on the dglkepa report')
    for precious in mine, data:
        before = precious.read_bytes()
        refused = cli("report", data, "--out", precious)
        assert refused.code == 2 and "not a dglkepa report" in refused.err
        assert precious.read_bytes() == before
    assert "is not a file" in cli("report", data, "--out", tmp_path).err


def test_a_run_needs_no_data_and_the_page_tells_no_path(cli, data, tmp_path):
    folder, out = tmp_path / "my-run", tmp_path / "report.html"
    dglkepa.fit(data, "transe-pa", dim=8, epochs=4, threads=1, out=folder)
    data.unlink()
    assert cli("report", folder, "--out", out, "--threads", 1).code == 0
    text = out.read_text()
    assert "<h1>my-run</h1>" in text and "test triples ranked" in text
    assert str(tmp_path) not in text
    assert "not for a run" in cli("report", folder, "--out", out, "--triples", "all").err


@pytest.mark.parametrize("triple", [("a", "r", "a"), ("a", "r", "b")])
def test_the_smallest_runs(tmp_path, triple):
    run = dglkepa.fit([triple], dim=4, epochs=1, threads=1)
    text = write_report(run, tmp_path / "report.html").read_text()
    assert 'class="point' in text and '"nan"' not in text


def test_sampled_figures_say_so(tmp_path):
    cells = np.argwhere(np.random.default_rng(0).random((40, 2, 40)) < 0.7)
    triples = [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in cells]
    found = dglkepa.analyze_structures(triples, budget=5000)
    assert "true in about" in write_report(found, tmp_path / "report.html").read_text()


def test_the_map_keeps_neighbours_together():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(5), 30)
    places = flatten(random.normal(size=(5, 32))[groups] + random.normal(0, 0.5, (150, 32)))
    nearest = np.argsort(cdist(places, places), axis=1)[:, 1:6]
    assert (groups[nearest] == groups[:, None]).all()


def test_the_notes_stand_beside_the_figures_and_names_are_labels(tmp_path):
    train = [(n, 0, n // 2) for n in range(1, 12)] + [(1, 1, 2), (3, 2, 4), (5, 2, 6)]
    facts = replace(
        numbered(12, 3, train, test=[(1, 0, 0), (4, 2, 3), (6, 2, 5), (7, 2, 8)], undirected=(2,)),
        relations=Vocabulary([f"http://x.org/r{number}" for number in range(3)], "relation"),
        relation_display_names={f"http://x.org/r{n}": f"<label {n}>" for n in range(3)},
    )
    text = write_report(dglkepa.fit(facts, dim=4, epochs=1), tmp_path / "r.html").read_text()
    figures = text.partition('id="results"')[2].partition("<h2>")[0]
    assert "1 of these triples are in train too" in figures
    assert "2 of these triples have their mirror" in figures
    assert "no test triples, of which this says nothing: 1 (&lt;label 1&gt;)" in figures
    assert "Ties take the mean rank" in figures
    assert "x.org" not in re.sub(r"<title>.*?</title>|<[^>]*>", "", text)
    assert not re.search(r"<label \d", text)
