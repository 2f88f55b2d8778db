"""Triples labelled true or false: a run's own, a user's, and generated false ones."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.io.tables import read_triples
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import Queries, distinct
from dglkepa.errors import InputError
from dglkepa.sampling.negatives import NegativeSampler, SeenNegatives, UniformNegatives
from dglkepa.tasks.queries import problems_note, row_ids

_TRIES = 20


@dataclass(frozen=True, eq=False)
class Examples:
    true: Triples
    false: Triples
    skipped: int = 0
    """Rows left out for a name that the run lacks."""
    notes: tuple[str, ...] = ()

    @property
    def triples(self) -> Triples:
        return np.concatenate([self.true, self.false])

    @property
    def labels(self) -> np.ndarray:
        return np.repeat([True, False], [len(self.true), len(self.false)])


def read_examples(
    facts: Facts, split: str, source: Any = None, options: ReadOptions | None = None
) -> Examples:
    """The distinct rows of `source`, which are true unless labelled; or else the run's `split`."""
    if source is None:
        return Examples(getattr(facts, split), getattr(facts, f"false_{split}"))
    table = read_triples(source, options)
    triples, problems = row_ids(table, Names(facts))
    left_out = problems_note(f"Rows of {split} left out", table, problems)
    usable = ~np.isin(np.arange(len(triples)), list(problems))
    if not usable.any():
        raise InputError(f"The run can take none of these triples. {left_out[0]}")
    labels = np.ones(len(triples), dtype=bool) if table.labels is None else table.labels
    true, false = distinct(triples[usable & labels]), distinct(triples[usable & ~labels])
    notes = [*table.notes, *left_out]
    if repeats := usable.sum() - len(true) - len(false):
        notes.append(f"Duplicate rows dropped from {split}: {repeats:,}.")
    if trained := facts.index(facts.train).holds(true).sum():
        notes.append(f"True {split} triples that the model was trained on: {trained:,}.")
    return Examples(true, false, skipped=len(problems), notes=tuple(notes))


def corrupt(
    true: Triples, known: Triples, facts: Facts, random: np.random.Generator, alike: bool = True
) -> Triples:
    """A false triple for each `true` one, with another head or tail, and never one of `known`.

    If `alike`, the new entity is one seen in that position in train, wherever that gives a false
    triple. Otherwise it is any of the right node type. A triple with no such change gets none.
    """
    samplers: list[NegativeSampler] = [UniformNegatives(facts, 1)] * _TRIES
    if alike:
        # A relation that train lacks has only these triples to show its positions.
        new = true[~np.isin(true[:, 1], facts.train[:, 1])]
        seen = SeenNegatives(replace(facts, train=np.concatenate([facts.train, new])), 1)
        samplers = [seen] * _TRIES + samplers
    index, false = facts.index(known, true), no_triples()
    for sampler in samplers:
        if not len(true):
            break
        for_head = random.random(len(true)) < 0.5
        drawn = sampler.draw(Queries.of(true, for_head, len(facts.relations)), random)
        changed = true.copy()
        changed[np.arange(len(true)), np.where(for_head, 0, 2)] = drawn.ids[drawn.choice][:, 0]
        clashes = index.holds(changed)
        true, false = true[clashes], np.concatenate([false, changed[~clashes]])
    return false


def mistakes(true: Triples, known: Triples, facts: Facts, random: np.random.Generator) -> Triples:
    """False triples of the kinds that graphs have. For eight `true` ones: eight with a look-alike
    end, four with any end, two with another relation, and a training fact turned round.

    Among look-alikes alone, an entity that is new to its position would seem a sign of truth.
    """
    relabelled = true[::4].copy()
    relabelled[:, 1] = random.choice(true[:, 1], len(relabelled))
    turned = random.choice(facts.train, -(-len(true) // 8))[:, ::-1]
    others = np.concatenate([relabelled, turned])
    usable = facts.candidates.fit(others)
    return np.concatenate(
        [
            corrupt(true, known, facts, random),
            corrupt(true[::2], known, facts, random, alike=False),
            others[usable & ~facts.index(known).holds(others)],
        ]
    )
