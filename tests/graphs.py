"""Small graphs for tests."""

from pathlib import Path

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.vocabulary import Vocabulary

VILLAGE = Path(__file__).parent.parent / "data" / "village.tsv"


def numbered(entities, relations, train, valid=(), test=(), **more):
    splits = (np.array(rows, np.int64).reshape(-1, 3) for rows in (train, valid, test))
    return Facts(
        Vocabulary([f"e{number}" for number in range(entities)], "entity"),
        Vocabulary([f"r{number}" for number in range(relations)], "relation"),
        *splits,
        **more,
    )


def random_facts(seed, entities=30, relations=3, count=200):
    random = np.random.default_rng(seed)
    rows = np.unique(random.integers([entities, relations, entities], size=(count, 3)), axis=0)
    rows = random.permutation(rows)
    held = max(1, len(rows) // 8)
    return numbered(entities, relations, rows[2 * held :], rows[:held], rows[held : 2 * held])
