"""One relation of interest: its split, its figures among all pairs, and the list of those."""

import csv
from dataclasses import replace

import numpy as np
import pyarrow.parquet
import pytest

import dglkepa
from dglkepa import InputError, Run
from dglkepa.tasks import all_pairs, answers
from tests.graphs import VILLAGE

DRUGS, ILLS = 150, 20


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """A drug treats most of the ills whose gene it binds."""
    random, rows = np.random.default_rng(0), []
    for ill in range(ILLS):
        rows.append((f"Ill::{ill}", "involves", f"Gene::{ill}"))
    for drug in range(DRUGS):
        for gene in random.choice(ILLS, 3, replace=False):
            rows.append((f"Drug::{drug}", "binds", f"Gene::{gene}"))
            rows += [(f"Drug::{drug}", "treats", f"Ill::{gene}")] * (random.random() < 0.9)
    path = tmp_path_factory.mktemp("target") / "facts.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def run(file):
    return dglkepa.fit(file, target="treats", dim=8, epochs=5, out=file.parent / "run")


def test_only_the_target_is_held_out_and_measured(run, file, cli):
    facts, treats = run.facts, run.facts.relations.id("treats")
    assert set(facts.valid[:, 1]) == set(facts.test[:, 1]) == {treats}
    assert len(facts.test) == round(0.2 * (facts.known()[:, 1] == treats).sum())
    assert Run.load(run.folder).facts.target == (treats,)
    assert {each.relation for each in run.missing()} == {"treats"}
    given = dglkepa.fit(dglkepa.load(file), target="treats", dim=4, epochs=1, circles=0)
    assert list(given.evaluate().by_relation) == ["treats"] and len(set(given.facts.test[:, 1])) > 1
    refused = cli("train", file, "--out", run.folder, "--resume", "--target", "binds")
    assert "--target" in refused.err
    assert "treats" in cli("train", file, "--out", file.parent / "new", "--target", "treat").err


def test_the_areas_are_those_of_the_list_of_all_pairs(run, cli):
    found = cli("evaluate", run.folder, "--json").json["pairs"]
    facts, treats = run.facts, run.facts.relations.id("treats")
    earlier = np.concatenate([facts.train, facts.valid])
    earlier = earlier[earlier[:, 1] == treats]
    assert (found["true"], found["pairs"]) == (len(facts.test), DRUGS * ILLS - len(earlier))
    assert found["auroc"] > 0.97 and found["auprc"] > 0.55

    ranges, degrees = (
        facts.schema.ranges,
        np.bincount(earlier[:, ::2].ravel(), minlength=len(facts.entities)),
    )
    known, true = ({(h, t) for h, _, t in each.tolist()} for each in (earlier, facts.test))
    pairs = {
        (h, t): (1 + degrees[h]) * (1 + degrees[t]) for h in ranges["Drug"] for t in ranges["Ill"]
    }
    false = np.array([score for pair, score in pairs.items() if pair not in known | true])
    wins = [(1 + np.sign(pairs[pair] - false)).mean() / 2 for pair in true]
    assert found["by_degree"]["auroc"] == pytest.approx(np.mean(wins))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_all_pairs_go_to_a_file_in_parts_best_first(run, cli, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(all_pairs, "_PAIRS_AT_ONCE", 900)
    monkeypatch.setattr(answers, "_ROWS_AT_ONCE", 700)
    out = tmp_path / f"pairs.{ending}"
    assert cli("predict", run.folder, "--relation", "treats", "--all-pairs", "--out", out).code == 0
    if ending == "csv":
        rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    else:
        rows = pyarrow.parquet.read_table(out).to_pylist()
    known = (run.facts.known()[:, 1] == run.facts.relations.id("treats")).sum()
    assert len({(row["head"], row["tail"]) for row in rows}) == len(rows) == DRUGS * ILLS - known
    assert [-float(row["score"]) for row in rows] == sorted(-float(row["score"]) for row in rows)


def test_the_best_pairs_are_those_that_a_gene_joins(run):
    found = run.predict(relation="treats", all_pairs=True, k=5, explain=True)
    for answer in found:
        assert f"{answer.head} binds {answer.tail.replace('Ill', 'Gene')}" in str(
            answer.explanation
        )
    whole = run.predict(relation="treats", all_pairs=True)
    assert [replace(each, explanation=None) for each in found] == [whole[at] for at in range(5)]
    assert whole[::-700][0] == whole[-1]
    narrowed = run.predict(
        relation="treats", all_pairs=True, candidates=["Drug::0"], include_known=True
    )
    assert [each.head for each in narrowed] == ["Drug::0"] * ILLS


def test_too_many_pairs_are_refused_at_once(run, monkeypatch):
    monkeypatch.setattr(all_pairs, "MOST_PAIRS", 2999)
    with pytest.raises(InputError, match="3,000 pairs, and the limit is 2,999"):
        run.predict(relation="treats", all_pairs=True)


def test_all_pairs_expect_about_as_many_missing_facts_as_were_held_out():
    """The last fit's graph has a third more facts of the target than the backtest's."""
    data = VILLAGE.with_name("pharmacy")
    run = dglkepa.fit(data, target="treats", undirected="resembles", dim=32, epochs=60)
    expected = sum(each.probability for each in run.predict(relation="treats", all_pairs=True))
    assert 1 / 3 < expected / (len(run.facts.valid) + len(run.facts.test)) < 2
