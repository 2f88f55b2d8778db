"""Every command that takes data hands the same reading options to the one reader."""

from pathlib import Path

import pytest

import dglkepa
from dglkepa import InputError
from tests.graphs import VILLAGE, random_facts

NEW_FLAGS = [("--nodes", "n.csv"), ("--undirected", "a"), ("--no-types",), ("--skip-bad-lines",)]


@pytest.fixture
def reads(monkeypatch):
    """The source and the options of the first read, which ends the command."""
    calls = []

    def read(source, options=None):
        calls.append((source, options))
        raise InputError("Read no further.")

    for module in "api.loading", "data.summary", "data.sources":
        monkeypatch.setattr(f"dglkepa.{module}.read_facts", read)
    return calls


@pytest.mark.parametrize(
    "command",
    [
        "info",
        "analyze",
        "report --out page.html",
        "train --out run",
        "partition --out parts",
        "tune --out tuned.json",
        "compare --models transe",
    ],
)
def test_a_command_passes_on_its_files_and_options(command, cli, reads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "--nodes n.csv --nodes m.csv --undirected a,b --no-types --skip-bad-lines --names x"
    assert "no further" in cli(*command.split(), "one.tsv", "two.tsv", *flags.split()).err
    ((source, options),) = reads
    assert source == ("one.tsv" if "compare" in command else ["one.tsv", "two.tsv"])
    assert options.nodes == [Path("n.csv"), Path("m.csv")]
    assert (options.undirected, options.types, options.skip_bad_lines) == ("a,b", False, True)
    assert options.display_names == Path("x")


@pytest.mark.parametrize(
    "call",
    [
        dglkepa.fit,
        dglkepa.tune,
        lambda data, **reading: dglkepa.partition(data, 2, "parts", **reading),
        lambda data, **reading: dglkepa.compare(data, ["transe"], **reading),
    ],
)
def test_a_function_takes_the_keywords_of_load(call, reads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reading = {"nodes": "n.csv", "undirected": ["a"], "types": False, "split": (0.2, 0.3)}
    with pytest.raises(InputError, match="no further"):
        call("one.tsv", **reading)
    assert vars(reads[0][1]).items() >= reading.items()


def test_data_that_is_read_already_refuses_every_option(cli, tmp_path):
    run, parts, out = tmp_path / "run", tmp_path / "parts", ("--out", tmp_path / "out")
    dglkepa.fit(random_facts(0), dim=4, epochs=1, circles=0, out=run)
    dglkepa.partition(random_facts(0), 1, parts)
    for command in ("train", parts), ("train", parts, "--hosts", "hosts.txt"), ("report", run):
        for flag in NEW_FLAGS:
            assert f"{flag[0]} cannot apply" in cli(*command, *out, *flag).err
    with pytest.raises(InputError, match="--undirected cannot apply"):
        dglkepa.fit(dglkepa.load(VILLAGE), undirected="knows")
