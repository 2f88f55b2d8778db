"""TransE (Bordes et al., 2013) and its position-aware form."""

from torch import Tensor

from dglkepa.nn.fields import EntityField, Fields
from dglkepa.nn.transx import HEAD, TransX
from dglkepa.ops.fused import maps


class TransE(TransX):
    """The map is `e` itself."""

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        return vector

    @property
    def map_kind(self) -> int | None:
        return maps.IDENTITY

    @property
    def works_by_relation(self) -> bool:
        return not self.has_declared_map


class TransEPA(TransE):
    """An entity is `e` as a head and `e + tail_offset` as a tail.

    The offset, in place of a second table, lets what is learnt in one position serve the other.
    """

    position_aware = True

    def entity_fields(self) -> dict[str, EntityField]:
        return super().entity_fields() | {"tail_offset": EntityField(self.dim, 0, shrinks=True)}

    def map(self, entity: Fields, vector: Tensor, relation: Tensor, position: int) -> Tensor:
        return vector if position == HEAD else vector + entity["tail_offset"]

    @property
    def map_kind(self) -> int | None:
        return maps.OFFSET

    def tie(self, head: Fields, relation: Tensor, tail: Fields) -> Tensor:
        return head["tail_offset"].abs().sum() + tail["tail_offset"].abs().sum()
