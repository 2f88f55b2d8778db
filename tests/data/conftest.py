import pytest

from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given."""

    def save(content, name="facts.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def named():
    """One of the sets of some facts, as sorted triples of names."""

    def names(facts, split="train"):
        rows = getattr(facts, split).tolist()
        return sorted(
            (facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in rows
        )

    return names


@pytest.fixture(scope="session")
def read(named):
    """All the true triples of an unsplit source, by name."""
    return lambda source, **options: named(read_facts(source, ReadOptions(split=(0, 0), **options)))
