"""A batch of edges with no graph behind it, as training and ranking give to an edge function."""

import torch
from torch import Tensor

from dglkepa._dgl import ETYPE, NID
from dglkepa.errors import InputError
from dglkepa.nn.fields import Fields


class FlatBatch:
    """All that DGL's `EdgeBatch` offers, as from a homogeneous graph of all entities with relation
    ids in `data[dgl.ETYPE]`."""

    canonical_etype = ("_N", "_E", "_N")

    def __init__(self, head: Fields, relation: Tensor, tail: Fields) -> None:
        self.src, self.data, self.dst = head, {ETYPE: relation}, tail

    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """The ids of the heads, those of the tails, and the edges' places in the batch."""
        if NID not in self.src or NID not in self.dst:
            raise InputError("These vectors came with no entity ids. Give them a field dgl.NID.")
        return self.src[NID], self.dst[NID], torch.arange(len(self), device=self.src[NID].device)

    def batch_size(self) -> int:
        return len(self.data[ETYPE])

    __len__ = batch_size
