"""Generated false triples, for telling true from false."""

from dataclasses import replace

import numpy as np

from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.triples import Queries, some_pairs
from dglkepa.sampling.negatives import NegativeSampler, SeenNegatives, UniformNegatives

_TRIES = 20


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
        train = some_pairs(facts.train)
        new = true[~np.isin(true[:, 1], train[:, 1])]
        seen = SeenNegatives(replace(facts, train=np.concatenate([train, new])), 1)
        samplers = [seen] * _TRIES + samplers
    index, false = facts.index(_touching(known, true, facts), true), no_triples()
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
    turned = facts.train[random.choice(len(facts.train), -(-len(true) // 8)), ::-1]
    others = np.concatenate([relabelled, turned])
    usable = facts.candidates.fit(others)
    return np.concatenate(
        [
            corrupt(true, known, facts, random),
            corrupt(true[::2], known, facts, random, alike=False),
            others[usable & ~facts.among(others, known[facts.among(known, others)])],
        ]
    )


def _touching(known: Triples, triples: Triples, facts: Facts) -> Triples:
    """Those that have an end of one of the `triples`."""
    is_end = np.zeros(len(facts.entities), bool)
    is_end[triples[:, ::2]] = True
    return known[is_end[known[:, 0]] | is_end[known[:, 2]]]
