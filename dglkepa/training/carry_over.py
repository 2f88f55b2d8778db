"""Starting from an earlier run, on a graph that has changed since."""

from dataclasses import replace

import numpy as np
import torch

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError
from dglkepa.training.progress import Weights
from dglkepa.training.store import PER_ENTITY

_NEW = 3
"""In place of a split's number, for a fact that the earlier run did not have."""


def carry_over(old: Weights, earlier: Facts, new: Weights, facts: Facts, reverse: bool) -> None:
    """Copy weights, or their optimiser state, into `new`: entities and relations go by name."""
    entities = torch.from_numpy(new_ids(earlier.entities, facts.entities))
    relations = torch.from_numpy(new_ids(earlier.relations, facts.relations))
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
    """`facts`, with no held-out fact that the earlier run learnt from, in either direction.

    A grown file splits differently. If that holds out such facts, every fact that both graphs have
    goes back to the split that it was in, and its mirrors go with it.
    """
    old_groups, groups = _mirror_groups(earlier, facts)
    # For each triple, the first of train (0), valid (1) and test (2) that has one of its group.
    before, now = np.full((2, max(old_groups.max(), groups.max()) + 1), _NEW)
    np.minimum.at(before, old_groups, _split_numbers(earlier))
    np.minimum.at(now, groups, _split_numbers(facts))
    before, now = before[groups], now[groups]
    leaked = np.count_nonzero(before < now)
    if not leaked:
        return facts
    chosen = np.where(before == _NEW, _split_numbers(facts), before)
    train, valid, test = (distinct(facts.known()[chosen == split]) for split in range(3))
    note = (
        f"The earlier run trained or validated on {leaked:,} of the held-out triples or their "
        "mirrors, so its split is kept for the triples that it had: "
        f"{len(train):,} train, {len(valid):,} valid, {len(test):,} test."
    )
    return replace(facts, train=train, valid=valid, test=test, notes=(*facts.notes, note))


def with_removal_note(earlier: Facts, facts: Facts, removed: int) -> Facts:
    """A run keeps no trace of the `removed` facts, so `keep_earlier_split` cannot look for them."""
    if not removed or (new_ids(earlier.entities, facts.entities) < 0).all():
        return facts
    note = (
        f"Updates removed {removed:,} facts that the run's model may have learnt. If this graph "
        "holds some of them out, its figures are too high: train anew to measure on those."
    )
    return replace(facts, notes=(*facts.notes, note))


def _mirror_groups(earlier: Facts, facts: Facts) -> tuple[np.ndarray, np.ndarray]:
    """A number for each triple of both graphs, shared by triples that say the same."""
    # Names that are gone get ids too: a relation's twin still gives it away after it is dropped.
    both = replace(
        facts,
        entities=Vocabulary(dict.fromkeys([*facts.entities, *earlier.entities]), "entity"),
        relations=Vocabulary(dict.fromkeys([*facts.relations, *earlier.relations]), "relation"),
    )
    undirected = new_ids(earlier.relations, both.relations)[[*earlier.undirected]]
    both = replace(both, undirected=(*facts.undirected, *undirected))
    old = renumbered(earlier.known(), earlier, both)
    triples = both.both_ways(np.concatenate([old, facts.known()]))
    triples, groups = np.unique(triples, axis=0, return_inverse=True)
    leaders = Mirrors(triples, len(both.entities), len(both.relations)).leaders()
    groups = groups.ravel() if leaders is None else leaders[groups.ravel()]
    return groups[: len(old)], groups[len(old) :][: len(facts.known())]


def _split_numbers(facts: Facts) -> np.ndarray:
    return np.repeat(np.arange(3), [len(facts.train), len(facts.valid), len(facts.test)])


def new_ids(old: Vocabulary, new: Vocabulary) -> np.ndarray:
    """For each old id, the new one, or -1."""
    return np.array([new.ids.get(name, -1) for name in old], dtype=np.int64)


def renumbered(triples: Triples, old: Facts, new: Facts) -> Triples:
    """Triples of `old` in the ids of `new`, with -1 for a name that it lacks."""
    entities, relations = new_ids(old.entities, new.entities), new_ids(old.relations, new.relations)
    heads, kinds, tails = triples.T
    return np.stack([entities[heads], relations[kinds], entities[tails]], axis=1)
