"""Hiding one entity of a link shows what is proposed for an entity that has no partner.

What the other entity then gets is a *decoy*: a proposal that is known to be wrong.
"""

from typing import NamedTuple, Self

import numpy as np

from dglkepa.alignment.pool import Pool
from dglkepa.data.alignment_links import Links

_FOLDS, _ENOUGH, _MOST = 5, 2000, 20_000


class Hiding(NamedTuple):
    pool: Pool
    """Without the hidden entities."""
    orphans: np.ndarray
    """Their partners, as rows of the proposals."""

    @classmethod
    def of(cls, pool: Pool, links: Links) -> Self:
        """Hides from each graph by turns."""
        left, right = pool.left.copy(), pool.right.copy()
        left[links[::2, 0]] = right[links[1::2, 1]] = False
        return cls(Pool(left, right), np.r_[links[1::2, 0], len(left) + links[::2, 1]])


def hidings(pool: Pool, likely: Links) -> list[Hiding]:
    """One for each run, until there are enough decoys or all links were hidden from both sides.

    Ids are shuffled, so each fold is a random sample.
    """
    folds = [fold[:_MOST] for fold in np.array_split(likely, _FOLDS)]
    folds += [fold[1:] for fold in folds]  # this swaps the sides
    return [Hiding.of(pool, fold) for fold in folds[: -(-_ENOUGH // len(folds[0]))]]
