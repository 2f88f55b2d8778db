"""A graph too large for memory is worked on in pieces, on disk, with the same results."""

import mmap

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import dglkepa
from dglkepa.data import disk, sorting
from dglkepa.data.triples import some_pairs
from dglkepa.storage import folder
from tests.graphs import VILLAGE, random_facts


def shrink(monkeypatch, piece):
    monkeypatch.setattr(disk, "PIECE", piece)
    monkeypatch.setattr(disk, "LARGE", 16 * piece)
    monkeypatch.setattr(folder, "_MOST_COPIED", 16 * piece)


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


@pytest.mark.parametrize("piece", [7, 50])
def test_an_index_in_pieces_equals_a_whole_one(piece, monkeypatch):
    def parts():
        facts = random_facts(0)
        index = facts.index(facts.train, facts.valid, np.array([[3, 1, 3]]))
        return [index.answers, *index.graph, *index.anchors, *index.queries(), index.reflexive]

    whole = parts()
    shrink(monkeypatch, piece)
    found = parts()
    assert is_mapped(found[0]) and not is_mapped(whole[0])
    for one, other in zip(found, whole, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


def test_a_run_that_is_mapped_answers_and_exports_the_same(monkeypatch, tmp_path):
    run = dglkepa.fit(VILLAGE, dim=32, epochs=10, preset="typed")
    expected = run.predict("finger", "part_of", explain=True), run.evaluate().with_circles
    run.export(tmp_path / "whole.npz")
    shrink(monkeypatch, 200)
    run.save(tmp_path / "run")
    mapped = dglkepa.Run.load(tmp_path / "run")
    assert not mapped.model.entities["embedding"].untyped_storage().resizable()
    assert str(mapped.predict("finger", "part_of", explain=True)) == str(expected[0])
    assert mapped.evaluate().with_circles["filtered"] == pytest.approx(expected[1]["filtered"])
    mapped.export(tmp_path / "mapped.npz")
    files = (np.load(tmp_path / f"{name}.npz")["embedding"] for name in ("whole", "mapped"))
    np.testing.assert_array_equal(*files)


def test_training_and_the_scorer_work_on_disk(monkeypatch):
    settings = {
        "dim": 32,
        "epochs": 10,
        "preset": "typed",
        "related_share": 0,
        "symmetric_fill": "none",
    }
    whole = dglkepa.fit(VILLAGE, **settings)
    shrink(monkeypatch, 500)
    run = dglkepa.fit(VILLAGE, **settings)
    torch.testing.assert_close(run.model.state_dict(), whole.model.state_dict())
    mrrs = [each.evaluate().with_circles["filtered"]["mrr"] for each in (run, whole)]
    assert mrrs[0] == pytest.approx(mrrs[1], abs=0.02)


def test_a_sample_keeps_a_pairs_triples_together(monkeypatch):
    triples = dglkepa.load(VILLAGE).facts.train
    shrink(monkeypatch, 500)
    sample = some_pairs(triples)
    pairs = set(map(frozenset, sample[:, ::2].tolist()))
    assert (
        300 < len(sample) == sum(frozenset(row) in pairs for row in triples[:, ::2].tolist()) < 600
    )


@given(st.integers(0, 700), st.sampled_from([3, 10**6, 2**62]), st.integers(-1, 0))
def test_sorting_equals_numpys(count, bound, least):
    keys = np.random.default_rng(count).integers(least, bound, count)
    assert np.array_equal(sorting.stable_order(keys), np.argsort(keys, kind="stable"))
    assert all(map(np.array_equal, sorting.numbered(keys), np.unique(keys, return_inverse=True)))
    assert np.array_equal(sorting.sorted_set(keys), np.unique(keys))
    many = np.tile(keys, 50) + np.arange(50 * count) % 7
    assert np.array_equal(sorting.search(np.sort(many), many), np.searchsorted(np.sort(many), many))
