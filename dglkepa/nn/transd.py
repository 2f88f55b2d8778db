"""TransD (Ji et al., 2015) and its position-aware form."""

import torch
from torch import Tensor, nn

from dglkepa.nn.fields import EntityField, Fields, xavier_length
from dglkepa.nn.translational import dot
from dglkepa.nn.transx import TransX
from dglkepa.ops import maps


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


class TransDPA(TransD):
    """TransD with a `w` for each position."""

    position_aware = True
