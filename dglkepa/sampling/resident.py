"""Shared negatives that are drawn on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dglkepa.sampling.negatives import Negatives, SharedNegatives


class ResidentNegatives:
    """Draws as `sampler` does, in tensors whose shapes are known beforehand.

    Each entity waits for a random time, at the rate at which `sampler` would draw it, and the first
    `count` to come are taken. The next one's time gives each one's chance of that.
    """

    def __init__(self, sampler: SharedNegatives, device: torch.device) -> None:
        def placed(values: Any, kind: Any = np.int64) -> Tensor:
            return torch.from_numpy(np.asarray(values, kind)).to(device)

        self.sampler, candidates = sampler, sampler.candidates
        self.types, self.set_of = placed(candidates.types), placed(candidates.set_of)
        self.allowed, self.rates = (
            placed(candidates.allowed, bool),
            placed(sampler.draws, np.float32),
        )
        sizes = candidates.sizes(np.arange(len(candidates.allowed))).clip(1)
        self.even = placed(sampler.even * candidates.allowed / sizes[:, None], np.float32)
        if sampler.answers:
            chances = sampler.answers.chances.tocoo()
            self.relations, self.answers = placed(chances.row), placed(chances.col)
            self.chances = placed(sampler.related * chances.data, np.float32)

    def draw(self, queries: Any) -> Negatives:
        found: tuple[Any, ...] = (torch.arange(len(self.rates), device=self.rates.device),)
        if len(self.rates) > self.sampler.count:
            rates = self._rates(queries).clamp(min=1e-12)
            waits = torch.empty_like(rates).exponential_() / rates
            times, ids = waits.topk(self.sampler.count + 1, largest=False)
            chances = -torch.expm1(-rates[ids[:-1]] * times[-1])
            found = ids[:-1], None, (chances / float(self.sampler.usual_chance)).log()
        return Negatives(*found)

    def allow(self, queries: Any, ids: Tensor) -> Tensor:
        return self.allowed[self._sets(queries)[:, None], self.types[ids]]

    def _sets(self, queries: Any) -> Tensor:
        return self.set_of[queries.relation, self.types[queries.anchor]]

    def _rates(self, queries: Any) -> Tensor:
        rates = self.rates + self.even[self._sets(queries)].mean(0)[self.types]
        if self.sampler.answers:
            each = rates.new_full((len(queries.relation),), 1 / len(queries.relation))
            shares = rates.new_zeros(len(self.set_of)).index_add_(0, queries.relation, each)
            rates.index_add_(0, self.answers, shares[self.relations] * self.chances)
        return rates
