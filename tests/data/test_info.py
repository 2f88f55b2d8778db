import subprocess
import sys
from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "data"


def test_info_counts_the_village(cli):
    rows = [line.split("\t") for line in (DATA / "village.tsv").read_text().splitlines()]
    found = cli("info", DATA / "village.tsv", "--split", "0.1,0.2", "--json").json
    assert found["entities"] == len({name for row in rows for name in row[::2]})
    assert found["relations"] == len({row[1] for row in rows})
    assert found["triples"] == {"train": 1778, "valid": 254, "test": 509}  # a mirror came along


def test_the_village_is_what_its_generator_writes():
    written = subprocess.check_output([sys.executable, DATA / "make_village.py"], text=True)
    assert written == (DATA / "village.tsv").read_text()


def test_info_takes_the_reading_options_and_keeps_names_as_text(cli, write):
    facts = write("é;b;\x1b[2Jr\né;b;\x1b[2Jr\n".encode("cp1252"))
    names = write("é\tCafé\n".encode("cp1252"), "names.txt")
    out = cli("info", facts, "--columns", "1,3,2", "--encoding", "cp1252", "--names", names).out
    assert [r"\x1b[2Jr", "1", "Café", "b"] in [line.split() for line in out.splitlines()]
    assert "Duplicate rows dropped: 1 in train." in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--split", "half"], "--split takes"),
        (["--encoding", "klingon"], "--encoding klingon"),
        (["--names", "nowhere.txt"], "no file nowhere.txt"),
        (["--seed", "-1"], "seed"),
    ],
)
def test_bad_options_get_one_line(cli, arguments, message):
    outcome = cli("info", DATA / "village.tsv", *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_info_loads_neither_torch_nor_dgl():
    command = [sys.executable, "-X", "importtime", "-m", "dglkepa", "info", DATA / "village.tsv"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "pyarrow" in modules
    assert not modules & {"torch", "dgl"}
