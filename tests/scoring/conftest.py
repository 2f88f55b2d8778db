import pytest

import dglkepa
from tests.graphs import VILLAGE


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """The village, with its test facts held out of the answers too."""
    facts = dglkepa.load(VILLAGE).facts
    return dglkepa.fit(facts, dim=16, epochs=20, refit=False, out=tmp_path_factory.mktemp("run"))
