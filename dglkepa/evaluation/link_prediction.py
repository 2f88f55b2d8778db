"""A model's link prediction metrics on a held-out split."""

from functools import partial
from typing import Any

import numpy as np

from dglkepa.data.disk import counted
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.triples import distinct, some_pairs
from dglkepa.errors import InputError
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.evaluation.ranking import rank
from dglkepa.evaluation.thresholds import groups
from dglkepa.nn.base import EdgeModel
from dglkepa.structure.kinds import structure_of

MOST_FOR_STRUCTURES = 10_000_000
"""Of more triples, the circles and hierarchies would take gigabytes to find."""


def known_answers(facts: Facts, split: str) -> TripleIndex:
    """What a split's ranks filter. Validation picks models, so it never reads the test set."""
    return facts.index(facts.train, facts.valid, *[facts.test] * (split == "test"))


def validation_sample(facts: Facts, count: int) -> Triples:
    return np.random.default_rng(0).permutation(facts.held_out("valid"))[:count]


def evaluate(model: EdgeModel, facts: Facts, split: str = "test") -> Evaluation:
    """Rank every triple of `split`, as head and as tail, among its candidates."""
    triples, known = triples_to_rank(facts, split), known_answers(facts, split)
    return summed_up(facts, split, triples, rank(model, facts, triples, known))


def check_split(split: str) -> None:
    if split not in ("valid", "test"):
        raise InputError(f"The split must be 'valid' or 'test', not {split!r}.")


def triples_to_rank(facts: Facts, split: str) -> Triples:
    check_split(split)
    if not len(triples := facts.held_out(split)):
        raise InputError(f"The run's data has no {split} triples to rank.")
    return triples


def summed_up(facts: Facts, split: str, triples: Triples, ranks: np.ndarray) -> Evaluation:
    """A rank of NaN is a side that was not asked for."""
    relations = {facts.relations[id]: rows for id, rows in groups(triples[:, 1])}
    structures = partial(_structures, facts, triples)
    return Evaluation.of(split, ranks, relations, structures, **caveats(facts, triples))


def _structures(facts: Facts, triples: Triples) -> dict[str, np.ndarray]:
    if len(facts.train) > MOST_FOR_STRUCTURES:
        return {}
    sizes = len(facts.entities), len(facts.relations)
    return structure_of(triples, facts.both_ways(facts.train), *sizes, facts.entities.names)


def caveats(facts: Facts, held_out: Triples) -> dict[str, Any]:
    """What makes the figures say more, or less, than they seem to."""
    sizes = len(facts.entities), len(facts.relations)
    near = facts.train[facts.among(facts.train, np.concatenate([held_out, held_out[:, ::-1]]))]
    trained_on = TripleIndex(near, *sizes).holds(held_out)
    twins = Mirrors(distinct(np.concatenate([some_pairs(facts.train), near])), *sizes)
    mirrored, degrees = twins.give_away(held_out), counted(facts.train[:, ::2], sizes[0])
    trained = np.flatnonzero(counted(facts.train[:, 1], sizes[1]))
    untested = np.setdiff1d(facts.target or trained, held_out[:, 1])
    return {
        "unseen": int((degrees[held_out[:, ::2]] == 0).any(axis=1).sum()),
        "in_train": int(trained_on.sum()),
        "mirror_in_train": int((mirrored & ~trained_on).sum()),
        "untested_relations": [facts.relations[relation] for relation in untested],
        "relation_labels": facts.relation_display_names,
    }
