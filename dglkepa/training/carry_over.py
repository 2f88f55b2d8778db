"""Starting from an earlier run, on a graph that has changed since."""

from dataclasses import replace

import numpy as np
import torch

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.training.progress import Weights
from dglkepa.training.store import PER_ENTITY


def carry_over(old: Weights, earlier: Facts, new: Weights, facts: Facts, reverse: bool) -> None:
    """Copy weights, or their optimiser state, into `new`: entities and relations go by name."""
    entities = torch.from_numpy(_new_ids(earlier.entities, facts.entities))
    relations = torch.from_numpy(_new_ids(earlier.relations, facts.relations))
    count = len(facts.relations)
    both_ways = torch.cat([relations, torch.where(relations < 0, -1, relations + count)])
    for name in new.keys() & old.keys():
        if name.startswith(PER_ENTITY):
            ids, rows = entities, len(facts.entities)
        elif ".linear_r." in name:
            ids, rows = both_ways, 2 * count
        elif name == "relation" or name.startswith("maps."):
            ids, rows = (both_ways, 2 * count) if reverse else (relations, count)
        elif new[name].shape == old[name].shape:
            new[name].copy_(old[name])
            continue
        else:
            raise InputError(
                f"The weight {name!r} changes its shape with the graph. To carry it over, keep "
                "weights that have a row for each relation in the model's `maps`."
            )
        new[name].view(rows, -1)[ids[ids >= 0]] = old[name].view(len(ids), -1)[ids >= 0]


def keep_earlier_split(earlier: Facts, facts: Facts) -> Facts:
    """`facts`, with no held-out triple that the earlier run trained on.

    A grown file splits differently. If that holds out such triples, every triple that both graphs
    have goes back to the split that it was in.
    """
    entities = _new_ids(earlier.entities, facts.entities)
    relations = _new_ids(earlier.relations, facts.relations)
    heads, kinds, tails = earlier.known().T
    old = np.stack([entities[heads], relations[kinds], entities[tails]], axis=1)
    triples = facts.known()
    _, labels = np.unique(np.concatenate([old, triples]), axis=0, return_inverse=True)
    before = np.full(labels.max() + 1, 3)
    np.minimum.at(before, labels[: len(old)], _split_numbers(earlier))
    before, now = before[labels[len(old) :]], _split_numbers(facts)
    leaked = np.count_nonzero((before == 0) & (now > 0) & ~_also_in_train(labels[len(old) :], now))
    if not leaked:
        return facts
    chosen = np.where(before < 3, before, now)
    train, valid, test = (_rows(triples, chosen == split) for split in range(3))
    note = (
        f"The earlier run trained on {leaked:,} of the held-out triples, so its split is kept for "
        f"the triples that it had: {len(train):,} train, {len(valid):,} valid, {len(test):,} test."
    )
    return replace(facts, train=train, valid=valid, test=test, notes=(*facts.notes, note))


def _also_in_train(labels: np.ndarray, splits: np.ndarray) -> np.ndarray:
    return np.isin(labels, labels[splits == 0])


def _rows(triples: Triples, mask: np.ndarray) -> Triples:
    return np.unique(triples[mask], axis=0)


def _split_numbers(facts: Facts) -> np.ndarray:
    return np.repeat(np.arange(3), [len(facts.train), len(facts.valid), len(facts.test)])


def _new_ids(old: Vocabulary, new: Vocabulary) -> np.ndarray:
    """For each old id, the new one, or -1."""
    return np.array([new.ids.get(name, -1) for name in old], dtype=np.int64)
