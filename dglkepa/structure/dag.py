"""Levels and reachability in a graph without circles."""

import numpy as np

from dglkepa.data.sorting import numbered, stable_order
from dglkepa.structure.arrays import Ids, Mask, incidence

TARGETS_PER_PASS = 2048
"""Reachability keeps one bit for each node and target, so this bounds its memory."""


class Dag:
    """Edges from `children` up to `parents`, over the nodes `range(size)`.

    `levels` holds the length of each node's longest way up, so 0 for a root.
    """

    def __init__(self, children: Ids, parents: Ids, size: int) -> None:
        down = incidence(parents, children, (size, size))
        starts, below = down.indptr.tolist(), down.indices.tolist()
        open_parents = np.bincount(down.indices, minlength=size)
        ready = np.flatnonzero(open_parents == 0).tolist()
        waiting, levels = open_parents.tolist(), [0] * size
        # First in, first out: the last parent to free a child is its lowest.
        for parent in ready:
            for child in below[starts[parent] : starts[parent + 1]]:
                waiting[child] -= 1
                if not waiting[child]:
                    levels[child] = levels[parent] + 1
                    ready.append(child)
        self.levels: Ids = np.array(levels, dtype=np.int64)
        top_first = stable_order(self.levels[children])
        self._children, self._parents = children[top_first], parents[top_first]

    def reaches(self, sources: Ids, targets: Ids, *, indirectly: bool = False) -> Mask:
        """Whether a path leads up from each source to its target; of two edges or more, if
        `indirectly`."""
        found = np.zeros(len(sources), dtype=bool)
        possible = np.flatnonzero(self.levels[sources] - self.levels[targets] > int(indirectly))
        distinct_targets, slots = numbered(targets[possible])
        for start in range(0, len(distinct_targets), TARGETS_PER_PASS):
            marked = distinct_targets[start : start + TARGETS_PER_PASS]
            in_pass = (slots >= start) & (slots < start + len(marked))
            asked = possible[in_pass]
            above = self._marks_above(marked, sources[asked], indirectly)
            questions = zip(sources[asked].tolist(), (slots[in_pass] - start).tolist(), strict=True)
            found[asked] = [above[source] >> bit & 1 for source, bit in questions]
        return found

    def _marks_above(self, marked: Ids, sources: Ids, indirectly: bool) -> list[int]:
        """For each of `sources`, by node, a bit for each of the `marked` nodes that it reaches."""
        own, above = [0] * len(self.levels), [0] * len(self.levels)
        for bit, node in enumerate(marked.tolist()):
            own[node] = 1 << bit
        for child, parent in zip(self._children.tolist(), self._parents.tolist(), strict=True):
            above[child] |= above[parent] | own[parent]
        if not indirectly:
            return above
        beyond_parents = [0] * len(self.levels)
        asked = np.isin(self._children, sources)
        children, parents = self._children[asked].tolist(), self._parents[asked].tolist()
        for child, parent in zip(children, parents, strict=True):
            beyond_parents[child] |= above[parent]
        return beyond_parents
