"""Which node types of two graphs may match. The graphs may call one type by two names."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.alignment_graphs import EntityTypes
from dglkepa.data.alignment_links import Links, ScoredLinks
from dglkepa.data.io.grid import Mask

_LEAST_SHARE = 0.1


class TypeAgreement(NamedTuple):
    left: NDArray[np.int32]
    """Each entity's type. 0 is no type, which agrees with all."""
    right: NDArray[np.int32]
    table: Mask

    @classmethod
    def by_name(cls, types: tuple[EntityTypes, EntityTypes], known: Links) -> "TypeAgreement":
        """Two types disagree if the other graph has each one's name for a type of its own."""
        ours, theirs = (_spellings(each.names) for each in types)
        same = ours[:, None] == theirs
        table = same | ~(same.any(axis=1)[:, None] & same.any(axis=0))
        return cls(types[0].of_entity, types[1].of_entity, table)._allowing(known)

    def learnt(self, likely: Links, known: Links) -> "TypeAgreement":
        """Two types also disagree if both have `likely` matches, but few with each other."""
        counts = np.zeros(self.table.shape)
        np.add.at(counts, (self.left[likely[:, 0]], self.right[likely[:, 1]]), 1)
        fewer = np.minimum(counts.sum(axis=1)[:, None], counts.sum(axis=0))
        return self._replace(table=self.table & (counts >= _LEAST_SHARE * fewer))._allowing(known)

    def _allowing(self, known: Links) -> "TypeAgreement":
        self.table[0] = self.table[:, 0] = True
        self.table[self.left[known[:, 0]], self.right[known[:, 1]]] = True
        return self

    def flipped(self) -> "TypeAgreement":
        return TypeAgreement(self.right, self.left, np.ascontiguousarray(self.table.T))

    def agreeing(self, pairs: ScoredLinks) -> ScoredLinks:
        return pairs[self.table[self.left[pairs.left], self.right[pairs.right]]]


def _spellings(names: list[str]) -> np.ndarray:
    """`foaf:Person` and `person` are one name."""
    return np.array([re.split("[/#:]", name)[-1].casefold() for name in names])
