import csv
import json
import random
from itertools import pairwise

import networkx as nx
import pandas
import pyarrow.parquet
import pytest
import torch

import dglkepa
from dglkepa.alignment.objectives import side_by_side
from dglkepa.alignment.recipe import alignment_recipe
from dglkepa.alignment.twins import relation_twins
from dglkepa.data.alignment import PairOptions, read_pair
from dglkepa.errors import InputError
from dglkepa.nn import MODELS

QUICK = {"model": "none", "names": False}


def hits(*arguments, **settings):
    return dglkepa.align(*arguments, **settings).to_dict()["hits@1"]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_command_names_every_unmatched_entity_of_both_graphs(cli, twins, twin_rows, tmp_path):
    found = cli("align", twins, "--no-names", "--out", tmp_path / "run", "--json").json
    assert 0.95 < found["hits@1"] <= found["mrr"] <= found["hits@10"]
    assert found["hits@1_among_all"] > 0.95
    assert found["precision"] > 0.97
    assert found["recall"] > 0.9
    assert found["validation_hits@1"] == max(
        each["validation_hits@1"] for each in found["decodings"].values()
    )

    rows = read_csv(tmp_path / "run" / "matches.csv")
    *graphs, seeds, _ = twin_rows
    for side, triples in enumerate(graphs):
        unmatched = {end for row in triples for end in row[::2]} - {link[side] for link in seeds}
        assert sorted(row["entity"] for row in rows if row["graph"] == str(side + 1)) == sorted(
            unmatched
        )
    for row in rows:
        is_match = float(row["confidence"]) >= found["threshold"]
        expected = ("match", row["best_candidate"]) if is_match else ("no match", "")
        assert (row["verdict"], row["match"]) == expected
    matched = {(row["entity"], row["match"]) for row in rows if row["match"]}
    assert matched == {link[::-1] for link in matched}
    assert json.loads((tmp_path / "run" / "run.json").read_text())["format_version"] == 2


@pytest.mark.parametrize("recipe", ["fast", "best"])
def test_test_links_change_nothing(twin_rows, tmp_path, recipe):
    *given, test = twin_rows
    wrong = [(left, test[at - 1][1]) for at, (left, _) in enumerate(test[:50])]
    written = set()
    for number, links in enumerate((test, wrong, None)):
        out = tmp_path / str(number)
        settings = {"epochs": 2, "bootstrap_from": 1, "bootstrap_cosine": 0.2, "dim": 16}
        dglkepa.align(*given, test=links, out=out, recipe=recipe, **settings)
        written.add((out / "matches.csv").read_bytes())
    assert len(written) == 1


def test_the_paper_recipe_starts_as_xavier_does(twins):
    pair, _ = read_pair(twins)
    recipe = alignment_recipe("paper", pair, {"dim": 200})
    relations = len(pair.left.relations) + len(pair.right.relations)
    for count, length in (
        (sum(pair.sizes), recipe.start_length),
        (relations, recipe.relation_length),
    ):
        rows = torch.nn.init.xavier_normal_(torch.empty(count, 200), generator=torch.manual_seed(0))
        assert length == pytest.approx(rows.norm(dim=1).mean().item(), rel=0.05)
    assert alignment_recipe("paper", pair, {"start_length": 1}).start_length == 1


def test_names_that_mislead_do_no_harm(twin_rows):
    left, right, seeds, test = twin_rows
    # The second graph takes the first one's names, for other things.
    own = sorted({end for row in right for end in row[::2]})
    taken = [*sorted({end for row in left for end in row[::2]}), *map(str, range(50))]
    random.Random(0).shuffle(taken)
    name = dict(zip(own, taken, strict=False))
    right = [(name[head], relation, name[tail]) for head, relation, tail in right]
    seeds, renamed = ([(a, name[b]) for a, b in links] for links in (seeds, test))
    usual = hits(*twin_rows[:3], test=test, **QUICK)
    misled = dglkepa.align(left, right, seeds, test=renamed, model="none")
    assert misled.matches == dglkepa.align(left, right, seeds, **QUICK).matches
    assert misled.to_dict()["hits@1"] == pytest.approx(usual, abs=0.01)
    assert "are not used" in misled.to_dict()["notes"][-1]
    assert "confirm almost none" in dglkepa.align(left, right, model="none").to_dict()["notes"][-1]


def test_equal_numbered_ids_do_not_break_ties():
    star = [(f"leaf{number}", "on", "hub") for number in range(15)]
    test = [(leaf, leaf) for leaf, _, _ in star]
    found = dglkepa.align(star, star, [("hub", "hub")], test=test, epochs=2)
    assert found.links() == []
    assert found.to_dict()["hits@1"] < 0.3


@pytest.mark.parametrize("settings", [{}, QUICK])
def test_a_tiny_graph_with_one_seed(settings):
    family = [
        ("ann", "mother_of", "bob"),
        ("bob", "works_at", "mill"),
        ("mill", "in", "town"),
        ("town", "in", "vale"),
        ("vale", "in", "land"),
    ]
    other = [(head.upper(), f"is_{relation}", tail.upper()) for head, relation, tail in family]
    found = dglkepa.align(family, other, [("ann", "ANN")], **settings | {"names": False})
    assert sorted(found.links()) == [
        (n, n.upper()) for n in ("bob", "land", "mill", "town", "vale")
    ]
    assert found.to_dict()["hits@1"] is None
    assert "too few seeds" in str(found)


def test_heterographs_and_data_frames(twin_rows):
    left, right, seeds, test = twin_rows
    first, second = (dglkepa.load(rows, split=(0, 0)) for rows in (left, right))
    frame = pandas.DataFrame(seeds, columns=["kg1", "kg2"])
    assert hits(first, second, frame, test=test, **QUICK) > 0.97
    assert hits(first[0], second[0], seeds, test=test, **QUICK) > 0.97
    bare = [
        dglkepa.dgl.heterograph({kind: g.edges(etype=kind) for kind in g.canonical_etypes})
        for g in (first[0], second[0])
    ]
    seeds, test = (
        [(first.entities.id(a), second.entities.id(b)) for a, b in links] for links in (seeds, test)
    )
    assert hits(*bare, seeds, test=test, **QUICK) > 0.97


@pytest.mark.parametrize("graph", [[("a", "r", "a")], [("a", "r", "b")]])
def test_nothing_left_to_match(graph, tmp_path):
    seeds = sorted({(end, end) for end in graph[0][::2]})
    assert dglkepa.align(graph, graph, seeds, out=tmp_path / "run").matches == []


def test_entities_with_no_partner_get_no_match(twin_rows):
    left, right, seeds, test = twin_rows
    gone = {link[side] for side in (0, 1) for link in test[side::4]}
    left, right = ([row for row in rows if not gone & set(row)] for rows in (left, right))
    found = dglkepa.align(left, right, seeds, skip_unknown=True, epochs=3, names=False)
    verdicts = {row.entity: row.verdict for row in found.matches}
    single = [
        link[1 - side] for side in (0, 1) for link in test[side::4] if link[1 - side] in verdicts
    ]
    assert sum(verdicts[name] == "no match" for name in single) > 0.8 * len(single) > 100
    right_ones = set(found.links()) & set(test)
    assert len(right_ones) > max(90, 0.85 * len(found.links()))


def test_votes_settle_what_structure_cannot():
    star = [(f"leaf{number}", "on", "hub") for number in range(3)]
    votes = [("leaf0", "leaf1", 0.9), ("leaf1", "leaf2", 0.8), ("leaf1", "leaf0", 0.1)]
    found = dglkepa.align(star, star, [("hub", "hub")], votes=votes)
    assert sorted(found.links()) == [("leaf0", "leaf1"), ("leaf1", "leaf2"), ("leaf2", "leaf0")]


def test_a_matcher_that_is_wrong_about_the_seeds_does_no_harm(twin_rows):
    left, right, seeds, test = twin_rows
    every = seeds + test
    votes = [(name, every[at - 1][1], 1) for at, (name, _) in enumerate(every)]
    assert hits(left, right, seeds, test=test, votes=votes, **QUICK) > 0.97


def test_rounds_of_bootstrapping_help(twin_rows):
    left, right, seeds, test = twin_rows
    without, with_it = (
        hits(left, right, seeds[:60], test=test, bootstrapping=on, **QUICK) for on in (False, True)
    )
    assert with_it > without + 0.2


@pytest.mark.parametrize("model", [*MODELS, "mtranse"])
def test_every_model_runs(twins, model):
    found = dglkepa.align(twins, model=model, epochs=1, dim=8, negatives=2, names=False)
    assert found.to_dict()["model"] == model
    assert found.to_dict()["hits@1"] > 0.9


@pytest.mark.parametrize("model", ["transedge-cp", "mtranse"])
def test_a_model_learns_to_match_without_propagation(twins, model):
    settings = {"propagation": False, "names": False, "epochs": 8, "dim": 32}
    assert hits(twins, model=model, **settings) > 0.3  # chance is 0.003


def test_names_stay_text(tmp_path):
    names = ["seed", "=1+1", "@x", "-2", 'a,"b"', "007", "nan", "no match", "東京"]
    chain = [(head, "next", tail) for head, tail in pairwise(names)]
    dglkepa.align(chain, chain, [("seed", "seed")], out=tmp_path / "run", **QUICK)
    exact = pyarrow.parquet.read_table(tmp_path / "run" / "matches.parquet").to_pydict()
    assert set(exact["entity"]) == set(exact["match"]) == set(names[1:])
    shown = {row["match"] for row in read_csv(tmp_path / "run" / "matches.csv")}
    assert shown == {"'=1+1", "'@x", "'-2", *names[4:]}


def test_out_is_never_lost(cli, twins, tmp_path, monkeypatch):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    command = "align", twins, "--model", "none", "--out", tmp_path
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in cli(*command, "--overwrite").err
    (tmp_path / "notes.txt").unlink()
    assert cli(*command).code == 0
    (tmp_path / "notes.txt").write_text("mine")
    before = contents()
    assert "--overwrite" in cli(*command, "--seed", 1).err

    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(pyarrow.parquet, "ParquetWriter", full_disk)
        assert cli(*command, "--seed", 1, "--overwrite").code == 2
    assert contents() == before
    assert cli(*command, "--seed", 1, "--overwrite").code == 0
    assert contents()["notes.txt"] == b"mine"
    assert json.loads(contents()["run.json"])["recipe"]["seed"] == 1


def test_another_kind_of_run_is_not_overwritten(twins, tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 1, "kind": "link prediction"}')
    with pytest.raises(InputError, match="not for alignment"):
        dglkepa.align(twins, out=tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "bootea"], "mtranse"),
        (["--recipe", "slow"], "fast"),
        (["--decoding", "greedy"], "sinkhorn"),
        (["--threshold", "2"], "threshold"),
        (["--set", "rounds=0"], "rounds"),
        (["--set", "out=x"], "none of that name"),
        (["--model", "none", "--no-propagation"], "nothing to match by"),
        (["--set", "warm_start=0.5"], "'warm_start' would have no effect"),
        (["--set", "circles=2"], "only for link prediction"),
        (["--model", "none", "--epochs", "3"], "the model is none"),
        (["--set", "margin=2"], "only for loss=margin"),
        (["--set", "transform_weight=2"], "only for mtranse"),
        (["--set", "diagonal=true"], "only for transr"),
        (["--no-bootstrapping", "--set", "bootstrap_from=2"], "only for bootstrapping"),
        (["--vote-columns", "1,2,3"], "only for --votes"),
        (["--no-names", "--text-model", "any"], "only for comparing names"),
        (["--no-seeds", "--seeds", "any"], "not both"),
        (["--base-1", "no iri"], "A base is an IRI"),
        (["--fold", "2"], "--fold would have no effect"),
        (["--undirected", "nowhere"], "Neither graph has a relation 'nowhere'"),
        (["--seeds", "missing.tsv"], "no file"),
    ],
)
def test_bad_options_exit_2(cli, twins, tmp_path, arguments, message):
    outcome = cli("align", twins, "--out", tmp_path / "run", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not (tmp_path / "run").exists()


def test_structure_alone_needs_seeds(cli, twins, tmp_path):
    command = "align", twins / "triples_1.tsv", twins / "triples_2.tsv", "--out", tmp_path
    assert "--seeds" in cli(*command, "--no-names").err
    assert "new matches" in cli(*command, "--seeds", twins / "seeds.tsv", "--model", "none").out


def test_relations_that_join_the_same_seeds_are_twins(twins):
    pair, _ = read_pair(twins)
    found = {
        pair.right.relations[right]: pair.left.relations[left]
        for right, left in enumerate(relation_twins(pair))
        if left >= 0
    }
    assert found["spouse"] == "married_to"
    assert found["birthplace"] == "born_in"
    assert "acted_in" not in found  # it is stated the other way round


@pytest.mark.parametrize(
    ("names", "by_name", "is_shared"),
    [("pq", True, True), ("pq", False, False), ("qp", True, False)],
)
def test_namesakes_are_twins_where_the_seeds_bear_the_names_out(names, by_name, is_shared):
    def graph(side, first, second):
        rows = [(0, first, 1), (1, second, 2), (2, "rare", 3)]
        return [(f"{side}{head}", name, f"{side}{tail}") for head, name, tail in rows]

    seeds = [(f"a{node}", f"b{node}") for node in range(3)]
    pair, _ = read_pair(graph("a", *"pq"), graph("b", *names), seeds, valid=[("a3", "b3")])
    twins = relation_twins(pair, by_name)
    found = {pair.right.relations[b]: pair.left.relations[a] for b, a in enumerate(twins) if a >= 0}
    assert found == dict(zip(names, "pq", strict=True)) | ({"rare": "rare"} if is_shared else {})


def test_undirected_facts_count_both_ways_however_they_are_stored():
    edges = list(nx.gnm_random_graph(60, 240, seed=0).edges)
    both_ways = [(f"a{h}", "knows", f"a{t}") for edge in edges for h, t in (edge, edge[::-1])]
    once = [(f"b{h}", "kennt", f"b{t}") for h, t in edges]
    turned = [row[:: (-1) ** at] for at, row in enumerate(once)]
    links = [(f"a{node}", f"b{node}") for node in range(60)]

    pair, _ = read_pair(both_ways, turned, links, options=PairOptions(undirected="kennt"))
    trained = side_by_side(pair, share_relations=True).train.tolist()
    assert len(trained) == 4 * len(edges)
    assert sorted(row[::-1] for row in trained) == sorted(trained)

    settings = {"test": links[15:], "undirected": ["kennt"], "epochs": 2, "dim": 8}
    first, second = (dglkepa.align(both_ways, b, links[:15], **settings) for b in (once, turned))
    assert first.to_dict()["hits@1"] == second.to_dict()["hits@1"] > 0.9
