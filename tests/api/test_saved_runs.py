"""Runs that earlier releases saved must open, whole, and give the distances that they gave then."""

import json
import shutil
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
    run, then = dglkepa.Run.load(folder), json.loads((folder / "expected.json").read_text())
    answers = run.predict(head="ann", relation="knows", k=100, include_known=True)
    assert {a.tail: a.distance for a in answers} == pytest.approx(then["distances"], abs=1e-4)
    assert run.evaluate().filtered == pytest.approx(then["filtered"])
    assert run.summary().items() >= then["summary"].items()
    copy = shutil.copytree(folder, tmp_path / "run")
    assert dglkepa.fit(run.facts, out=copy, resume=True, epochs=6).summary()["epochs"] > 4
