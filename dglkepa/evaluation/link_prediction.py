"""A model's link prediction metrics on a held-out split."""

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.errors import InputError
from dglkepa.evaluation.circles import CircleEvidence, Circles
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.evaluation.ranking import rank
from dglkepa.nn.base import EdgeModel
from dglkepa.sampling.queries import KnownAnswers
from dglkepa.structure.kinds import structure_of


def known_answers(facts: Facts, split: str) -> KnownAnswers:
    """What a split's ranks filter. Validation picks models, so it never reads the test set."""
    triples = facts.known() if split == "test" else np.concatenate([facts.train, facts.valid])
    return KnownAnswers(triples, len(facts.entities), len(facts.relations))


def validation_sample(facts: Facts, count: int) -> Triples:
    return np.random.default_rng(0).permutation(facts.valid)[:count]


def evaluate(
    model: EdgeModel, facts: Facts, split: str = "test", circles: Circles | None = None
) -> Evaluation:
    """Rank every triple of `split`, as head and as tail, among all entities of that node type."""
    if split not in ("valid", "test"):
        raise InputError(f"The split must be 'valid' or 'test', not {split!r}.")
    triples = getattr(facts, split)
    if not len(triples):
        raise InputError(f"The run's data has no {split} triples to rank.")
    evidence = CircleEvidence.within(facts.train, facts, circles) if circles else None
    ranks = rank(model, facts, triples, known_answers(facts, split), evidence)
    degrees = np.bincount(facts.train[:, ::2].ravel(), minlength=len(facts.entities))
    unseen = int((degrees[triples[:, ::2]] == 0).any(axis=1).sum())
    relations = {
        facts.relations[relation]: np.flatnonzero(triples[:, 1] == relation)
        for relation in np.unique(triples[:, 1])
    }
    structures = structure_of(triples, facts.train, len(facts.entities), len(facts.relations))
    return Evaluation.of(split, ranks, unseen, relations, structures)
