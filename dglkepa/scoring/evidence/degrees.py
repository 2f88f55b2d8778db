"""How many facts an end has already: a second child is usual, a second father is not."""

import numpy as np

from dglkepa.data.disk import counted
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.pairs import Pairs


class Degrees(Evidence):
    name, two_sided = "popularity", True
    names = ("answers", "no answers", "degree", "no facts", "usual answers", "anchors")

    def __init__(self, index: TripleIndex) -> None:
        self.index, (starts, _, _) = index, index.anchors
        self.anchors = np.diff(starts)
        self.usual = counted(index.graph.edge_steps, len(self.anchors)) / np.maximum(
            1, self.anchors
        )

    def columns(self, pairs: Pairs) -> np.ndarray:
        itself = pairs.hidden >= 0
        answers = self.index.counts(*pairs[:2]) - itself
        degree = self.index.degrees[pairs.anchor] - itself
        found = [np.log1p(answers), answers == 0, np.log1p(degree), degree == 0]
        found += [np.log1p(each[pairs.relation]) for each in (self.usual, self.anchors)]
        return np.column_stack(found).astype(np.float32)[pairs.owners]

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        itself = query.hidden >= 0
        answers = len(self.index.answers_to(*query[:2])) - itself
        degree = self.index.degrees[query.anchor] - itself
        asked = words.query(*query[:2])
        return [
            Reason(
                self.name,
                f"{asked} has {answers:,} known answers; facts of any relation: {degree:,}",
            )
        ]
