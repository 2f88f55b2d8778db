"""A batch of edges with no graph behind it, as training and ranking give to an edge function."""

import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.errors import InputError
from dglkepa.nn.fields import Fields


class FlatBatch(dgl.udf.EdgeBatch):
    """As from a homogeneous graph of all entities, with relation ids in `data[dgl.ETYPE]`."""

    def __init__(self, head: Fields, relation: Tensor, tail: Fields) -> None:
        positions = torch.arange(len(relation))
        super().__init__(None, positions, ("_N", "_E", "_N"), head, {dgl.ETYPE: relation}, tail)

    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """The ids of the heads, those of the tails, and the edges' places in the batch."""
        if dgl.NID not in self.src or dgl.NID not in self.dst:
            raise InputError("These vectors came with no entity ids. Give them a field dgl.NID.")
        return self.src[dgl.NID], self.dst[dgl.NID], self._eid.to(self.src[dgl.NID].device)
