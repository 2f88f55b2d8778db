import numpy as np
import pytest

from dglkepa.data.alignment import PairOptions, read_pair
from dglkepa.errors import InputError

LEFT = [("ann", "knows", "bob"), ("bob", "knows", "007"), ("007", "likes", "nan")]
RIGHT = [("A", "kennt", "B"), ("B", "kennt", "7"), ("7", "mag", "NA")]
SEEDS = {("ann", "A"), ("007", "7")}


def named(pair, links):
    return {(pair.left.entities[left], pair.right.entities[right]) for left, right in links}


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(row) + "\n" for row in rows))


@pytest.fixture
def with_file(tmp_path):
    def read(role, text, name="links.txt", **options):
        (tmp_path / name).write_bytes(text.encode())
        sources = {"seeds": sorted(SEEDS), role: tmp_path / name}
        return read_pair(LEFT, RIGHT, **sources, options=PairOptions(**options))[0]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "ann\tA\n007\t7",
        "\ufeffann,A\r\n\r\n007,7\r\n",
        "ann A\n007 7\nann A\n",
        "right;note;left\nA;x;ann\n7;y;007\n",
        "wikidata,dbpedia\nann,A\n007,7\n",
        ",0,1\n0,ann,A\n1,007,7\n",
        "A\tann\n7\t007\n",
        "ann\tA\t1\n007\t7\t1\nbob\tA\t-1\n",
        "source,target,label\nann,A,1\n007,7,1\nbob,NA,0\n",
    ],
)
def test_seed_files_as_users_save_them(with_file, text):
    pair = with_file("seeds", text)
    assert named(pair, pair.seeds) == SEEDS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann\tA\nbobb\tB\n", r"line 2: The first graph has no entity 'bobb'.*'bob'.*skip-unknown"),
        ("ann\tA\t1\nann\tA\t-1\n", "both as a match and as no match"),
        ("ann\tA\t0.9\nbob\tB\t0.8\n", "--link-columns"),
        ("ann\tx\tA\ty\nbob\tx\tB\ty\n", "--link-columns"),
        ("ann\tA\t-1\n", "None of the seeds"),
        ("", "empty"),
    ],
)
def test_bad_seeds_are_refused_with_the_cause(with_file, text, message):
    with pytest.raises(InputError, match=message):
        with_file("seeds", text)


def test_one_wrong_name_does_not_turn_the_links_round():
    left, right = ([(n, "next", n + 1) for n in range(size)] for size in (5, 6))
    with pytest.raises(InputError, match="row 3: The first graph has no entity '6'"):
        read_pair(left, right, [(0, 1), (1, 2), (6, 3)])


def test_options_mend_what_the_messages_name(with_file):
    pair = with_file("seeds", "ann\tA\nghost\tB\n007\t7\n", skip_unknown=True)
    assert named(pair, pair.seeds) == SEEDS
    assert "a name that its graph lacks: 1." in pair.notes[-1]
    pair = with_file("seeds", "ann\t=\tA\n007\t=\t7\n", link_columns="1,3")
    assert named(pair, pair.seeds) == SEEDS


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("bob\tB\t=\t0.5\tINST\nnan\tNA\t=\t1.0\tINST\nnan\tB\t<\t1.0\tCLS\n", (0.5, 1)),
        ("bob|B|=|0.5|CLS\nnan|NA|=|1|CLS\nPerson|Mensch|=|1|CLS\n", (0.5, 1)),
        ("bob\tB\t0.25\nnan\tNA\t0.5\nbob\tB\t0.1\n", (0.25, 0.5)),
        ("SrcEntity\tTgtEntity\tScore\nbob\tB\t40\nnan\tNA\t80\n", (0.5, 1)),
        ("bob;B;0,5\nnan;NA;1\n", (0.5, 1)),
        ("bob,B\nnan,NA\n", (1, 1)),
    ],
)
def test_votes(with_file, text, scores):
    pair = with_file("votes", text)
    found = {
        (pair.left.entities[left], pair.right.entities[right]): score
        for (left, right), score in zip(pair.votes.links(), pair.votes.score, strict=True)
    }
    assert found == {("bob", "B"): scores[0], ("nan", "NA"): scores[1]}


@pytest.mark.parametrize("score", ["high", "nan", "-0.5"])
def test_bad_votes(with_file, score):
    with pytest.raises(InputError, match="score"):
        with_file("votes", f"bob\tB\t0.5\nnan\tNA\t{score}\n")


def test_test_links_that_seeds_answer_are_left_out_and_counted():
    pair, test = read_pair(LEFT, RIGHT, sorted(SEEDS), test=[("ann", "A"), ("bob", "B")])
    assert named(pair, test) == {("bob", "B")}
    assert pair.notes[-1].endswith("has their entity: 1.")


def test_validation_is_split_off_the_seeds_whatever_their_order(twin_rows):
    left, right, seeds, _ = twin_rows
    pair, _ = read_pair(left, right, seeds)
    assert len(pair.valid) == len(seeds) // 5
    assert sorted([*named(pair, pair.seeds), *named(pair, pair.valid)]) == sorted(seeds)
    again, _ = read_pair(left[::-1], right[::-1], seeds[::-1])
    assert np.array_equal(pair.valid, again.valid)
    assert np.array_equal(pair.left.train, again.left.train)


def test_ids_do_not_follow_names(twin_rows):
    left, *_ = twin_rows
    same = sorted({(head, head) for head, _, _ in left})
    pair, _ = read_pair(left, left, same)
    assert abs(np.corrcoef(pair.known().T)[0, 1]) < 0.15


def test_dbp15k_layout_with_uris_as_display_names(tmp_path):
    write(tmp_path / "triples_1", [("0", "0", "1"), ("1", "0", "2")])
    write(tmp_path / "triples_2", [("3", "1", "4"), ("4", "1", "5")])
    write(tmp_path / "ent_ids_1", [(str(n), f"http://zh/{n}") for n in range(3)])
    write(tmp_path / "ent_ids_2", [(str(n), f"http://en/{n}") for n in range(3, 6)])
    write(tmp_path / "ref_ent_ids", [("0", "3"), ("1", "4"), ("2", "5")])
    pair, test = read_pair(tmp_path)
    assert (len(pair.seeds), len(test)) == (1, 2)

    write(tmp_path / "ref_ent_ids", [("1", "4"), ("2", "5")])
    write(tmp_path / "sup_ent_ids", [("0", "3")])
    pair, test = read_pair(tmp_path, votes=[("http://zh/2", "http://en/5")])
    assert named(pair, pair.seeds) == {("0", "3")}
    assert named(pair, test) == {("1", "4"), ("2", "5")}
    assert named(pair, pair.votes.links()) == {("2", "5")}


def test_openea_layout_brings_its_own_validation(tmp_path):
    write(tmp_path / "rel_triples_1", LEFT)
    write(tmp_path / "rel_triples_2", RIGHT)
    parts = {"train": ("ann", "A"), "valid": ("bob", "B"), "test": ("nan", "NA")}
    for part, link in parts.items():
        write(tmp_path / "721_5fold" / "2" / f"{part}_links", [link])
    pair, test = read_pair(tmp_path, options=PairOptions(fold=2))
    found = [named(pair, links) for links in (pair.seeds, pair.valid, test)]
    assert found == [{link} for link in parts.values()]
    with pytest.raises(InputError, match=r"no fold 1\. Choose one with --fold: 2"):
        read_pair(tmp_path)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("dbp15k/zh_en", (19388, 19572, 70414, 4050, 450, 10500)),
        ("openea/d_y_15k_v1", (15000, 15000, 30291, 3000, 1500, 10500)),
    ],
)
def test_public_benchmarks(benchmark_folder, name, counts):
    pair, test = read_pair(benchmark_folder(name))
    assert (*pair.sizes, *map(len, (pair.left.train, pair.seeds, pair.valid, test))) == counts


def test_a_folder_gives_names_and_attributes_and_can_do_without_its_seeds(tmp_path):
    write(tmp_path / "rel_triples_1", LEFT)
    write(tmp_path / "rel_triples_2", RIGHT)
    write(tmp_path / "attr_triples_1", [("ann", "born", '"1990-05-03"^^<http://x.org/date>')])
    write(tmp_path / "ent_links", [("ann", "A"), ("bob", "B")])
    pair, test = read_pair(tmp_path, seeds=False)
    assert pair.left.literals["value"].to_pylist() == ["1990-05-03"]
    assert (len(pair.known()), len(test)) == (0, 2)


def test_links_that_share_an_entity_never_validate():
    ring = [(n, "next", (n + 1) % 40) for n in range(40)]
    shared = [(n, m) for n in range(0, 20, 2) for m in (n, n + 1)]
    pair, _ = read_pair(ring, ring, shared + [(n, n) for n in range(20, 40)])
    assert len(pair.known()) == 40
    assert min(int(first) for first, _ in named(pair, pair.valid)) >= 20
