import pytest

from dglkepa.ops import threads


@pytest.fixture(autouse=True, scope="module")
def two_threads():
    with threads(2):
        yield
