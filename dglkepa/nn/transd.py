"""TransD (Ji et al., 2015) and its position-aware form."""

import torch
from torch import Tensor, nn

from dglkepa.nn.fields import EntityField, Fields, take, xavier_length
from dglkepa.nn.translational import dot
from dglkepa.nn.transx import TransX
from dglkepa.ops import matmul
from dglkepa.ops.fused import maps
from dglkepa.ops.norms import squared_norm
from dglkepa.ops.products import Expansion


class TransD(TransX):
    """The map is `e + (p·e) w`, with a `projection` p of each entity and a `w` of each relation."""

    def entity_fields(self) -> dict[str, EntityField]:
        length = xavier_length(self.num_entities, self.dim)
        return super().entity_fields() | {"projection": EntityField(self.dim, length)}

    def build(self) -> None:
        self.build_maps(nn.init.xavier_uniform_(torch.empty_like(self.relation)))

    @property
    def map_kind(self) -> int | None:
        return maps.PROJECTION

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        return vector.addcmul(dot(entity["projection"], vector), self.map_rows(position, relation))

    def amounts(self, candidates: Fields, rows: Tensor) -> Tensor:
        return dot(candidates["projection"], candidates["embedding"]).T.expand(len(rows), -1)

    def expand(self, queries: Tensor, candidates: Fields, rows: Tensor, which: Tensor) -> Expansion:
        vectors = candidates["embedding"]
        multiples = dot(candidates["projection"], vectors)
        growth = matmul(2 * rows, vectors.T).addcmul(squared_norm(rows)[:, None], multiples.T)
        return Expansion(
            torch.cat([queries, dot(take(rows, which), queries)], 1),
            torch.cat([vectors, multiples], 1),
            squared_norm(vectors).addcmul(growth, multiples.T),
            which,
        )


class TransDPA(TransD):
    """TransD with a `w` for each position."""

    position_aware = True
