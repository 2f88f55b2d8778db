"""The objective for one GPU. Within an epoch, a step uploads nothing and waits for nothing."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.sampling.batches import Batch, Side
from dglkepa.sampling.negatives import SharedNegatives
from dglkepa.sampling.resident import ResidentNegatives
from dglkepa.training.objective import LinkObjective
from dglkepa.training.recipe import Recipe


def stays_on_device(model: EdgeModel, facts: Facts, recipe: Recipe) -> bool:
    fits_a_code = 2 * len(facts.relations) * len(facts.entities) ** 2 < 2**63
    is_shared = recipe.sampling == "shared" and not recipe.linked
    return not model.relation.is_cpu and is_shared and (fits_a_code or not recipe.filter_negatives)


class ResidentObjective(LinkObjective):
    """Its batches hold tensors on the model's device, where `LinkObjective`'s hold arrays."""

    def __init__(self, model: EdgeModel, facts: Facts, recipe: Recipe) -> None:
        super().__init__(model, facts, recipe)
        assert isinstance(self.sampler, SharedNegatives)
        self.negatives = ResidentNegatives(self.sampler, model.device)
        anchors, relations, sizes = self.known.queries()
        codes = self.known.key(anchors, relations).repeat(sizes) * self.num_entities
        self.codes = self._placed(np.append(codes + self.known.answers, 2**63 - 1))
        self.asked_as = self._placed(self.known.asked_as)
        self._epochs: dict[int, tuple[int, tuple[Any, ...], list[int]]] = {}

    def batch(self, step: int) -> Batch:
        turn, number = divmod(step, len(self.batches))
        epoch, at = divmod(turn, self.steps_per_epoch)
        if self._epochs.get(number, (None,))[0] != epoch:
            self._epochs[number] = epoch, *self._upload(number, epoch)
        _, batches, tails = self._epochs[number]
        queries = Queries(*batches[at])
        parts = self.parts(queries, tails[at])
        sides = [Side(part, self.negatives.draw(part), heads) for heads, part in parts]
        return Batch.of(queries, sides, self.num_entities, merge=False)

    def hide(self, side: Any, choice: np.ndarray | None, false: Tensor, extra: Tensor) -> None:
        queries, ids = side.queries, side.negatives.ids
        drawn = ids[None] if choice is None else ids[self._placed(choice)]
        false.data.masked_fill_(self._is_no_negative(queries, drawn), torch.inf)
        if self.recipe.self_negative:
            extra.data.masked_fill_(
                self._is_no_negative(queries, queries.anchor[:, None]), torch.inf
            )

    def _is_no_negative(self, queries: Any, ids: Tensor) -> Tensor:
        found = ids == queries.answer[:, None]
        if self.recipe.filter_negatives:
            keys = queries.anchor * len(self.asked_as) + self.asked_as[queries.relation]
            codes = keys[:, None] * self.num_entities + ids
            found = self.codes[torch.searchsorted(self.codes, codes)] == codes
        return found if self.candidates.is_everyone else found | ~self.negatives.allow(queries, ids)

    def _upload(self, number: int, epoch: int) -> tuple[tuple[Tensor, ...], list[int]]:
        """An epoch's batches, and how many queries of each ask for a tail."""
        steps = range(epoch * self.steps_per_epoch, (epoch + 1) * self.steps_per_epoch)
        batches = [self.batches[number][step] for step in steps]
        whole = self._placed(np.hstack([np.stack(batch) for batch in batches]))
        return whole.split([len(batch.anchor) for batch in batches], 1), list(
            map(self.tails, batches)
        )

    def _placed(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.model.device)
