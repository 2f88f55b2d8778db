"""False answers for a batch of queries."""

from typing import NamedTuple, Protocol

import numpy as np

from dglkepa.data import disk
from dglkepa.data.facts import Facts
from dglkepa.data.index import TripleIndex
from dglkepa.data.sorting import sorted_set
from dglkepa.data.triples import Queries, some_pairs
from dglkepa.structure.arrays import incidence, renumbered, spread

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

    A `frequent_share` of it is drawn by degree, and a `related_share` from the answers of the
    batch's relations: those are the hardest. The rest come from the batch's candidates, and most
    of those from `local`, if that is given. With `whole`, the softmax is corrected to one over
    all candidates.
    """

    def __init__(
        self,
        facts: Facts,
        count: int,
        frequent_share: float = 0,
        related_share: float = 0,
        whole: bool = False,
        local: np.ndarray | None = None,
    ) -> None:
        self.num_entities, self.count, self.local = len(facts.entities), count, local
        self.candidates = facts.candidates
        self.ends, self.whole = facts.train[:, ::2], whole
        self.frequent = round(count * frequent_share)
        self.related = int((count - self.frequent) * related_share)
        self.answers = _Answers(facts) if self.related else None
        rest = count - self.frequent - self.related
        self.nearby = 0 if local is None else int(rest * LOCAL_SHARE)
        self.even = rest - self.nearby
        degrees = disk.counted(self.ends, self.num_entities)
        self.draws = self.frequent * degrees / self.ends.size
        """How often each entity is drawn whatever the batch, on average."""
        if local is not None:
            self.draws[local] += self.nearby / len(local)
        self.usual_chance = (
            1 if whole else -np.expm1(-self.draws - self.even / self.num_entities).mean()
        )

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        if self.num_entities <= self.count:
            return Negatives(np.arange(self.num_entities))
        sets = np.ones(self.even, np.int64)
        if not self.candidates.is_everyone:
            sets = random.choice(self.candidates.sets(*queries[:2]), self.even)
        drawn = [self.candidates.draw(sets, 1, random).ravel()]
        drawn.append(self.ends[np.divmod(random.integers(self.ends.size, size=self.frequent), 2)])
        if self.local is not None:
            drawn.append(self.local[random.integers(len(self.local), size=self.nearby)])
        if self.answers is not None:
            relations = queries.relation[random.integers(len(queries.relation), size=self.related)]
            drawn.append(self.answers.draw(relations, random))
        ids, _ = renumbered(drawn, self.num_entities)
        if self.even == self.count and not self.whole and self.candidates.is_everyone:
            return Negatives(ids)
        draws = self.draws[ids] + self.even / self.num_entities
        if not self.candidates.is_everyone:
            present, counts = np.unique(sets, return_counts=True)
            evenly = counts / self.candidates.sizes(present) @ self.candidates.allow(present, ids)
            draws = self.draws[ids] + evenly
        if self.answers is not None:
            draws = draws + self.answers.expected(relations, ids)
        chances = -np.expm1(-draws)
        return Negatives(ids, None, np.log(chances / self.usual_chance).astype(np.float32))


class _Answers:
    """Draws from the entities that answer a relation, by the root of how often they do."""

    def __init__(self, facts: Facts) -> None:
        queries = Queries.both_ways(some_pairs(facts.train), len(facts.relations))
        shape = 2 * len(facts.relations), len(facts.entities)
        weights = incidence(queries.relation, queries.answer, shape).sqrt()
        self.chances = (weights / weights.sum(1).clip(min=1)[:, None]).tocsr()
        self._by_entity = self.chances.tocsc()
        self.passed = np.concatenate([[0], self.chances.data.cumsum()])

    def draw(self, relations: np.ndarray, random: np.random.Generator) -> np.ndarray:
        first, stop = self.chances.indptr[[relations, relations + 1]]
        places = np.searchsorted(self.passed, self.passed[first] + random.random(len(first)))
        places = np.clip(places - 1, first, stop - 1)[first < stop]  # a sample may lack a relation
        return self.chances.indices[places].astype(np.int64)

    def expected(self, relations: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """How often one draw for each of `relations` gives each of `ids`, on average."""
        owners, places = spread(self._by_entity.indptr, ids)
        counts = np.bincount(relations, minlength=self.chances.shape[0])
        weights = counts[self._by_entity.indices[places]] * self._by_entity.data[places]
        return np.bincount(owners, weights, len(ids))


class UniformNegatives:
    """Each query's own, drawn evenly from its candidates. Most are drawn from those among the ids
    `local`, if that is given."""

    def __init__(self, facts: Facts, count: int, local: np.ndarray | None = None) -> None:
        self.candidates, self.count = facts.candidates, count
        self.local = None if local is None else facts.candidates.only(local)

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        return Negatives.for_each(self.draw_ids(queries, random))

    def draw_ids(self, queries: Queries, random: np.random.Generator) -> np.ndarray:
        """A row for each query."""
        sets = self.candidates.sets(*queries[:2])
        drawn = self.candidates.draw(sets, self.count, random)
        if self.local is not None:
            rows = np.flatnonzero(self.local.sizes(sets))
            nearby = self.local.draw(sets[rows], self.count, random)
            drawn[rows] = np.where(random.random(nearby.shape) < LOCAL_SHARE, nearby, drawn[rows])
        return drawn


class SeenNegatives:
    """Each query's own, drawn from the entities seen in that position of its relation."""

    def __init__(self, facts: Facts, count: int) -> None:
        queries = Queries.both_ways(facts.train, len(facts.relations))
        seen = sorted_set(queries.relation * len(facts.entities) + queries.answer)
        relations, self.entities = np.divmod(seen, len(facts.entities))
        self.starts = np.searchsorted(relations, np.arange(2 * len(facts.relations) + 1))
        self.count = count

    def draw(self, queries: Queries, random: np.random.Generator) -> Negatives:
        low, high = self.starts[queries.relation, None], self.starts[queries.relation + 1, None]
        return Negatives.for_each(self.entities[random.integers(low, high, (len(low), self.count))])


class LinkedNegatives:
    """Each query's own, drawn from the entities that any relation joins to its anchor."""

    def __init__(self, known: TripleIndex, count: int) -> None:
        self.others, self.starts, self.count = known.answers, known.entity_starts, count

    def draw_ids(self, queries: Queries, random: np.random.Generator) -> np.ndarray:
        low, high = self.starts[queries.anchor, None], self.starts[queries.anchor + 1, None]
        return self.others[low + (random.random((len(low), self.count)) * (high - low)).astype(int)]
