from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import dglkepa
from dglkepa.data.facts import Facts
from dglkepa.data.vocabulary import Vocabulary

VILLAGE = Path(__file__).parents[2] / "data" / "village.tsv"


@pytest.fixture(scope="session")
def village(tmp_path_factory):
    return dglkepa.fit(VILLAGE, dim=32, epochs=40, out=tmp_path_factory.mktemp("village"))


@pytest.fixture(scope="session")
def on_a_line():
    """Makes a TransE run whose entity i lies at (i, 1), and whose relation j adds (j + 1, 0).

    The distance of (h, j, t) is then |h + j + 1 - t|.
    """

    def make(entities, relations, display_names=None, **splits):
        arrays = {name: np.array(rows, dtype=np.int64) for name, rows in splits.items()}
        names = Vocabulary(entities, "entity"), Vocabulary(relations, "relation")
        facts = Facts(*names, **arrays, display_names=display_names or {})
        run = dglkepa.fit(
            facts, recipe=dglkepa.Recipe(model="transe", dim=2, epochs=1), refit=False
        )
        with torch.no_grad():
            run.model.entities["embedding"][:] = torch.tensor(
                [(i, 1) for i in range(len(entities))]
            )
            run.model.relation[:] = torch.tensor([(j + 1, 0) for j in range(len(relations))])
        return dglkepa.Run(replace(run.state, learnt=None))

    return make
