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


def chains(count=300):
    """a -0-> b -1-> c -2-> d, and always a -3-> d. Only those last are held out."""
    a, b, c, d = np.arange(4 * count).reshape(4, count)
    links = [(a, b), (b, c), (c, d), (a, d)]
    *steps, closing = (np.column_stack([x, 0 * x + r, y]) for r, (x, y) in enumerate(links))
    train, valid, test = np.split(closing, 3)
    return numbered(4 * count, 4, np.concatenate([*steps, train]), valid, test)
