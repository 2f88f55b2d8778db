"""Every new pair of one relation, best first, in bounded memory."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dglkepa.data.candidates import NOBODY, Candidates
from dglkepa.data.facts import Triples, no_triples
from dglkepa.errors import InputError
from dglkepa.scoring.backtest import Backtest, PairsBacktest
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.answers import Prediction, Predictions
from dglkepa.tasks.checking import listed

MOST_PAIRS = 500_000_000
_PAIRS_AT_ONCE, _MOST_IN_A_BACKTEST = 2**16, 100_000


class Grid(NamedTuple):
    """The entities that may be a relation's heads, and its tails."""

    heads: np.ndarray
    relation: int
    tails: np.ndarray

    @classmethod
    def of(cls, scorer: Scorer, relation: int, among: Candidates | None = None) -> "Grid":
        """An end is narrowed to `among` if any of those may stand there."""
        facts, ends = scorer.facts, []
        for directed in relation, relation + len(facts.relations):
            ids = np.flatnonzero(
                facts.candidates.sets(np.arange(len(facts.entities)), directed) != NOBODY
            )
            ends.append(ids[among.lists(ids)] if among and among.lists(ids).any() else ids)
        return cls(ends[0], relation, ends[1])

    @property
    def size(self) -> int:
        return len(self.heads) * len(self.tails)

    def sample(self, most: int) -> "Grid":
        """Some heads and some tails at random, for at `most` about so many pairs."""
        random, share = np.random.default_rng(0), min(1, most / max(1, self.size)) ** 0.5
        heads, tails = (
            np.sort(random.permutation(ids)[: int(np.ceil(share * len(ids)))]) for ids in self[::2]
        )
        return Grid(heads, self.relation, tails)

    def triples(self, scorer: Scorer, include_known: bool = False) -> Iterator[Triples]:
        """In square blocks, whose triples share most of their work."""
        facts, index = scorer.facts, scorer.index
        across = min(max(1, len(self.tails)), int(_PAIRS_AT_ONCE**0.5))
        down = _PAIRS_AT_ONCE // across
        for row, column in product(
            range(0, len(self.heads), down), range(0, len(self.tails), across)
        ):
            ends = self.heads[row : row + down], self.relation, self.tails[column : column + across]
            heads, _, tails = (triples := np.stack(np.meshgrid(*ends), -1).reshape(-1, 3)).T
            kept = facts.candidates.fit(triples) & (
                (heads != tails) | index.reflexive[self.relation]
            )
            if self.relation in facts.undirected:
                kept &= (heads <= tails) | ~(
                    np.isin(tails, self.heads) & np.isin(heads, self.tails)
                )
            kept &= ~facts.denied.holds(triples)
            yield triples[kept & (include_known | ~index.holds(triples))]

    def others(self, scorer: Scorer, facts: Triples, most: int) -> tuple[Triples, float]:
        """A sample of the new triples that are not `facts`, and how many each stands for."""
        sample = self.sample(most)
        triples = np.concatenate([no_triples(), *sample.triples(scorer)])
        return triples[~scorer.facts.index(facts).holds(triples)], self.size / max(1, sample.size)


def backtest_of(measured: Scorer, relation: int) -> Backtest:
    """Of a search through all the relation's pairs."""
    valid = measured.facts.valid[measured.facts.valid[:, 1] == relation]
    valid = valid[~measured.index.holds(valid)]
    others, share = Grid.of(measured, relation).others(measured, valid, _MOST_IN_A_BACKTEST)
    return PairsBacktest(measured, relation, valid, others, share)


def all_pairs(
    scorer: Scorer,
    measured: Scorer,
    relation: int,
    k: int | None,
    include_known: bool,
    among: Candidates | None,
) -> Predictions:
    grid = Grid.of(scorer, relation, among)
    if grid.size > MOST_PAIRS:
        raise InputError(
            f"The relation has {grid.size:,} pairs, and the limit is {MOST_PAIRS:,}. Narrow them "
            "with --candidates, or use `missing --relation`."
        )
    rows = _SortedOnDisk(scorer, backtest_of(measured, relation), grid, include_known)
    note = f"The most plausible of {len(rows):,} pairs."
    return Predictions(
        rows if k is None else rows[:k],
        scorer.facts,
        (note,) * (k is not None) + rows.backtest.notes,
        {"checked": len(rows)},
    )


class _SortedOnDisk(Sequence[Prediction]):
    """SQLite sorts the pairs in a temporary file, which goes when this does."""

    def __init__(self, scorer: Scorer, backtest: Backtest, grid: Grid, include_known: bool) -> None:
        self.scorer, self.backtest, self.relation, self.size = scorer, backtest, grid.relation, 0
        self.store = sqlite3.connect("", check_same_thread=False)
        self.store.execute("CREATE TABLE found (head, tail, score)")
        for triples in grid.triples(scorer, include_known):
            rows = zip(
                *triples.T[::2].tolist(), backtest.scores(scorer, triples).tolist(), strict=True
            )
            self.size += self.store.executemany("INSERT INTO found VALUES (?, ?, ?)", rows).rowcount
        self.store.execute(
            "CREATE TABLE ranked AS SELECT * FROM found ORDER BY score DESC, head, tail"
        )

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Prediction]:
        for first in range(0, self.size, _PAIRS_AT_ONCE):
            yield from self[first : first + _PAIRS_AT_ONCE]

    def __getitem__(self, index: Any) -> Any:
        rows = range(self.size)[index]
        if isinstance(rows, int):
            return self[rows : rows + 1][0]
        if not rows:
            return []
        query = "SELECT head, ?, tail, score FROM ranked WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
        first, last = sorted([rows[0], rows[-1]])
        found = np.array(
            self.store.execute(query, (self.relation, first + 1, last + 1)).fetchall()
        )[:: rows.step]
        triples, scores = found[:, :3].astype(np.int64), found[:, 3]
        return listed(self.scorer, triples, scores, probability=self.backtest.probabilities(scores))
