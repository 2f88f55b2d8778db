"""From the text of a query's entity to the text that its answer should have."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, normalize

from dglkepa.data.triples import Queries, Triples
from dglkepa.ops.matmul import matmul
from dglkepa.scoring.ranker import AdamW

_WIDTH, _BATCH, _RATE = 512, 512, 0.02
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 3, 20, 1500
_SHARPNESS = 15


class TextMap(nn.Module):
    """One hidden layer over a text model's vectors, which each relation shifts and gates."""

    mean: Tensor

    def __init__(self, width: int, num_relations: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.first = nn.Parameter(0.7 * torch.randn(width, _WIDTH))
        self.second = nn.Parameter(torch.zeros(_WIDTH, width))
        self.shifts = nn.Parameter(torch.zeros(2 * num_relations, _WIDTH))
        self.gates = nn.Parameter(1 + 0.3 * torch.randn(2 * num_relations, _WIDTH))
        self.skips = nn.Parameter(torch.ones(2 * num_relations, width))

    def forward(self, anchors: Tensor, relation: Tensor) -> Tensor:
        """From (queries, width) of `centred` vectors to the same shape."""
        shifts, gates, skips = (
            each.index_select(0, relation) for each in (self.shifts, self.gates, self.skips)
        )
        hidden = gelu(matmul(anchors, self.first) + shifts) * gates
        return anchors * skips + 0.05 * matmul(hidden, self.second)

    def centred(self, vectors: np.ndarray) -> Tensor:
        """Without what all texts have in common. An entity with no text stays zero."""
        rows = torch.from_numpy(vectors)
        return normalize(rows - self.mean) * rows.any(1, keepdim=True)

    @torch.no_grad()
    def expected(self, rows: np.ndarray, anchor: np.ndarray, relation: np.ndarray) -> np.ndarray:
        """A unit vector for each query, from the `centred` rows of all entities."""
        parts = zip(*(torch.tensor(each).split(4096) for each in (anchor, relation)), strict=True)
        return torch.cat([normalize(self(torch.from_numpy(rows)[a], r)) for a, r in parts]).numpy()

    @classmethod
    def load(cls, weights: Mapping[str, Tensor]) -> "TextMap":
        with torch.random.fork_rng(devices=[]):
            loaded = cls(len(weights["mean"]), len(weights["gates"]) // 2)
        loaded.load_state_dict(weights, assign=True)
        return loaded

    @classmethod
    def fit(cls, vectors: np.ndarray, triples: Triples, num_relations: int) -> "TextMap":
        """By a softmax of each query's answer against the other answers in its batch."""
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(0)
            found = cls(vectors.shape[1], num_relations)
            found.mean[:] = torch.from_numpy(vectors.sum(0) / max(1, vectors.any(1).sum()))
            queries = torch.tensor(np.array(Queries.both_ways(triples, num_relations)))
            found._train(found.centred(vectors), queries)
        return found

    def _train(self, rows: Tensor, queries: Tensor) -> None:
        count, optimiser = queries.shape[1], AdamW(list(self.parameters()), 0.02)
        steps = int(np.clip(_EPOCHS * count // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
        order = torch.cat([torch.randperm(count) for _ in range(1 + steps * _BATCH // count)])
        for step, batch in enumerate(order.split(min(count, _BATCH))[:steps]):
            (anchor, relation, answer), own = queries[:, batch], torch.arange(len(batch))
            scores = matmul(_SHARPNESS * self(rows[anchor], relation), rows[answer].T.contiguous())
            again = (answer[:, None] == answer) & (own[:, None] != own)
            self.zero_grad()
            cross_entropy(scores.masked_fill(again, -1e4), own).backward()
            optimiser.step(_RATE * min(1, (step + 1) / 20, 2 * (1 - step / steps)))
