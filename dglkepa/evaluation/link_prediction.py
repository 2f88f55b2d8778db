"""A model's link prediction metrics on a held-out split."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.evaluation.ranking import rank
from dglkepa.nn.base import EdgeModel
from dglkepa.structure.kinds import structure_of

Rerank = Callable[[Triples, TripleIndex, np.ndarray], np.ndarray]
"""Gives other filtered ranks, from the triples, what to filter, and the ranks by distance."""


def known_answers(facts: Facts, split: str) -> TripleIndex:
    """What a split's ranks filter. Validation picks models, so it never reads the test set."""
    return facts.index(facts.train, facts.valid, *[facts.test] * (split == "test"))


def validation_sample(facts: Facts, count: int) -> Triples:
    return np.random.default_rng(0).permutation(facts.held_out("valid"))[:count]


def evaluate(
    model: EdgeModel, facts: Facts, split: str = "test", rerank: Rerank | None = None
) -> Evaluation:
    """Rank every triple of `split`, as head and as tail, among its candidates."""
    triples, known = triples_to_rank(facts, split), known_answers(facts, split)
    ranks = rank(model, facts, triples, known)
    if rerank is not None:
        filtered = rerank(triples, known, ranks[1].ravel()).reshape(2, -1)
        # In raw ranks, the other true answers stand where the distance puts them.
        ranks = np.concatenate([ranks, [filtered + ranks[0] - ranks[1], filtered]])
    return summed_up(facts, split, triples, ranks)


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
    relations = {
        facts.relations[relation]: np.flatnonzero(triples[:, 1] == relation)
        for relation in np.unique(triples[:, 1])
    }
    train = facts.both_ways(facts.train)
    sizes = len(facts.entities), len(facts.relations)
    structures = structure_of(triples, train, *sizes, facts.entities.names)
    return Evaluation.of(split, ranks, relations, structures, **caveats(facts, triples))


def caveats(facts: Facts, held_out: Triples) -> dict[str, Any]:
    """What makes the figures say more, or less, than they seem to."""
    sizes = len(facts.entities), len(facts.relations)
    train = TripleIndex(facts.train, *sizes)
    trained_on = train.holds(held_out)
    mirrored = Mirrors(distinct(facts.train), *sizes).give_away(held_out)
    untested = np.setdiff1d(facts.target or facts.train[:, 1], held_out[:, 1])
    return {
        "unseen": int((train.degrees[held_out[:, ::2]] == 0).any(axis=1).sum()),
        "in_train": int(trained_on.sum()),
        "mirror_in_train": int((mirrored & ~trained_on).sum()),
        "untested_relations": [facts.relations[relation] for relation in untested],
        "relation_labels": facts.relation_display_names,
    }
