"""Taking in new facts and entities, and a run on another graph."""

import shutil
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import dglkepa
from dglkepa import InputError, Run
from dglkepa.data.changes import changed
from dglkepa.data.graph import to_heterograph
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from tests.graphs import VILLAGE


def club(people, prefix=""):
    """Each person is in one of eight teams, and lives in that team's town."""
    facts = [(f"{prefix}t{n}", "based_in", f"{prefix}town{n}") for n in range(8)]
    for n in people:
        name = f"{prefix}p{n}"
        facts += [(name, "plays_for", f"{prefix}t{n % 8}"), (name, "likes", f"{prefix}c{n % 8}")]
        facts.append((name, "lives_in", f"{prefix}town{n % 8}"))
    return facts


NEWCOMERS = [fact for fact in club(range(500, 508))[8:] if fact[1] != "lives_in"]


def named(facts, triples):
    return {(facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in triples}


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    nodes = [("id", "name", "description"), ("p3", "Zebedee", "keeps xylophones")]
    nodes = write(tmp_path_factory.mktemp("nodes") / "nodes.tsv", nodes)
    folder = tmp_path_factory.mktemp("club")
    return dglkepa.fit(club(range(200)), nodes=nodes, dim=16, epochs=30, out=folder)


class Scaled(dglkepa.nn.EdgeModel):
    def edge_udf(self, edges):
        residual = edges.src["embedding"] + self.relation_vectors(edges) - edges.dst["embedding"]
        return {"distance": 2 * residual.square().sum(1)}


def homes_found(run, **keywords):
    best = [run.predict(f"p{n}", "lives_in", k=1, **keywords)[0].tail for n in range(500, 508)]
    return sum(town == f"town{n % 8}" for n, town in enumerate(best, 500))


def test_a_new_entity_is_answered_with_its_new_facts_as_reasons(run, cli, tmp_path):
    before = files(run.folder)
    week = write(tmp_path / "week.tsv", NEWCOMERS)
    found = cli("update", run.folder, week, "--out", tmp_path / "new", "--json").json
    assert (found["added"], found["new_entities"]) == (16, 8)
    assert files(run.folder) == before
    new = Run.load(tmp_path / "new")
    assert homes_found(new) == homes_found(new, circles=False) == 8
    (best,) = new.predict("p500", "lives_in", k=1, explain=True)
    assert "p500 plays_for t4" in str(best.explanation) and best.few_facts == "head: 2"
    assert new.score(NEWCOMERS[:1])[0].known
    assert new.predict("p500", "lives_in") == run.update(NEWCOMERS).predict("p500", "lives_in")


@pytest.mark.parametrize(
    "how",
    [
        {"model": Scaled},
        {"model": "complex"},
        {"model": "transd-pa"},
        {"model": "transe", "recipe": "paper", "rate": 0.02, "batch_size": 64},
        {"encoder": "rgcn"},
    ],
    ids=lambda how: str(how.get("model", "encoder"))[-12:],
)
def test_any_model_fits_new_vectors_with_the_rest_held_still(how, tmp_path):
    old = dglkepa.fit(club(range(80)), dim=16, epochs=40, circles=0, refit=False, **how)
    old.update(NEWCOMERS, out=tmp_path)
    new = Run.load(tmp_path, type(old.model))
    assert homes_found(new, circles=False) >= 7
    still = [old.facts.entities.id(f"p{n}") for n in range(80)]
    for name, weight in old.model.state_dict().items():
        rows = still if name.startswith(("entities.", "entity_encoder.inputs")) else ...
        assert torch.equal(new.model.state_dict()[name][rows], weight[rows]), name


def test_removed_facts_stop_counting_and_leave_no_text(run, tmp_path):
    own = [fact for fact in club(range(200)) if fact[0] == "p3"]
    shutil.copytree(run.folder, tmp_path / "run")
    opened = Run.load(tmp_path / "run")
    opened.doubtful()
    moves = [("p5", "plays_for", "t6"), ("p5", "likes", "c6")]
    gone = [("Zebedee", *fact[1:]) for fact in own] + club([5])[8:]
    opened.update(moves, gone, out=tmp_path / "run")
    new = Run.load(tmp_path / "run")
    assert "p3" not in new.facts.entities and not len(new.facts.literals)
    for name, content in files(tmp_path / "run").items():
        assert not name.startswith(("doubtful", "optimiser"))
        assert not any(text in content for text in (b'"p3"', b"Zebedee", b"xylophones")), name
    for circles in True, False:
        assert new.predict("p5", "lives_in", circles=circles)[0].tail == "town6"
    with pytest.raises(InputError, match="has changed since it was opened"):
        opened.update(NEWCOMERS, out=tmp_path / "run")


@pytest.mark.parametrize(
    ("added", "removed", "cause"),
    [
        ([("p1", "likes")], None, "Give triples"),
        ([("p1", "like", "c2")], None, "Nearest names: 'likes'"),
        ([("p1", "likes", "c2"), ("p1", "likes", "")], None, "empty tail"),
        (None, [("p1", "likes", "c2")], "none of the facts to remove"),
        ([("p1", "likes", "c1")], [("p1", "likes", "c1")], "both to add and to remove"),
        (None, club(range(200)), "every training fact"),
        (None, None, "Give facts"),
    ],
)
def test_bad_input_changes_nothing(run, added, removed, cause):
    before = files(run.folder)
    with pytest.raises(InputError, match=cause):
        run.update(added, removed, out=run.folder)
    assert files(run.folder) == before


def test_a_new_relation_is_refused_with_a_command_that_works(run, cli, tmp_path):
    week = write(tmp_path / "week.tsv", [("p1", "coaches", "t1"), ("p900", "coaches", "t2")])
    refusal = cli("update", run.folder, week, "--out", tmp_path / "new").err
    command = refusal.split("dglkepa ")[-1].split()
    command = [{"FACTS": week, "NEW": tmp_path / "new"}.get(word, word) for word in command]
    assert cli(*command, "--epochs", 1, "--set", "circles=0").code == 0
    facts = Run.load(tmp_path / "new").facts
    assert len(facts.known()) == len(run.facts.known()) + 2
    assert ("p900", "coaches", "t2") in named(facts, facts.train)


def test_no_figure_is_on_facts_that_an_update_brought(run):
    seen = sorted(named(run.facts, run.facts.test))[:10]
    assert run.update(seen).evaluate().ranked == len(run.facts.test) - 10
    whole = run.update(club(range(201)))
    assert named(whole.facts, whole.facts.test) == named(run.facts, run.facts.test)
    assert whole.evaluate().in_train == 0


def test_updates_add_up_to_advice_to_train_again(run):
    first = run.update(club(range(300, 330)))
    second = first.update(club(range(330, 360)))
    assert "pay" not in first.facts.notes[-1] and "180 facts" in second.facts.notes[-1]


def test_a_false_triple_is_never_offered(run):
    new = run.update([(*fact, "1") for fact in NEWCOMERS] + [("p500", "lives_in", "town4", "-1")])
    lists = (
        new.predict("p500", "lives_in"),
        new.missing(),
        new.predict(None, "lives_in", all_pairs=True),
    )
    for found in lists:
        assert ("p500", "town4") not in {(each.head, each.tail) for each in found}
    assert ("p501", "town5") in {(each.head, each.tail) for each in lists[1]}


def test_a_copy_of_the_last_fit_says_that_it_has_seen_the_test_facts(run):
    assert dglkepa.evaluate(deepcopy(run.model), run.facts).in_train == len(run.facts.test)
    assert dglkepa.evaluate(run.model, run.facts).filtered == run.evaluate().filtered


def test_types_names_and_ids_in_several_types(tmp_path):
    header = ("head", "head_type", "relation", "tail", "tail_type")
    rows = [(str(n), "user", "buys", str(n % 3), "item") for n in range(6)]
    facts = read_facts(write(tmp_path / "old.tsv", [header, *rows]), ReadOptions(split=(0, 0)))
    typed = write(tmp_path / "typed.tsv", [header, ("7", "user", "buys", "1", "item")])
    for source in typed, [("7", "buys", "1")], [("user:7", "buys", "item:1")]:
        new = changed(facts, source, None, ReadOptions()).facts
        assert named(new, new.train) - named(facts, facts.train) == {("user:7", "buys", "item:1")}
        assert new.schema.node_counts == {"item": 3, "user": 7}
    nodes = write(tmp_path / "nodes.tsv", [("id", "name", "type"), ("9", "Kettle", "item")])
    new = changed(facts, None, None, ReadOptions(nodes=nodes)).facts
    assert new.display_names == {"item:9": "Kettle"} and new.entities[3] == "item:9"
    assert named(new, new.train) == named(facts, facts.train)
    assert to_heterograph(new).num_nodes("item") == 4
    write(nodes, [("id", "name", "type"), ("9", "Teapot", "item")])
    renamed = changed(new, None, None, ReadOptions(nodes=nodes)).facts
    assert renamed.literals["value"].to_pylist() == [*renamed.display_names.values()] == ["Teapot"]


@pytest.fixture
def towns(tmp_path):
    people = [(f"p{n}", f"Person {n}", "Person") for n in range(4)]
    nodes = write(tmp_path / "old.tsv", [("id", "name", "type"), *people, ("t", "Rome", "Town")])
    facts = [(f"p{n}", "lives_in", "t") for n in range(4)]
    return read_facts(facts, ReadOptions(nodes=nodes, split=(0, 0)))


def test_a_new_node_may_be_called_by_its_display_name(towns, tmp_path):
    nodes = write(tmp_path / "nodes.tsv", [("id", "name", "type"), ("u", "Paris", "Town")])
    new = changed(towns, [("p1", "lives_in", "Paris")], None, ReadOptions(nodes=nodes)).facts
    assert {*new.entities} - {*towns.entities} == {"u"} and new.display_names["u"] == "Paris"
    assert ("p1", "lives_in", "u") in named(new, new.train)


def test_an_entity_with_no_type_takes_one_later(towns, tmp_path):
    nodes = write(tmp_path / "nodes.tsv", [("id", "description"), ("n", "a baker")])
    untyped = changed(towns, None, None, ReadOptions(nodes=nodes)).facts
    assert "until they get a node type" in untyped.notes[-1]
    write(nodes, [("id", "type"), ("n", "Person")])
    for facts, options in (None, ReadOptions(nodes=nodes)), ([("n", "lives_in", "t")], None):
        new = changed(untyped, facts, None, options or ReadOptions()).facts
        assert new.entities.id("n") in new.schema.ranges["Person"]
        assert new.schema.edge_types == towns.schema.edge_types


def test_a_fact_turned_round_is_pointed_out(towns):
    new = changed(towns, [("t", "lives_in", "p1")], None, ReadOptions()).facts
    assert "Town lives_in Person" in new.notes[-1]


def test_a_file_of_names_renames_any_entity(towns, tmp_path):
    names = write(tmp_path / "names.tsv", [("t", "Roma")])
    new = changed(towns, None, None, ReadOptions(display_names=names)).facts
    assert new.display_names == towns.display_names | {"t": "Roma"}


def test_rdf_describes_a_new_entity(towns, tmp_path):
    (nodes := tmp_path / "nodes.nt").write_text(
        '<urn:x:y> <http://www.w3.org/2000/01/rdf-schema#label> "Why" .\n'
    )
    new = changed(towns, None, None, ReadOptions(nodes=nodes)).facts
    assert "urn:x:y" in new.entities and new.display_names["urn:x:y"] == "Why"


def test_a_held_out_fact_joins_its_new_mirror_in_train():
    pairs = [(f"a{n}", f"b{n % 5}") for n in range(9)]
    rows = [(a, "child_of", b) for a, b in pairs] + [(b, "parent_of", a) for a, b in pairs[2:]]
    facts = read_facts(rows, ReadOptions(split=(0, 0)))
    facts = replace(facts, train=facts.train[2:], test=facts.train[:2])
    new = changed(facts, [("b0", "parent_of", "a0")], None, ReadOptions()).facts
    assert named(new, new.test) == {("a1", "child_of", "b1")}
    assert named(new, new.known()) == {*rows, ("b0", "parent_of", "a0")}


def test_a_graph_that_may_hold_out_removed_facts_is_cautioned(run):
    later = run.update(remove=sorted(named(run.facts, run.facts.train))[-2:])
    assert "removed 2 facts" in later.apply_to(club(range(200))).facts.notes[-1]


def test_saving_an_older_run_does_not_undo_an_update(run, tmp_path):
    older = Run.load(shutil.copytree(run.folder, tmp_path / "run"))
    Run.load(older.folder).update(NEWCOMERS, out=older.folder)
    with pytest.raises(InputError, match="changed since it was opened"):
        older.save(older.folder)
    assert "p500" in Run.load(older.folder).facts.entities


FACTS = st.tuples(*(st.sampled_from(each) for each in ("abcdefgh", "rs", "abcdefgh")))


@settings(max_examples=60)
@given(st.sets(FACTS, min_size=1), st.sets(FACTS, min_size=1), st.sets(FACTS))
def test_a_change_is_the_union_and_the_difference_of_sets(old, added, removed):
    def once(triples):
        return {(min(h, t), r, max(h, t)) if r == "s" else (h, r, t) for h, r, t in triples}

    old |= {("x", "r", "y"), ("x", "s", "y")}
    facts = read_facts(sorted(old), ReadOptions("1,2,3", undirected="s", split=(0.2, 0.2)))
    removed = [fact for fact in sorted(removed) if once([fact]) <= once(old) - once(added)]
    if len(facts.undirected) > 1:
        return
    change = changed(facts, sorted(added), removed or None, ReadOptions("1,2,3"))
    new, expected = change.facts, once(old | added) - once(removed)
    assert once(named(new, new.known())) == expected and len(new.known()) == len(expected)
    assert set(new.entities) == {name for fact in expected for name in fact[::2]}
    assert [facts.entities.ids.get(name, -1) for name in new.entities] == change.rows.tolist()


def test_a_run_answers_on_a_graph_of_other_entities(run, cli, tmp_path):
    other = [fact for fact in club(range(100), "other_") if fact[1] != "likes"]
    hidden = [fact for fact in other if fact[1] == "lives_in"][:20]
    write(tmp_path / "train.txt", [fact for fact in other if fact not in hidden])
    write(tmp_path / "test.txt", hidden)
    found = cli("evaluate", run.folder, "--on", tmp_path, "--json").json
    assert found["ranked"] == 20 and found["filtered"]["mrr"] > 0.5
    assert found["with_circles"]["filtered"]["mrr"] > 0.9
    run.apply_to(tmp_path).save(tmp_path / "run")
    new = Run.load(tmp_path / "run")
    assert new.missing(1) and new.doubtful(1) and new.rules() and new.neighbours("other_p1")
    assert (
        new.update([("ann", "plays_for", "other_t2")]).predict("ann", "lives_in")[0].tail
        == "other_town2"
    )
    with pytest.raises(InputError, match="no relation 'owns'"):
        run.apply_to([*other, ("a", "owns", "b")])


def test_ranks_among_given_negatives_are_those_of_predict(cli, tmp_path):
    run = dglkepa.fit(VILLAGE, dim=4, epochs=1, circles=0, refit=False, out=tmp_path / "run")
    facts, random = run.facts, np.random.default_rng(0)
    known, rows, ranks = named(facts, facts.known()), [], []
    tests = {
        fact[:2]: fact
        for fact in sorted(named(facts, facts.test))
        if facts.relations.id(fact[1]) not in facts.undirected
    }
    for head, relation, tail in list(tests.values())[:30]:
        drawn = {facts.entities[n] for n in random.integers(len(facts.entities), size=9)} - {head}
        false = sorted(name for name in drawn if (head, relation, name) not in known)
        listed = run.predict(head, relation, include_known=True, candidates=[tail, *false])
        ranks.append(1 + [each.tail for each in listed].index(tail))
        rows += [(head, relation, tail, name) for name in false]
    path = write(tmp_path / "ogb.tsv", [("head", "relation", "tail", "tail_neg"), *rows])
    found = cli("evaluate", run.folder, "--negatives", path, "--json").json
    assert found["ranked"] == 30 and list(found["by_side"]) == ["tail"]
    assert found["filtered"]["mr"] == pytest.approx(np.mean(ranks))
    head, relation, tail = rows[0][:3]
    false = run.evaluate(
        negatives=[(head, relation, row[3]) for row in rows if row[:3] == rows[0][:3]]
    )
    assert ranks[0] in 1 / false.each


def test_the_scorer_ranks_among_given_negatives(run):
    tests = sorted(fact for fact in named(run.facts, run.facts.test) if fact[1] == "lives_in")
    false = [(*fact[:2], f"town{n}") for fact in tests for n in range(8) if f"town{n}" != fact[2]]
    found = run.evaluate(negatives=false).by_side["tail"]
    assert found["with_circles"]["filtered"]["mrr"] > 0.9
