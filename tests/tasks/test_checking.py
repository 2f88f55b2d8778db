import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest

import dglkepa
from dglkepa import InputError, Run, dgl
from dglkepa.api import scorers
from dglkepa.data.facts import no_triples
from dglkepa.sampling.mistakes import corrupt
from dglkepa.tasks import checking
from tests.graphs import random_facts


def names(facts, triples):
    return {(facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in triples}


def listed(found):
    return [(each.head, each.relation, each.tail) for each in found]


def test_an_implied_fact_is_likely_and_nonsense_is_not(village):
    true, *false = village.score(
        [
            ("finger", "part_of", "body"),
            ("body", "part_of", "finger"),
            ("finger", "married_to", "May"),
            ("Leo_Acorn", "works_as", "Bea_Acorn"),
        ]
    )
    assert true.probability > 0.9
    assert max(each.probability for each in false) < 0.2


def test_the_false_share_moves_the_odds_by_bayes_rule(village):
    rows = [("Leo_Acorn", "married_to", "Pip_Acorn")]
    even, wary = (village.score(rows, share)[0].probability for share in (0.5, 0.9))
    assert wary / (1 - wary) == pytest.approx(even / (1 - even) / 9)
    for share in 0, 1, float("nan"):
        with pytest.raises(InputError, match="between 0 and 1"):
            village.score(rows, share)


def test_a_score_does_not_depend_on_the_other_rows(village):
    rows = sorted(names(village.facts, village.facts.test))
    alone = [village.score([row])[0].probability for row in rows[::50]]
    assert alone == pytest.approx(
        [each.probability for each in village.score(rows)[::50]], abs=1e-5
    )


def test_every_row_of_a_file_comes_back_in_order(village, cli, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("hand,part_of,limb\n=1+1,part_of,limb\nhand,part_of,limb\n")
    found = cli("score", village.folder, file, "--false-share", "0.2", "--json").json
    first, unknown, again = found["predictions"]
    assert first == again and first["known"]
    assert (unknown["problem"], unknown["distance"]) == ("unknown head '=1+1'", None)
    assert (found["false_share"], found["skipped"]) == (0.2, 1)

    for ending in "csv", "parquet":
        assert cli("score", village.folder, file, "--out", tmp_path / f"out.{ending}").code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as text:
        assert [row["head"] for row in csv.DictReader(text)] == ["hand", "'=1+1", "hand"]
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["head"][1].as_py() == "=1+1"


def test_a_file_is_replaced_only_when_told(village, cli, tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("mine")
    refused = cli("doubtful", village.folder, "--out", file)
    assert (refused.code, file.read_text()) == (2, "mine")
    assert cli("doubtful", village.folder, "--out", file, "--overwrite", "--top", 3).code == 0
    assert len(file.read_text().splitlines()) == 4
    assert list(tmp_path.iterdir()) == [file]


def test_planted_facts_lead_the_doubtful_list_whichever_split_they_are_in(village, tmp_path):
    facts, random = village.facts, np.random.default_rng(0)
    planted = corrupt(random.permutation(facts.train)[:40], facts.known(), facts, random)
    halves = np.array_split(random.permutation(planted), 2)
    train, test = (
        np.concatenate(each) for each in zip((facts.train, facts.test), halves, strict=True)
    )
    run = dglkepa.fit(replace(facts, train=train, test=test), dim=16, epochs=10, out=tmp_path)
    found = run.doubtful(40)
    assert all(len(set(listed(found)) & names(facts, half)) >= 14 for half in halves)
    assert [each.score for each in run.score(listed(found))] == pytest.approx(
        [each.score for each in found], abs=1e-4
    )
    assert found[0].probability < 0.5 < run.doubtful(9999)[1000].probability
    assert {each.relation for each in run.doubtful(relation="lives_in")} == {"lives_in"}


def test_the_doubtful_list_is_kept_until_the_run_changes(tmp_path, monkeypatch):
    first = dglkepa.fit(random_facts(0), dim=4, epochs=1, out=tmp_path).doubtful()
    with monkeypatch.context() as patch:
        patch.setattr(scorers, "judge_all", None)
        assert Run.load(tmp_path).doubtful() == first
    dglkepa.fit(random_facts(1), dim=4, epochs=1, out=tmp_path, overwrite=True)
    assert not list(tmp_path.glob("doubtful*"))


def test_a_large_graph_is_screened_and_its_suspects_are_judged_in_full(village, monkeypatch):
    whole = checking.judge_all(village.scorers.answering)
    monkeypatch.setattr(checking, "_MOST_IN_FULL", 500)
    monkeypatch.setattr(checking, "_SCREENING_WORK", 2_000_000)
    screened, worst = checking.judge_all(village.scorers.answering), whole.argsort()[:20]
    assert screened[worst] == pytest.approx(whole[worst], abs=1e-4)
    assert screened != pytest.approx(whole, abs=1e-2)


def test_hidden_facts_lead_the_missing_list(village):
    facts = village.facts
    run = Run(replace(village.state, facts=replace(facts, test=no_triples()), final_model=None))
    found = listed(run.missing(100))
    assert len(set(found)) == 100
    assert not set(found) & names(facts, run.facts.known())
    assert len(set(found) & names(facts, facts.test)) >= 55
    assert "each of 7 queries" in run.missing(queries=7).notes[0]


def test_missing_facts_of_one_relation_with_evidence(village, cli):
    found = cli("missing", village.folder, "--relation", "part_of", "--explain", "--json").json
    best, second = found["predictions"][:2]
    assert (best["head"], best["tail"], bool(best["evidence"])) == ("finger", "body", True)
    # No other is missing. This one is clear even with too few validation facts for probabilities.
    assert "probability" not in best
    assert best["score"] > second["score"] + 2.5


def test_the_relation_between_two_entities(village, cli):
    found = cli("predict", village.folder, "--head", "finger", "--tail", "body", "--json").json
    assert found["predictions"][0]["relation"] == "part_of"
    pair = {"head": "Leo_Acorn", "tail": "Bea_Acorn", "k": 99}
    assert "married_to" not in [each.relation for each in village.predict(**pair)]
    assert village.predict(**pair, include_known=True)[0].relation == "married_to"
    assert cli("predict", village.folder, "--head", "finger").code == 2


def test_a_file_of_queries_gives_what_each_gives_alone(village, cli, tmp_path):
    file = tmp_path / "queries.tsv"
    file.write_text(
        "?\tlives_in\tFrogmarsh\nfinger\tpart_of\t\nfingre\tpart_of\t?\nhand\tpart_of\tlimb\n"
    )
    found = cli("predict", village.folder, "--queries", file, "--top", 3, "--json").json
    alone = [
        *village.predict(relation="lives_in", tail="Frogmarsh", k=3),
        *village.predict(head="finger", relation="part_of", k=3),
    ]
    rows = found["predictions"]
    assert [(row["head"], row["relation"], row["tail"]) for row in rows[:6]] == listed(alone)
    assert [row["query"] for row in rows] == [1, 1, 1, 2, 2, 2, 3, 4]
    assert "unknown head" in rows[6]["problem"] and "no open end" in rows[7]["problem"]


def test_neighbours_worked_by_hand(on_a_line, cli, tmp_path):
    run = on_a_line(list("abcd"), ["r"], {"c": "Cee"}, train=[(0, 0, 1), (2, 0, 3)])
    run.save(tmp_path)
    found = cli("neighbours", tmp_path, "b", "--json").json["neighbours"]
    assert [each["entity"] for each in found] == ["c", "d", "a"]
    assert [each["similarity"] for each in found] == pytest.approx(
        [3 / 10**0.5, 4 / 20**0.5, 0.5**0.5]
    )
    assert found[0]["label"] == "Cee"


def test_node_types_are_respected():
    users = np.arange(60)
    graph = dgl.heterograph(
        {
            ("user", "likes", "film"): (users, users % 4),
            ("user", "knows", "user"): (users, (users + 4) % 60),
        }
    )
    run = dglkepa.fit(graph, dim=8, epochs=3)
    assert {each.entity[:4] for each in run.neighbours("film:0")} == {"film"}
    ends = {(each.head[:4], each.relation, each.tail[:4]) for each in run.missing(500)}
    assert ends <= {("user", "likes", "film"), ("user", "knows", "user")} and ends
    assert [each.relation for each in run.predict(head="user:0", tail="film:1")] == ["likes"]
    assert "node type" in run.score([("film:0", "likes", "film:1")])[0].problem
    assert run.classify().false > 0


@pytest.mark.parametrize("model", ["transe", "transh-pa", "transr", "transedge-cc"])
def test_a_graph_too_small_for_a_validation_set(model):
    run = dglkepa.fit([("a", "r", "b"), ("b", "s", "c")], model, dim=4, epochs=1)
    found = run.score([("a", "r", "c")])
    assert 0 < found[0].probability < 1
    assert "for want of validation triples" in str(found)
    assert len(run.doubtful()) == 2
    assert not set(listed(run.missing())) & set(listed(run.doubtful()))
    with pytest.raises(InputError, match="--valid"):
        run.classify()
