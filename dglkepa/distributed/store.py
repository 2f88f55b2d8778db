"""The store and the objective that make the one training loop a distributed one.

Steps are synchronous. A row's gradients from all workers are summed by the one worker that owns
it, and the other weights' by everyone, so a step is that of one process on all the batches.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future

import torch
from torch import Tensor

from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.distributed.shards import Fetched, Shards
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields
from dglkepa.sampling.batches import Batch
from dglkepa.training.objective import LinkObjective, Share
from dglkepa.training.recipe import Recipe
from dglkepa.training.store import LocalStore, Store


class ShardedStore(LocalStore):
    """The leader's entity tables are its copy of the shards. The other workers' are empty."""

    def __init__(self, model: EdgeModel, recipe: Recipe, shards: Shards) -> None:
        super().__init__(model, recipe)
        self.shards, self.team = shards, shards.team
        self._now: Fetched | None = None
        self._next: Future[Fetched] | None = None
        self._outgoing: dict[str, Tensor] = {}
        self._counts = torch.empty(0)

    def begin(self, squares: Mapping[str, Tensor]) -> None:
        super().begin(squares)
        if self.team.leads:
            for whole, sharded in self._copies():
                self.shards.scatter(whole, sharded)
        self.team.wait_for_all()

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        self._now = self.shards.wait(self._next or self._fetch(parts))
        self._next = None
        return super().pull(parts)

    def expect(self, parts: Sequence[Tensor]) -> None:
        """Fetch other hosts' rows for the next pull, while this step computes. They will lack this
        step's update. This host's rows are always read fresh."""
        self._next = self._fetch(parts)

    def backward(self, loss: Tensor) -> float:
        """The loss, the shared weights' gradients and a wish to stop are summed over workers."""
        team, own_loss = self.team, super().backward(loss)
        counts = torch.zeros(len(self.tables), team.job.world, team.job.world)
        found = {name: rest for name, *rest in super()._row_gradients()}
        for at, (name, table) in enumerate(self.tables.items()):
            nothing = [torch.empty(0, dtype=torch.int64), torch.empty(0, table.shape[1])]
            self._outgoing[name], counts[at, team.rank] = self._addressed(*found.get(name, nothing))
        if self._next is not None:
            self.shards.wait(self._next)  # no row changes until every worker has passed this point

        weights = list(self.shared.values())
        gradients = [
            torch.zeros(w.shape) if w.grad is None else w.grad.to_dense().cpu() for w in weights
        ]
        parts = [torch.tensor([own_loss, team.job.stop_file.exists()]), counts, *gradients]
        total = torch.cat([part.flatten() for part in parts])
        team.add_up(total)
        news, counts, *gradients = total.split([part.numel() for part in parts])
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.view(weight.shape).to(weight.device)
        self._counts = counts.long().view(len(self.tables), team.job.world, team.job.world)
        team.stop_asked = bool(news[1])
        return float(news[0])

    def update(self, pace: float) -> None:
        super().update(pace)
        self.team.wait_for_all()

    def inspect(self, look: Callable[[], float | None]) -> float | None:
        self._next = None  # so that training goes on as it would from a checkpoint
        found = super().inspect(look) if self.team.leads else None
        return json.loads(self.team.from_leader(json.dumps(found).encode()))

    def _fetch(self, parts: Sequence[Tensor]) -> Future[Fetched]:
        entities = torch.cat([torch.empty(0, dtype=torch.int64), *parts])
        return self.shards.fetch(entities, list(self.tables))

    def _read(self, name: str, ids: Tensor) -> Tensor:
        assert self._now is not None
        return self.shards.read(name, ids, self._now).to(self.model.device)

    def _addressed(self, entities: Tensor, gradients: Tensor) -> tuple[Tensor, Tensor]:
        """Gradients in the order of their owners, each with its row's id in two more columns; and
        how many each owner gets."""
        rows = self.team.row_of_entity[entities]
        owners = self.team.owner_of(rows)
        order = torch.from_numpy(owners.numpy().argsort(kind="stable"))
        packed = torch.cat([rows.view(torch.float32).view(-1, 2), gradients.cpu()], 1)
        return packed.index_select(0, order), owners.bincount(minlength=self.team.job.world)

    def _row_gradients(self) -> Iterator[tuple[str, Tensor, Tensor]]:
        rank = self.team.rank
        for name, counts in zip(self.tables, self._counts, strict=True):
            sizes = counts[rank].tolist(), counts[:, rank].tolist()
            packed = self.team.swap(self._outgoing.pop(name), *sizes)
            if len(packed):
                rows = packed[:, :2].flatten().contiguous().view(torch.int64)
                yield name, rows - self.team.own_rows.start, packed[:, 2:]

    def _stepped(self, name: str) -> tuple[Tensor, Tensor | None]:
        squares = self.shards.squares[name].local_partition if name in self.squares else None
        return self.shards.tables[name].local_partition, squares

    def _settle(self) -> None:
        for whole, sharded in self._copies():
            self.shards.gather(sharded, whole)

    def _copies(self) -> Iterator[tuple[Tensor, object]]:
        for name, table in self.tables.items():
            yield table, self.shards.tables[name]
            if name in self.squares:
                yield self.squares[name], self.shards.squares[name]


class LookAhead(LinkObjective):
    """Draws each batch a step early, so that its rows can be on their way."""

    def __init__(self, model: EdgeModel, facts: Facts, recipe: Recipe, share: Share) -> None:
        super().__init__(model, facts, recipe, share=share)
        self._drawn: dict[int, Batch] = {}

    def loss(self, step: int, store: Store) -> Tensor:
        assert isinstance(store, ShardedStore)
        batch = self._drawn.pop(step, None) or self.batch(step)
        pulled = store.pull(batch.entities)
        self._drawn = {step + 1: self.batch(step + 1)}
        store.expect(self._drawn[step + 1].entities)
        return self.batch_loss(step, batch, pulled)
