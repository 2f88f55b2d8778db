"""The stores and the objective that make the one training loop a distributed one.

A worker's model holds the entity rows that it owns, so it averages, keeps and saves those alone.
Steps are synchronous. A row's gradients from all workers are summed by its owner, and the other
weights' by everyone, so a step is that of one process on all the batches.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa._dgl import NID
from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.distributed.region import Region
from dglkepa.distributed.shards import Fetched, Shards
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields
from dglkepa.sampling.batches import Batch
from dglkepa.training.encoding import INPUTS, EncoderStore
from dglkepa.training.objective import LinkObjective, Share
from dglkepa.training.recipe import Recipe
from dglkepa.training.store import LocalStore, Store, is_per_entity

LAYER = "layer"
"""The table through which workers pass on what an encoder's layer gives."""
_ROWS_AT_ONCE = 50_000


class ShardedStore(LocalStore):
    """Entities have the ids of the `region`."""

    def __init__(
        self, model: EdgeModel, recipe: Recipe, shards: Shards, region: Region, **more: Any
    ) -> None:
        super().__init__(model, recipe, **more)
        self.shards, self.group, self.region = shards, shards.group, region
        self._now: Fetched | None = None
        self._next: Future[Fetched] | None = None
        self._outgoing: dict[str, tuple[Tensor, Tensor]] = {}
        self._counts = torch.empty(0)

    def begin(self, squares: Mapping[str, Tensor]) -> None:
        """The model's rows move into the shards, where the other workers read them."""
        super().begin(squares)
        for name, table in self.model.named_parameters():
            if is_per_entity(name):
                table.data = self.shards.own(name).copy_(table.detach())
        self.group.wait_for_all()

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        if not self.recipe.encoder:  # which reads other rows than these
            self._now, self._next = self.shards.wait(self._next or self._fetch(parts)), None
        pulled = zip(super().pull(parts, asked), parts, strict=True)
        return [
            self.model.with_ids(fields, self.region.entities[ids.numpy()]) for fields, ids in pulled
        ]

    def expect(self, parts: Sequence[Tensor] | None) -> None:
        """Fetch other hosts' rows for the next pull, while this step computes. They will lack this
        step's update."""
        self._next = None if parts is None or self.recipe.encoder else self._fetch(parts)

    def embeddings(self) -> Tensor:
        rows = self.region.rows.split(_ROWS_AT_ONCE)
        return torch.cat([self.shards.read("entities.embedding", part) for part in rows])

    def backward(self, loss: Tensor) -> float:
        """The loss, the shared weights' gradients and the news are summed over workers."""
        group, own_loss = self.group, float(super().backward(loss))
        counts = torch.zeros(len(self.tables), group.size, group.size)
        found = {name: rest for name, *rest in super()._row_gradients()}
        for at, (name, table) in enumerate(self.tables.items()):
            nothing = [torch.empty(0, dtype=torch.int64), torch.empty(0, table.shape[1])]
            self._outgoing[name], counts[at, group.rank] = self._addressed(
                *found.get(name, nothing)
            )
        if self._next is not None:
            self.shards.wait(self._next)  # no row changes until every worker has passed this point

        weights = list(self.shared.values())
        gradients = [
            torch.zeros(w.shape) if w.grad is None else w.grad.to_dense().cpu() for w in weights
        ]
        parts = [torch.tensor([own_loss, *group.news()]), counts, *gradients]
        total = torch.cat([part.flatten() for part in parts])
        group.add_up(total)
        news, counts, *gradients = total.split([part.numel() for part in parts])
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.view(weight.shape).to(weight.device)
        self._counts = counts.long().view(len(self.tables), group.size, group.size)
        group.hear(*news[1:].tolist())
        return float(news[0])

    def update(self, pace: float) -> None:
        super().update(pace)
        self.group.wait_for_all()

    def inspect(self, look: Callable[[], float | None]) -> float | None:
        """A truth holds if it does for every worker's rows. A score is the same on all."""
        self._next = None  # so that training goes on as it would from a checkpoint
        found = super().inspect(look)
        doubts = self.group.total(found is False)
        return not doubts if isinstance(found, bool) else found

    def _fetch(self, parts: Sequence[Tensor]) -> Future[Fetched]:
        ids = torch.cat([torch.empty(0, dtype=torch.int64), *parts])
        return self.shards.fetch(self.region.rows[ids], list(self.tables))

    def _read(self, name: str, ids: Tensor) -> Tensor:
        return self.shards.read(name, self.region.rows[ids], self._now).to(self.model.device)

    def _addressed(self, ids: Tensor, gradients: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:
        """The rows and their gradients in the order of their owners; and how many each one gets."""
        rows, gradients = self.region.rows[ids], gradients.cpu()
        owners = np.searchsorted(self.shards.layout.rank_starts[1:], rows.numpy(), "right")
        if (owners[1:] < owners[:-1]).any():
            order = torch.from_numpy(owners.argsort(kind="stable"))
            rows, gradients = rows[order], gradients.index_select(0, order)
        return (rows, gradients), torch.from_numpy(np.bincount(owners, minlength=self.group.size))

    def _row_gradients(self) -> Iterator[tuple[str, Tensor, Tensor]]:
        first = int(self.shards.layout.rank_starts[self.group.rank])
        for name, counts in zip(self.tables, self._counts, strict=True):
            rows, gradients = (self.group.swap(each, counts) for each in self._outgoing.pop(name))
            if len(rows):
                yield name, rows - first, gradients


class ShardedEncoderStore(ShardedStore, EncoderStore):
    """In a step, another host's entity gets messages from this host's entities alone. The vectors
    that are checked and saved are from all of an entity's neighbours."""

    @torch.no_grad()
    def _settle(self) -> None:
        shards, region, source = self.shards, self.region, INPUTS
        own = np.flatnonzero(region.is_own)[shards.layout.host_rows(self.group.rank)]
        for depth in range(len(self.encoder.layers)):
            parts = [
                self.encoder.convolve(
                    depth, block, shards.read(source, region.rows[block.srcdata[NID]])
                )
                for block in self.neighbourhoods.whole(torch.from_numpy(own))
            ]
            self.group.wait_for_all()
            if parts:
                torch.cat(parts, out=shards.own(LAYER))
            self.group.wait_for_all()
            source = LAYER
        fields = self.encoder.fields(shards.own(LAYER))
        for name, table in self.model.entities.items():
            table.copy_(fields[name])


class LookAhead(LinkObjective):
    """Draws each batch a step early, so that its rows can be on their way."""

    def __init__(self, model: EdgeModel, facts: Facts, recipe: Recipe, share: Share) -> None:
        super().__init__(model, facts, recipe, share=share)
        self._drawn: dict[int, Batch] = {}

    def loss(self, step: int, store: Store) -> Tensor:
        assert isinstance(store, ShardedStore)
        if self.refresh_neighbours(step, store.embeddings):
            self._drawn.clear()
            store.expect(None)
        self.state.clear()  # the vectors of a host's region are of no use to a later job
        batch = self._drawn.pop(step, None) or self.batch(step)
        pulled = store.pull(batch.entities, batch.queries)
        self._drawn = {step + 1: self.batch(step + 1)}
        store.expect(self._drawn[step + 1].entities)
        return self.batch_loss(step, batch, pulled)
