import re

import pytest

from tests.graphs import VILLAGE

METRICS = {"mrr", "mr", "hits@1", "hits@3", "hits@10"}


def test_train_evaluate_and_predict(cli, tmp_path):
    trained = cli(
        "train",
        VILLAGE,
        "--out",
        tmp_path,
        "--dim",
        16,
        "--epochs",
        4,
        "--set",
        "rate=0.2",
        "--json",
    ).json
    assert (trained["epochs"], trained["dim"]) == (4, 16)
    assert trained["train_seconds"] > 0
    assert trained["ranked"] == cli("info", VILLAGE, "--json").json["triples"]["test"]

    evaluated = cli("evaluate", tmp_path, "--json").json
    assert evaluated["filtered"].keys() == evaluated["raw"].keys() == METRICS
    assert evaluated.items() <= trained.items()
    assert "married_to" in cli("evaluate", tmp_path, "--by-relation").out

    query = "predict", tmp_path, "--tail", "hand", "--relation", "part_of", "--top", 3
    found = cli(*query, "--json").json["predictions"]
    assert [(each["relation"], each["tail"]) for each in found] == [("part_of", "hand")] * 3
    assert [-each["score"] for each in found] == sorted(-each["score"] for each in found)
    assert "3. " in cli(*query, "--explain").out


def test_a_graph_too_small_to_split_trains_and_says_that_nothing_was_ranked(cli, tmp_path):
    (tmp_path / "tiny.tsv").write_text("a\tr\tb\nb\tr\tc\n")
    trained = cli(
        "train", tmp_path / "tiny.tsv", "--out", tmp_path / "run", "--epochs", 3, "--json"
    )
    assert trained.json["ranked"] == 0
    assert "no test triples" in cli("evaluate", tmp_path / "run").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "absent.tsv", "--out", "run"], "absent.tsv"),
        (["train", "short.tsv", "--out", "run"], "line 2"),
        (["train", VILLAGE, "--out", "."], "other files"),
        (["train", VILLAGE, "--out", "short.tsv/run"], "short.tsv"),
        (["train", VILLAGE, "--out", "run", "--model", "transz"], "transz"),
        (["train", VILLAGE, "--out", "run", "--dim", "-1"], "dim"),
        (["train", VILLAGE, "--out", "run", "--dim", "big"], "--dim"),
        (["train", VILLAGE, "--out", "run", "--set", "out=x"], "'out'"),
        (["evaluate", "run"], "no checkpoint yet"),
        (["predict", ".", "--head", "a", "--relation", "r"], "not a run"),
    ],
)
def test_bad_input_gets_one_plain_message(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.tsv").write_text("a\tr\tb\nc\tr\n")
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_help_groups_the_commands_and_each_example_parses(cli):
    from typer.main import get_command

    from dglkepa.cli.main import COMMANDS, app

    listing, commands = cli("--help").out, get_command(app).commands
    for job, examples in COMMANDS.items():
        for function, example in examples.items():
            name = function.__name__
            assert f"\n  {name} " in listing.partition(f"{job}:")[2].partition("\n\n")[0]
            assert f"dglkepa {name} {example}" in cli(name, "--help").out
            commands[name].make_context(name, example.split())


def test_progress_names_the_training_and_the_time_left(cli, tmp_path):
    said = cli("train", VILLAGE, "--out", tmp_path, "--epochs", 6, "--set", "circles=0").err
    assert re.search(r"^training, epoch .* 0:\d\d:\d\d left$", said, re.MULTILINE)
    assert "readout" not in said


def test_the_version_is_the_installed_one(cli):
    from importlib.metadata import version

    outcome = cli("--version")
    assert (outcome.code, outcome.out) == (0, f"dglkepa {version('dglkepa')}\n")
