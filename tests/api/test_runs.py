import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa import InputError, Run, dgl
from dglkepa.nn import MODELS
from dglkepa.storage import folder as storage
from tests.graphs import VILLAGE, numbered, random_facts

NAMES = ["nan", "NA", "null", "007", "7", "7.0", "=1+1", "<script>", "東京", '"a']


@pytest.fixture(scope="module")
def run():
    return dglkepa.fit(VILLAGE, dim=32, epochs=20)


@pytest.fixture
def saved(run, tmp_path):
    run.save(tmp_path / "run")
    return tmp_path / "run"


def test_predictions_are_the_nearest_new_answers_by_the_edge_function(run):
    data = dglkepa.load(VILLAGE)
    graph = dgl.heterograph(
        {
            ("entity", "part_of", "entity"): (
                [data.entities.id("finger")] * len(data.entities),
                range(len(data.entities)),
            )
        }
    )
    run.model.attach(graph)
    graph.apply_edges(run.model.edge_udf)
    rows = [line.split("\t") for line in VILLAGE.read_text().splitlines()]
    old = {tail for head, relation, tail in rows if (head, relation) == ("finger", "part_of")}
    distances = dict(zip(data.entities, graph.edata["distance"].tolist(), strict=True))
    expected = sorted(distances.keys() - old - {"finger"}, key=distances.get)[:5]

    found = run.predict(head="finger", relation="part_of", k=5, circles=False)
    assert [answer.tail for answer in found] == expected
    assert [answer.distance for answer in found] == pytest.approx(
        [distances[x] for x in expected], abs=1e-3
    )
    assert expected[0] in str(found)
    everything = run.predict(head="finger", relation="part_of", k=10_000, include_known=True)
    assert {answer.tail for answer in everything if answer.known} == old


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_run_answers_as_before_without_its_data(name, tmp_path):
    data = tmp_path / "facts.tsv"
    data.write_text("".join(f"{a}\tNone\t{b}\n" for a in NAMES for b in NAMES[:3] if a != b))
    run = dglkepa.fit(data, name, dim=6, epochs=2)
    run.save(tmp_path / "run")
    data.unlink()
    again = Run.load(tmp_path / "run")
    assert sorted(again.facts.entities) == sorted(NAMES)
    assert again.predict(tail="7", relation="None") == run.predict(tail="7", relation="None")
    assert again.evaluate() == run.evaluate()
    assert again.summary() == run.summary()
    assert {path.suffix for path in (tmp_path / "run").iterdir()} == {".json", ".safetensors"}


def test_a_users_heterograph_with_several_node_types(tmp_path):
    users = np.arange(60)
    graph = dgl.heterograph(
        {
            ("user", "likes", "film"): (
                np.tile(users, 2),
                np.concatenate([users % 4, 4 + users % 4]),
            ),
            ("user", "likes", "user"): (users, (users + 4) % 60),
        }
    )
    dglkepa.fit(graph, dim=8, epochs=5).save(tmp_path)
    run = Run.load(tmp_path)
    found = run.predict(head="user:3", relation=("user", "likes", "film"), k=100)
    assert {answer.tail for answer in found} == {f"film:{film}" for film in (0, 1, 2, 4, 5, 6)}
    assert run.evaluate().by_relation["user:likes:film"]["ranked"] > 0
    with pytest.raises(InputError, match="node type"):
        run.predict(head="film:3", relation="user:likes:film")
    assert not any(graph.nodes[name].data for name in graph.ntypes)


def test_a_misspelt_name_gets_the_nearest_ones(run):
    with pytest.raises(InputError, match="'finger'"):
        run.predict(head="fingre", relation="part_of")
    with pytest.raises(InputError, match="'part_of'"):
        run.predict(head="finger", relation="partof")


def test_display_names_are_shown_and_understood():
    facts = numbered(4, 1, [(0, 0, 1)], display_names={"e0": "oak", "e2": "bank", "e3": "bank"})
    run = dglkepa.fit(facts, dim=4, epochs=1)
    assert "oak (e0)" in str(run.predict(head="oak", relation="r0"))
    with pytest.raises(InputError, match="'e2', 'e3'"):
        run.predict(head="bank", relation="r0")


def test_saving_never_replaces_what_it_was_not_told_to(saved, tmp_path):
    other = dglkepa.fit(random_facts(0), dim=4, epochs=1)
    with pytest.raises(InputError, match="already holds a run"):
        other.save(saved)
    (saved / "notes.txt").write_text("mine")
    other.save(saved, overwrite=True)
    assert Run.load(saved).recipe.dim == 4
    assert (saved / "notes.txt").read_text() == "mine"
    with pytest.raises(InputError, match="other files"):
        other.save(tmp_path, overwrite=True)


@pytest.mark.parametrize("writes", range(6))
def test_a_full_disk_leaves_the_last_save_whole(writes, run, saved, monkeypatch):
    other, allowed = dglkepa.fit(random_facts(0), dim=4, epochs=1), iter(range(writes))

    def fsync(_):
        if next(allowed, None) is None:
            raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        other.save(saved, overwrite=True)
    assert Run.load(saved).evaluate() == run.evaluate()


def edit_manifest(folder, change):
    manifest = json.loads((folder / "run.json").read_text())
    change(manifest, folder)
    (folder / "run.json").write_text(json.dumps(manifest))


def wild_ids(manifest, folder):
    triples = storage.read_tensors(folder, manifest["files"]["triples"])
    triples["test"] = triples["test"] + torch.tensor([10**9, 0, 0])
    manifest["files"]["triples"] = storage.write_tensors(folder, "triples", triples)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(format_version=99), "newer"),
        (lambda manifest, _: manifest["recipe"].update(dim=5), "damaged"),
        (lambda manifest, _: manifest["recipe"].update(model="os.system"), "not one of"),
        (lambda manifest, _: manifest["files"].update(weights="../elsewhere"), "no file"),
        (lambda manifest, _: manifest.pop("progress"), "damaged"),
        (wild_ids, "do not fit"),
    ],
)
def test_a_strange_run_gets_a_plain_error(change, message, saved):
    edit_manifest(saved, change)
    with pytest.raises(InputError, match=message):
        Run.load(saved)


def test_any_truncated_file_is_noticed(saved, tmp_path):
    for number, path in enumerate(saved.iterdir()):
        copy = Path(shutil.copytree(saved, tmp_path / str(number)))
        (copy / path.name).write_bytes(path.read_bytes()[:-9])
        with pytest.raises(InputError, match="damaged"):
            Run.load(copy)
