import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from dglkepa.cli.main import main
from dglkepa.ops import threads

ROOT = Path(__file__).parent.parent

# Small graphs gain nothing from threads, which crawl on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def two_threads():
    """For the tests of kernels, which split their work between threads."""
    with threads(2):
        yield


@pytest.fixture(scope="session")
def benchmark_folder():
    """Finds a public data set beside the checkout, or skips."""

    def find(name):
        folder = ROOT.parent / "shared" / "data" / name
        if not folder.exists():
            pytest.skip(f"the {name} data set is not part of this repository and is absent")
        return folder

    return find


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a `dglkepa` command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dglkepa", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
