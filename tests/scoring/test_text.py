"""Names, descriptions and attributes as evidence, on graphs whose structure says nothing."""

import json
import sys

import numpy as np
import pytest

import dglkepa
from dglkepa.errors import InputError
from dglkepa.lexical.model import TextModel

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
QUICK = {"dim": 8, "epochs": 2, "refit": False}


def write(folder, facts, header, nodes):
    """A third of the facts are valid, and a sixth are test."""
    files = {"train": facts[::2], "valid": facts[1::6] + facts[3::6], "test": facts[5::6]}
    for name, rows in (files | {"nodes": [header, *nodes]}).items():
        (folder / f"{name}.tsv").write_text(
            "".join("\t".join(map(str, row)) + "\n" for row in rows)
        )
    return folder


@pytest.fixture(scope="module")
def glossary(tmp_path_factory):
    """300 things, each of one of 60 kinds, which its description names. Ids say nothing."""
    random = np.random.default_rng(0)
    words = ["".join(each) for each in random.choice(list("abcdefghiklmnoprstu"), (500, 7))]
    kinds = random.integers(60, size=300)
    facts = [(f"n{100 + thing}", "is_a", f"n{kind}") for thing, kind in enumerate(kinds)]
    nodes = [(f"n{kind}", words[kind], "one of many kinds") for kind in range(60)]
    nodes += [
        (f"n{100 + at}", words[100 + at], f"a {words[kind]} with {words[400 + at % 100]}")
        for at, kind in enumerate(kinds)
    ]
    return write(tmp_path_factory.mktemp("glossary"), facts, ("id", "name", "description"), nodes)


@pytest.fixture(scope="module")
def run(glossary, tmp_path_factory):
    return dglkepa.fit(glossary, out=tmp_path_factory.mktemp("run"), **QUICK)


def tail_mrr(run):
    return run.evaluate().to_dict()["by_side"]["tail"]["with_circles"]["filtered"]["mrr"]


def test_descriptions_find_what_structure_cannot(run, glossary, cli, tmp_path):
    assert tail_mrr(run) > 0.9
    assert tail_mrr(dglkepa.Run.load(run.folder)) == tail_mrr(run)
    settings = "--dim=8", "--epochs=2", "--no-refit"
    plain = cli("train", glossary, "--out", tmp_path, "--no-names", *settings)
    assert plain.code == 0 and "the scorer reads" not in plain.err
    assert tail_mrr(dglkepa.Run.load(tmp_path)) < 0.3


def test_an_explanation_shows_the_shared_word(run):
    thing, _, kind = run.facts.test[0]
    thing, kind = run.facts.entities[thing], run.facts.entities[kind]
    (answer,) = run.predict(thing, "is_a", k=1, include_known=True, explain=True)
    texts = [each.text for each in answer.explanation.evidence if each.kind == "text"]
    assert answer.tail == kind and f'share "{run.facts.display_names[kind]}"' in texts[0]


def test_an_entity_with_a_description_and_no_facts_gets_answers(run, cli, tmp_path):
    kinds = {name: run.facts.display_names[name] for name in ("n3", "n14", "n15", "n26")}
    rows = [f"new {kind}\tanother {word} with spots\n" for kind, word in kinds.items()]
    (nodes := tmp_path / "new.tsv").write_text("".join(["id\tdescription\n", *rows]))
    assert cli("update", run.folder, "--nodes", nodes, "--out", tmp_path / "later").code == 0
    later = dglkepa.Run.load(tmp_path / "later")
    assert [later.predict(f"new {kind}", "is_a")[0].tail for kind in kinds] == list(kinds)


def test_numbers_that_go_together_are_evidence(tmp_path):
    """Spouses are born within days of each other. Nothing else tells who they are."""
    random = np.random.default_rng(0)
    days = np.datetime64("1900-01-01") + 100 * random.permutation(300)
    nodes = [(f"p{n}", day + random.integers(5)) for n, day in enumerate([*days, *days])]
    facts = [(f"p{n}", "married_to", f"p{300 + n}") for n in range(300)]
    run = dglkepa.fit(write(tmp_path, facts, ("id", "born"), nodes), **QUICK)
    scorer, true = run.scorers.measured, run.facts.test
    false = np.column_stack([true[:, :2], np.roll(true[:, 2], 1)])
    assert (scorer.log_odds(true) > scorer.log_odds(false)).mean() > 0.9


def test_texts_as_node_features_feed_an_encoder(glossary):
    run = dglkepa.fit(glossary, features="text", circles=0, dim=32, epochs=20, refit=False)
    assert run.recipe.encoder == "rgcn"
    assert run.evaluate().to_dict()["by_side"]["tail"]["filtered"]["mrr"] > 0.3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text_model": MODEL, "names": False}, "no effect with --no-names"),
        ({"text_model": MODEL, "bare": True}, "nothing to read"),
        ({"features": "text", "bare": True}, "nothing to read"),
        ({"text_model": MODEL}, "the `text` extra"),
    ],
)
def test_errors_come_before_training(glossary, settings, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    data = glossary / "train.tsv" if settings.pop("bare", False) else glossary
    with pytest.raises(InputError, match=message):
        dglkepa.fit(data, on_start=lambda _: pytest.fail("training began"), **settings)


def test_a_text_model_gives_meaning_and_its_vectors_stay_in_the_run(tmp_path, monkeypatch):
    pytest.importorskip("sentence_transformers")
    with pytest.raises(InputError, match="could not be loaded"):
        TextModel.load(tmp_path)
    kinds = {
        "fruit": "apple banana cherry grape lemon mango melon orange peach pear plum apricot",
        "vehicle": "car truck bus van tractor taxi lorry jeep motorcycle bicycle tram scooter",
        "animal": "dog cat horse lion tiger zebra wolf bear rabbit goat sheep monkey",
        "music": "piano violin guitar flute trumpet cello drum harp oboe banjo tuba clarinet",
        "weather": "rain snow fog hail storm wind thunder frost drizzle sunshine cloud hurricane",
        "clothing": "shirt trousers jacket skirt coat sock hat scarf glove dress sweater jeans",
    }
    facts = [(thing, "is_a", kind) for kind, things in kinds.items() for thing in things.split()]
    data = write(tmp_path, facts, ("id", "name"), [(kind, kind) for kind in kinds])
    run = dglkepa.fit(data, text_model=MODEL, out=tmp_path / "run", **QUICK)
    assert tail_mrr(run) > 0.8

    ranked, gone = tail_mrr(run), [("dog", "is_a", "animal"), ("tuba", "is_a", "music")]
    (nodes := tmp_path / "new.tsv").write_text("id\tname\nn1\tpineapple\n")
    run.update(remove=gone, nodes=nodes, out=tmp_path / "later")

    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    again, later = (dglkepa.Run.load(tmp_path / name) for name in ("run", "later"))
    assert tail_mrr(again) == ranked
    assert later.predict("pineapple", "is_a")[0].tail == "fruit"
    assert len(later.state.learnt.to_tensors()["text model:rows"]) == len(later.facts.entities)
    answers = again.predict("apple", "is_a", k=3, include_known=True, explain=True)
    assert answers[0].tail == "fruit" and json.dumps(answers.to_dict())
