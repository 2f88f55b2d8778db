"""How near a candidate is to the anchor in the graph, by any relations."""

import numpy as np

from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.ops.overlap import closeness
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence, log_scale
from dglkepa.scoring.pairs import Pairs


class Closeness(Evidence):
    name = "common neighbours"
    names = ("joined", "joined the other way", "two steps", "three steps", "itself")

    def __init__(self, index: TripleIndex) -> None:
        self.index = index

    def columns(self, pairs: Pairs) -> np.ndarray:
        shared = self.index.graph, self.index.entity_starts
        found = log_scale(pairs.fill(len(self.names), closeness, shared, *pairs[:3]))
        found[:, -1] = pairs.candidates == pairs.anchor[pairs.owners]
        return found

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        index, ends = self.index, (query.anchor, query.answer)
        edges = [np.arange(*index.entity_starts[end : end + 2]) for end in ends]
        common, *places = np.intersect1d(
            index.answers[edges[0]], index.answers[edges[1]], return_indices=True
        )
        others = np.flatnonzero(~np.isin(common, ends))
        if not len(others):
            return []
        rarest = others[index.degrees[common[others]].argmin()]
        steps = [
            index.graph.edge_steps[each[at[rarest]]] for each, at in zip(edges, places, strict=True)
        ]
        premises = [
            words.fact(end, step, common[rarest]) for end, step in zip(ends, steps, strict=True)
        ]
        return [
            Reason(self.name, f"{len(others):,} in all, as in {words.text(*premises)}", premises)
        ]
