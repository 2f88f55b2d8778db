"""The small network that weighs the evidence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, softplus
from torch.optim.adamw import adamw

from dglkepa.structure.arrays import spread

_WIDTH, _EPOCHS, _RATE = 64, 6, 0.01
_OWN_RELATIONS = 1000
_MOST_SPREADS = 8
_LONGEST = 80
_PAIRS_AT_ONCE = 2**13
_CAN_FUSE = torch.__version__ >= "2.4"


class Lists(NamedTuple):
    """List `i` has the rows `starts[i] : starts[i + 1]` of `columns` and `true`."""

    columns: np.ndarray
    true: np.ndarray
    starts: np.ndarray
    relation: np.ndarray
    missed: np.ndarray
    """For each list, how often the right choice is "none of these"."""


class Ranker(nn.Module):
    """A score is a linear term plus a network of two layers, on standardised columns. The commoner
    relations each add their `own` offsets to the first layer and to the linear term."""

    mean: Tensor
    spread: Tensor
    slots: Tensor

    def __init__(self, columns: int, num_relations: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))
        self.register_buffer("slots", torch.zeros(num_relations, dtype=torch.int64))
        self.first, self.second = nn.Linear(columns, _WIDTH), nn.Linear(_WIDTH, _WIDTH // 2)
        self.last = nn.Parameter(torch.zeros(_WIDTH // 2))
        self.linear = nn.Parameter(torch.zeros(1 + columns))
        self.own = nn.Parameter(
            torch.zeros(1 + min(num_relations, _OWN_RELATIONS), _WIDTH + 1 + columns)
        )

    def forward(self, columns: Tensor, relation: Tensor) -> Tensor:
        """From (lists, candidates, columns) and each list's relation, to (lists, candidates).
        A column of NaN counts as its mean."""
        inputs = (
            (columns - self.mean)
            .div_(self.spread)
            .nan_to_num_(0)
            .clamp_(-_MOST_SPREADS, _MOST_SPREADS)
        )
        own = self.own.index_select(0, self.slots[relation]).unsqueeze(1)
        hidden = gelu(self.second(gelu(self.first(inputs) + own[..., :_WIDTH])))
        linear = own[..., _WIDTH:] + self.linear
        return hidden @ self.last + (inputs * linear[..., 1:]).sum(2) + linear[..., 0]

    @torch.no_grad()
    def scores(self, columns: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """One for each row."""
        parts = zip(
            *(torch.from_numpy(each).split(_PAIRS_AT_ONCE) for each in (columns, relation)),
            strict=True,
        )
        return torch.cat([self(rows[:, None], own) for rows, own in parts]).numpy()[:, 0]

    @classmethod
    def load(cls, weights: Mapping[str, Tensor]) -> "Ranker":
        with torch.random.fork_rng(devices=[]):
            ranker = cls(len(weights["mean"]), len(weights["slots"]))
        ranker.load_state_dict(weights, assign=True)
        return ranker

    @classmethod
    def fit(cls, lists: Lists, num_relations: int, start: Mapping[int, float]) -> "Ranker":
        """By a softmax of each true row against its list's false ones and a score of 0 for "none".
        `start` has the linear weights of some columns, which give a fair order from the outset."""
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(0)
            ranker = cls(lists.columns.shape[1], num_relations)
            ranker._prepare(lists, start)
            ranker._train(lists)
        return ranker

    @torch.no_grad()
    def _prepare(self, lists: Lists, start: Mapping[int, float]) -> None:
        sample = (
            torch.from_numpy(lists.columns[:: 1 + len(lists.true) // 100_000])
            .float()
            .nan_to_num(np.nan, np.nan, np.nan)
        )
        self.mean[:] = sample.nanmean(0).nan_to_num(0)
        self.spread[:] = (
            (sample - self.mean).square().nanmean(0).sqrt().nan_to_num(1).clamp(min=0.1)
        )
        uses = np.bincount(lists.relation)
        common = np.argsort(-uses, kind="stable")[: min(_OWN_RELATIONS, np.count_nonzero(uses))]
        self.slots[common] = torch.arange(1, len(common) + 1)
        self.linear[0] = float(np.log((lists.true.sum() + 1) / ((~lists.true).sum() + 1)))
        for column, weight in start.items():
            self.linear[1 + column] = weight * self.spread[column]

    def _train(self, lists: Lists) -> None:
        columns, true = torch.from_numpy(lists.columns), torch.from_numpy(lists.true)
        firsts, strides, stops, relation, missed = map(torch.from_numpy, _short_lists(lists))
        places = torch.arange(int(((stops - firsts - 1) // strides).max()) + 1)
        # The fewer the lists, the more the network is held to the linear term.
        decay = min(1, 5000 / len(firsts))
        layers = [*self.first.parameters(), *self.second.parameters(), self.last]
        groups = ([self.linear], 0), (layers, decay), ([self.own], 4 * decay)
        optimisers = [AdamW(*group) for group in groups]
        size = int(np.clip(len(firsts) // 16, 16, 128 if len(places) > 1 else 384))
        batches = [each for _ in range(_EPOCHS) for each in torch.randperm(len(firsts)).split(size)]
        for step, batch in enumerate(batches):
            rows = firsts[batch, None] + places * strides[batch, None]
            listed, rows = rows < stops[batch, None], rows.clamp(max=len(true) - 1)
            scores, right = self(columns[rows], relation[batch]), true[rows] & listed
            wrong = softplus(scores.masked_fill(right | ~listed, -1e4).logsumexp(1))
            loss = (softplus(wrong[:, None] - scores) * right).sum() + wrong @ missed[batch]
            self.zero_grad()
            (loss / size).backward()
            for optimiser in optimisers:
                optimiser.step(_RATE * min(1, (step + 1) / 10, 2 * (1 - step / len(batches))))


class AdamW:
    """On torch's function: its optimiser classes import its compiler, which takes a second."""

    def __init__(self, weights: Sequence[Tensor], decay: float) -> None:
        self.weights, self.decay = list(weights), decay
        self.means, self.squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
        self.steps = [torch.zeros(()) for _ in weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        gradients = [each.grad for each in self.weights if each.grad is not None]
        state = self.weights, gradients, self.means, self.squares
        settings = {
            "beta1": 0.9,
            "beta2": 0.999,
            "eps": 1e-8,
            "lr": rate,
            "weight_decay": self.decay,
        }
        adamw(*state, [], self.steps, fused=_CAN_FUSE, amsgrad=False, maximize=False, **settings)  # type: ignore[arg-type]


def _short_lists(lists: Lists) -> tuple[np.ndarray, ...]:
    """Long lists dealt into several: their first rows, strides, ends, relations and misses."""
    parts = -(-np.diff(lists.starts) // _LONGEST)
    owners, turns = spread(np.append(0, parts.cumsum()), np.arange(len(parts)))
    firsts = lists.starts[owners] + turns - (parts.cumsum() - parts)[owners]
    missed = (lists.missed[owners] / parts[owners]).astype(np.float32)
    return firsts, parts[owners], lists.starts[owners + 1], lists.relation[owners], missed
