"""(Query, candidate) pairs, which are what evidence is about."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dglkepa.data.index import TripleIndex
from dglkepa.data.sorting import numbered
from dglkepa.data.triples import Queries
from dglkepa.ops.launch import in_parts


class Pairs(NamedTuple):
    """Query `q` has the distinct `candidates[starts[q] : starts[q + 1]]`."""

    anchor: np.ndarray
    relation: np.ndarray
    hidden: np.ndarray
    """A known answer that is to be judged as if the graph lacked it, or -1."""
    starts: np.ndarray
    candidates: np.ndarray

    @classmethod
    def of(
        cls, queries: Queries, index: TripleIndex, known: np.ndarray | None = None
    ) -> tuple["Pairs", np.ndarray]:
        """The distinct pairs by relation and anchor, and each given one's place among them. An
        answer that is `known` gets a query of its own, in which it is hidden."""
        size = index.num_entities
        asked, query = numbered(index.asked_as[queries.relation] * size + queries.anchor)
        alone = np.zeros(len(query), bool) if known is None else known
        codes, places = numbered((2 * query + alone) * size + queries.answer)
        groups, candidates = np.divmod(codes, size)
        firsts = np.flatnonzero((np.diff(groups, prepend=-1) > 0) | (groups % 2 == 1))
        relation, anchor = np.divmod(asked[groups[firsts] // 2], size)
        hidden = np.where(groups[firsts] % 2, candidates[firsts], -1)
        return cls(anchor, relation, hidden, np.append(firsts, len(codes)), candidates), places

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        anchor, relation, hidden, starts, candidates = zip(*parts, strict=True)
        ends = np.concatenate([[0], *map(np.diff, starts)]).cumsum()
        return cls._make(map(np.concatenate, (anchor, relation, hidden, [ends], candidates)))

    @property
    def owners(self) -> np.ndarray:
        """Each pair's query."""
        return np.repeat(np.arange(len(self.anchor)), np.diff(self.starts))

    def flat(self) -> Queries:
        owners = self.owners
        return Queries(self.anchor[owners], self.relation[owners], self.candidates)

    def only(self, kept: np.ndarray) -> "Pairs":
        """The same queries, with the pairs that are `kept`."""
        starts = np.append(0, kept.cumsum())[self.starts]
        return self._replace(starts=starts, candidates=self.candidates[kept])

    def places(self, scores: np.ndarray) -> np.ndarray:
        """Each pair's place within its query, from 0 for the highest score."""
        owners, places = self.owners, np.empty(len(scores), np.int64)
        places[np.lexsort((-scores, owners))] = np.arange(len(scores)) - self.starts[owners]
        return places

    def log_sums(self, scores: np.ndarray) -> np.ndarray:
        """For each query: the log of its candidates' odds added up, with 1 for none of them."""
        odds = np.exp(scores.clip(max=500), dtype=np.float64)
        return np.log1p(np.bincount(self.owners, odds, len(self.anchor)))

    def fill(
        self, width: int, kernel: Callable[..., None], shared: tuple, *own: np.ndarray
    ) -> np.ndarray:
        """The columns from a kernel, run in threads. Its arguments are `shared`, then arrays with a
        row for each query, then `starts`, `candidates` and the columns."""
        out = np.zeros((len(self.candidates), width), np.float32)

        def run(rows: slice) -> None:
            starts = self.starts[rows.start : rows.stop + 1]
            kernel(*shared, *(each[rows] for each in own), starts, self.candidates, out)

        in_parts(run, len(self.anchor))
        return out
