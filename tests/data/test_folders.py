import gzip

import numpy as np
import pytest

from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

DENSE = "".join(f"e{head}\tr\tf{tail}\n" for head in range(10) for tail in range(10))


def test_splits_are_found_by_stem(tmp_path, write, named):
    write("head,relation,tail\na,r,b\nb,r,c\n", "Train.csv")
    write(gzip.compress(b"a\tr\tc\n"), "dev.tsv.gz")
    write("c\tr\ta\n", "test")
    for other in ("README.md", "train.py", "train.log", "entities.dict", "train2id.txt"):
        write("something else", other)
    facts = read_facts(tmp_path)
    assert named(facts) == [("a", "r", "b"), ("b", "r", "c")]
    assert (named(facts, "valid"), named(facts, "test")) == ([("a", "r", "c")], [("c", "r", "a")])


@pytest.mark.parametrize(("given", "lacking"), [("test", "valid"), ("valid", "test")])
def test_a_missing_set_is_split_off_train(tmp_path, write, named, given, lacking):
    write(DENSE, "train.txt")
    write("e0\tr\tnew\n", f"{given}.txt")
    facts = read_facts(tmp_path)
    assert named(facts, given) == [("e0", "r", "new")]
    assert (len(facts.train), len(getattr(facts, lacking))) == (90, 10)


def test_duplicates_leaks_and_unseen_names_are_counted_and_kept(tmp_path, write):
    write("a\tr\tb\na\tr\tb\nb\tr\tc\na\tr\tb\n", "train.txt")
    write("a\tq\tc\n", "valid.txt")
    write("a\tr\tb\nnew\tr\tb\nc\tr\tnew\nc\tr\tnew\n", "test.txt")
    facts = read_facts(tmp_path)
    assert (len(facts.train), len(facts.test)) == (2, 3)
    assert facts.notes == (
        "Duplicate rows dropped: 2 in train, 1 in test.",
        "Held-out triples that are also in train: 1 in test.",
        "Held-out triples with an entity that train lacks, kept and ranked: 2 in test.",
        "Held-out triples with a relation that train lacks, kept and ranked: 1 in valid.",
    )


def test_false_triples_are_never_facts(tmp_path, write, named):
    write("a\tr\tb\t1\nb\tr\tc\t1\nb\tr\tb\t-1\n", "train.txt")
    write("a\tr\tc\t1\nc\tr\ta\t-1\n", "valid.txt")
    write("a\tr\ta\t1\nc\tr\tb\t-1\n", "test.txt")
    facts = read_facts(tmp_path)
    assert facts.known().tolist() == [[0, 0, 1], [1, 0, 2], [0, 0, 2], [0, 0, 0]]
    assert named(facts, "false_valid") == [("c", "r", "a")]
    assert named(facts, "false_test") == [("c", "r", "b")]


def test_unclear_folders(tmp_path, write):
    with pytest.raises(InputError, match="no train file"):
        read_facts(tmp_path)
    write(DENSE, "train.txt")
    write(DENSE, "train.csv")
    with pytest.raises(InputError, match=r"train\.csv, train\.txt"):
        read_facts(tmp_path)


def test_display_names(tmp_path, write):
    write("01\tr\t02\n", "train.txt")
    write("01\tnan\n02\tnan\n03\tunused\n", "entity2name.txt")
    assert read_facts(tmp_path).display_names == {"01": "nan", "02": "nan"}
    other = ReadOptions(display_names=write('Name,ID\n"one, 1",01\n,02\n', "names.csv"))
    assert read_facts(tmp_path, other).display_names == {"01": "one, 1"}


def test_display_names_that_match_nothing(tmp_path, write):
    write("01\tr\t02\n", "train.txt")
    names = write("1\tone\n", "entity2name.txt")
    assert "No display names" in read_facts(tmp_path).notes[0]
    with pytest.raises(InputError, match="names none of the graph's entities"):
        read_facts(tmp_path, ReadOptions(display_names=names))


@pytest.fixture
def openke(tmp_path, write):
    write("3\r\nleft arm\t5\r\nbody\t0\r\nhand\t1\r\n", "entity2id.txt")
    write("2\nnear\t1\npart_of\t0\n", "relation2id.txt")
    write("2\n5 0 0\n1 5 0\n", "train2id.txt")
    write("1\n1 0 1\n", "test2id.txt")
    return tmp_path


def test_openke(openke, named):
    facts = read_facts(openke)
    assert named(facts) == [("hand", "part_of", "left arm"), ("left arm", "part_of", "body")]
    assert named(facts, "test") == [("hand", "near", "body")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3\n5 0 0\n1 5 0\n", "has 3 rows, but has 2"),
        ("2\n5 0 0\n1 9 0\n", "line 3 has the id '9'"),
        ("3\n5 0 0\n1 5\n1 5 0\n", "line 3 has fewer than 3"),
    ],
)
def test_damaged_openke(openke, write, content, message):
    write(content, "train2id.txt")
    with pytest.raises(InputError, match=message):
        read_facts(openke)


def test_wn18rr_is_the_same_in_both_layouts(benchmark_folder):
    plain = read_facts(benchmark_folder("wn18rr"))
    openke = read_facts(benchmark_folder("formats/openke-wn18rr"))
    assert (len(plain.entities), len(plain.train), len(plain.test)) == (40_943, 86_835, 3_134)
    assert "210 in valid, 210 in test" in plain.notes[0]
    assert plain.entities == openke.entities
    assert np.array_equal(plain.known(), openke.known())


@pytest.mark.parametrize(("layout", "stem"), [("DBP15K", "triples"), ("OpenEA", "rel_triples")])
def test_alignment_folders_are_recognised(tmp_path, write, cli, layout, stem):
    write("0\t0\t1\n", f"{stem}_1")
    write("2\t1\t3\n3\t1\t4\n", f"{stem}_2")
    found = cli("info", tmp_path, "--json").json
    assert found["layout"] == layout
    assert [graph["entities"] for graph in found["graphs"]] == [2, 3]
    assert "dglkepa align" in cli("info", tmp_path).out
    with pytest.raises(InputError, match=f"{layout}.*dglkepa align"):
        read_facts(tmp_path)
