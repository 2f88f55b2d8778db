"""The path rules that lead from the anchor to a candidate."""

import numpy as np

from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.ops import votes
from dglkepa.ops.overlap import PRIOR_CASES
from dglkepa.ops.paths import MOST_WORK
from dglkepa.rules.mining import Rules
from dglkepa.rules.tracing import supporting_paths
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence, log_scale
from dglkepa.scoring.pairs import Pairs


class Paths(Evidence):
    name = "rules"
    names = (
        *("best confidence", "second confidence", "total confidence", "hit rate", "rules"),
        *("votes", "log share", "reach", "best of one step", "best of two", "best of more"),
    )

    def __init__(self, rules: Rules, index: TripleIndex) -> None:
        self.rules, self.index, self.most_work = rules, index, MOST_WORK
        queries, candidates, true = rules.counts.T
        self._rates = np.column_stack(
            [true / (n + PRIOR_CASES) for n in (candidates, queries)]
        ).astype(np.float32)

    def columns(self, pairs: Pairs, allowed: np.ndarray | None = None) -> np.ndarray:
        """Candidates of -1 are replaced, in place, by the best of those `allowed`."""
        allowed = np.empty(0, np.int32) if allowed is None else allowed
        shared = self.index.graph, *self.rules[:4], self._rates, allowed, self.most_work
        found = pairs.fill(votes.TALLIES, votes.tally, shared, *pairs[:3])
        scaled = log_scale(found.clip(0))
        scaled[:, votes.RULES] = np.log1p(found[:, votes.RULES])
        scaled[:, votes.VOTES : votes.NONE + 1] = found[:, votes.VOTES : votes.NONE + 1]
        return scaled

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        return supporting_paths(self.rules, self.index, query, words)
