"""The entities among which partners are sought."""

from typing import NamedTuple

import numpy as np

from dglkepa.data.alignment_links import Links, ScoredLinks
from dglkepa.data.io.grid import Mask


class Pool(NamedTuple):
    """A mask over each graph's entities."""

    left: Mask
    right: Mask

    @classmethod
    def of(cls, links: Links, sizes: tuple[int, int]) -> "Pool":
        return cls(*(np.bincount(links[:, side], minlength=sizes[side]) > 0 for side in (0, 1)))

    @classmethod
    def outside(cls, links: Links, sizes: tuple[int, int]) -> "Pool":
        return cls(*(~linked for linked in cls.of(links, sizes)))

    def flipped(self) -> "Pool":
        return Pool(self.right, self.left)

    def within(self, pairs: ScoredLinks) -> ScoredLinks:
        return pairs[self.left[pairs.left] & self.right[pairs.right]]
