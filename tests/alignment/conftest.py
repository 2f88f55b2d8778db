from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def twins():
    return ROOT / "data" / "twins"


@pytest.fixture(scope="session")
def twin_rows(twins):
    """The rows of the two graphs, the seeds and the test links."""
    return [
        [tuple(line.split("\t")) for line in (twins / f"{stem}.tsv").read_text().splitlines()]
        for stem in ("triples_1", "triples_2", "seeds", "test")
    ]
