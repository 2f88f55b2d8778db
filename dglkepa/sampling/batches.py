"""Which queries each step trains on. A step's batch depends only on the seed and its number."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Triples
from dglkepa.data.sorting import stable_order
from dglkepa.data.triples import Queries
from dglkepa.sampling.negatives import Negatives
from dglkepa.structure.arrays import renumbered
from dglkepa.structure.relations import mean_tails_and_heads


class Side(NamedTuple):
    """Queries that are all for tails, or all for `heads`."""

    queries: Queries
    negatives: Negatives
    heads: bool
    linked: np.ndarray | None = None
    """A few more negatives for each query, which a softmax takes as they are."""

    def entities(self) -> list[np.ndarray]:
        """Its negatives, its anchors, its answers, and any linked negatives."""
        linked = [] if self.linked is None else [self.linked.ravel()]
        return [self.negatives.ids, self.queries.anchor, self.queries.answer, *linked]

    def relations(self, num_relations: int) -> np.ndarray:
        """Their rows in the model's table."""
        return self.queries.relation - self.heads * num_relations


class Batch(NamedTuple):
    queries: Queries
    sides: list[Side]
    entities: list[Tensor]
    """What to pull: each side's `entities`, or the distinct ids among them."""
    rows: list[np.ndarray] | None
    """If it is the distinct ids, each of those parts as places there."""

    @classmethod
    def of(cls, queries: Queries, sides: list[Side], num_entities: int, merge: bool) -> "Batch":
        parts = [ids for side in sides for ids in side.entities()]
        if not merge or not parts:
            return cls(queries, sides, list(map(torch.as_tensor, parts)), None)
        ids, rows = renumbered(parts, num_entities)
        return cls(queries, sides, [torch.from_numpy(ids)], rows)


def head_chances(triples: Triples, num_relations: int, bern: bool) -> np.ndarray:
    """For each relation, the probability that a negative replaces the head."""
    if not bern:
        return np.full(num_relations, 0.5)
    tails_per_head, heads_per_tail = mean_tails_and_heads(triples, num_relations)
    return tails_per_head / (tails_per_head + heads_per_tail)


class Batches:
    """Each epoch asks for one end of every triple, in `per_epoch` batches.

    With a `run_length`, the shuffle keeps that many queries of one relation together, for models
    whose cost grows with the number of relations in a batch.
    """

    def __init__(
        self, triples: Triples, chances: np.ndarray, per_epoch: int, seed: int, run_length: int = 1
    ) -> None:
        self.triples, self.chances, self.seed, self.run_length = triples, chances, seed, run_length
        self.per_epoch = per_epoch
        self._epoch = -1

    def __getitem__(self, step: int) -> Queries:
        """The step's queries, those for tails first."""
        epoch, batch = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        count = len(self.triples)
        rows = self._order[batch * count // self.per_epoch : (batch + 1) * count // self.per_epoch]
        rows = rows[np.argsort(self._for_head[rows], kind="stable")]
        return Queries.of(self.triples.take(rows, 0), self._for_head[rows], len(self.chances))

    def _shuffle(self, epoch: int) -> None:
        count, relations = len(self.triples), self.triples[:, 1]
        # Odd epochs mirror the draw before them, so that with even chances both ends get a turn.
        coins = np.random.default_rng([self.seed, 0, epoch // 2]).random(count)
        self._for_head = (1 - coins if epoch % 2 else coins) < self.chances[relations]
        random = np.random.default_rng([self.seed, 1, epoch])
        order = random.permutation(count)
        if self.run_length > 1:
            order = order[stable_order((2 * relations + self._for_head)[order])]
            runs = random.permutation(-(-count // self.run_length))
            places = (runs[:, None] * self.run_length + np.arange(self.run_length)).ravel()
            order = order[places[places < count]]
        self._order, self._epoch = order, epoch
