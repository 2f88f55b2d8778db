from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data import splitting
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError

DENSE = [(f"e{h}", f"r{r}", f"f{t}") for h, r, t in product(range(10), range(2), range(10))]

entities = st.sampled_from("abcdefg")
graphs = st.lists(st.tuples(entities, st.sampled_from("xyz"), entities), min_size=1, max_size=60)


def sizes(facts):
    return len(facts.train), len(facts.valid), len(facts.test)


@given(rows=graphs, seed=st.integers(0, 9), share=st.floats(0, 0.49))
def test_a_split_loses_nothing_and_train_has_every_name(named, rows, seed, share):
    options = ReadOptions(split=(share, share), seed=seed)
    facts = read_facts(rows, options)
    parts = [named(facts, split) for split in ("train", "valid", "test")]
    assert sorted(row for part in parts for row in part) == sorted(set(rows))
    assert {name for row in parts[0] for name in row} == {name for row in rows for name in row}
    assert np.array_equal(facts.known(), read_facts(rows[::-1], options).known())


def test_sizes_and_seeds(named):
    assert sizes(read_facts(DENSE)) == (160, 20, 20)
    assert sizes(read_facts(DENSE, ReadOptions(split=(0.05, 0.2)))) == (150, 10, 40)
    assert named(read_facts(DENSE)) != named(read_facts(DENSE, ReadOptions(seed=1)))


def test_only_the_default_sizes_are_capped(monkeypatch):
    monkeypatch.setattr(splitting, "DEFAULT_CAP", 5)
    assert sizes(read_facts(DENSE)) == (190, 5, 5)
    assert sizes(read_facts(DENSE, ReadOptions(split=(0.1, 0.1)))) == (160, 20, 20)


def test_a_sparse_graph_holds_out_less_and_says_so():
    facts = read_facts([("hub", "has", f"leaf{n}") for n in range(50)])
    assert sizes(facts) == (50, 0, 0)
    assert "too sparse for 5 and 5" in facts.notes[0]


def test_a_labelled_file_is_split_too(named):
    true, false = DENSE[::2], DENSE[1::2]
    facts = read_facts([(*row, 1) for row in true] + [(*row, -1) for row in false])
    assert sorted(named(facts) + named(facts, "valid") + named(facts, "test")) == sorted(true)
    held = named(facts, "false_valid") + named(facts, "false_test")
    assert (len(facts.false_valid), len(set(held))) == (10, 20)
    assert set(held) <= set(false)


def test_a_triple_with_both_labels_is_not_trained_on(named):
    facts = read_facts([("a", "r", "b", 1), ("a", "r", "b", -1), ("b", "r", "a", 1)])
    assert named(facts) == [("b", "r", "a")]
    with pytest.raises(InputError, match="nothing to train on"):
        read_facts([("a", "r", "b", -1)])


@pytest.mark.parametrize("split", [(0.5, 0.5), (-0.1, 0.1), (0.1,), (0.1, float("nan")), 0.1])
def test_impossible_shares(split):
    with pytest.raises(InputError, match="--split"):
        ReadOptions(split=split)


ids = st.sampled_from([0, 1, 2, 2**30])  # the last overflows a plain 64-bit key
id_rows = st.lists(st.tuples(ids, ids, ids))


@given(rows=id_rows)
def test_distinct_triples(rows):
    triples = np.array(rows, dtype=np.int64).reshape(-1, 3)
    assert list(map(tuple, distinct(triples).tolist())) == sorted(set(rows))
