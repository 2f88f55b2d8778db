"""False answers for a batch of queries."""

from typing import NamedTuple, Protocol

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.sampling.queries import Queries
from dglkepa.structure.arrays import renumbered

LOCAL_SHARE = 0.8
"""Of the negatives that would be drawn evenly, those that a trainer draws from its partition."""


class Negatives(NamedTuple):
    """Distinct entities, in order. All queries share them unless `choice` gives each its rows."""

    ids: np.ndarray
    choice: np.ndarray | None = None
    log_excess: np.ndarray | None = None
    """For each entity, the log of how much likelier it was to be drawn than the average one."""

    @classmethod
    def for_each(cls, drawn: np.ndarray) -> "Negatives":
        ids, (choice,) = renumbered([drawn], int(drawn.max(initial=0)) + 1)
        return cls(ids, choice)


class NegativeSampler(Protocol):
    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives: ...


class SharedNegatives:
    """One set for the whole batch, or every entity where there are no more than `count`.

    A `frequent_share` of it is drawn by degree: frequent entities are the likeliest rivals.
    Most of the rest are drawn from `local`, if that is given.
    """

    def __init__(
        self,
        triples: Triples,
        num_entities: int,
        count: int,
        frequent_share: float,
        local: np.ndarray | None = None,
    ) -> None:
        self.num_entities, self.count, self.local = num_entities, count, local
        self.ends = triples[:, ::2].ravel()
        self.frequent = round(count * frequent_share)
        self.nearby = 0 if local is None else int((count - self.frequent) * LOCAL_SHARE)
        self.even = count - self.frequent - self.nearby
        degrees = np.bincount(self.ends, minlength=num_entities)
        draws = self.frequent * degrees / len(self.ends) + self.even / num_entities
        if local is not None:
            draws[local] += self.nearby / len(local)
        chance = -np.expm1(-draws)
        self.log_excess = np.log(chance / chance.mean()).astype(np.float32)

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        if self.num_entities <= self.count:
            return Negatives(np.arange(self.num_entities))
        drawn = [random.integers(self.num_entities, size=self.even)]
        drawn.append(self.ends[random.integers(len(self.ends), size=self.frequent)])
        if self.local is not None:
            drawn.append(self.local[random.integers(len(self.local), size=self.nearby)])
        ids = np.unique(np.concatenate(drawn))
        return Negatives(ids, None, self.log_excess[ids] if self.even < self.count else None)


class UniformNegatives:
    """Each query's own, drawn evenly from the entities of the answer's node type. Most are drawn
    from those among the sorted ids `local`, if that is given."""

    def __init__(self, facts: Facts, count: int, local: np.ndarray | None = None) -> None:
        relations = range(len(facts.relations))
        ranges = [facts.candidates(r, heads) for heads in (False, True) for r in relations]
        self.bounds = np.array([(each.start, each.stop) for each in ranges])
        self.count, self.local = count, local

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        low, high = self.bounds[queries.relation].T[..., None]
        drawn = random.integers(low, high, (len(low), self.count))
        if self.local is not None:
            first, stop = np.searchsorted(self.local, [low, high])
            places = random.integers(first, np.maximum(stop, first + 1), drawn.shape)
            is_local = (random.random(drawn.shape) < LOCAL_SHARE) & (first < stop)
            drawn[is_local] = self.local[places[is_local]]
        return Negatives.for_each(drawn)


class SeenNegatives:
    """Each query's own, drawn from the entities seen in that position of its relation."""

    def __init__(self, facts: Facts, count: int) -> None:
        queries = Queries.both_ways(facts.train, len(facts.relations))
        seen = np.unique(queries.relation * len(facts.entities) + queries.answer)
        relations, self.entities = np.divmod(seen, len(facts.entities))
        self.starts = np.searchsorted(relations, np.arange(2 * len(facts.relations) + 1))
        self.count = count

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        low, high = self.starts[queries.relation, None], self.starts[queries.relation + 1, None]
        return Negatives.for_each(self.entities[random.integers(low, high, (len(low), self.count))])
