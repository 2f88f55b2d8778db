"""Pairs of entities across two graphs: known links, and another matcher's scored pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.data.facts import Facts
from dglkepa.data.io.grid import Mask, spelled
from dglkepa.data.io.labels import LABEL, read_labels
from dglkepa.data.io.tables import Column, Table, read_table
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError, UnknownNameError

Links = NDArray[np.int64]
"""Rows of (left entity, right entity) ids. Each graph counts its own ids from 0."""

_ENDS = (
    Column("left", ("kg1", "entity1", "source", "src_entity", "subject"), ("id1", "head", "from")),
    Column("right", ("kg2", "entity2", "target", "tgt_entity", "object"), ("id2", "tail", "to")),
)
# In LogMap's order, which a table without a header may follow.
_VOTE_EXTRAS = (
    Column("relation", required=False, may_be_empty=True),
    Column("score", ("confidence", "similarity", "measure"), required=False, may_be_empty=True),
    Column("type", required=False, may_be_empty=True),
)
_NOT_THE_SAME = ("<", ">", "<=", ">=", "%", "!=")


def no_links() -> Links:
    return np.empty((0, 2), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class ScoredLinks:
    """A sparse matrix of scores, left entities by right entities. No pair occurs twice."""

    left: NDArray[np.int64]
    right: NDArray[np.int64]
    score: NDArray[np.floating]

    @classmethod
    def certain(cls, links: Links) -> Self:
        return cls(links[:, 0], links[:, 1], np.ones(len(links)))

    @classmethod
    def union(cls, *parts: "ScoredLinks") -> Self:
        """Sorted by left id, then by right id. A repeated pair keeps its first score."""
        left, right, score = map(np.concatenate, zip(*map(cls._columns, parts), strict=True))
        _, first = np.unique((left << 32) | right, return_index=True)
        return cls(left[first], right[first], score[first])

    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.left, self.right, self.score

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def flipped(self) -> Self:
        return replace(self, left=self.right, right=self.left)

    def rescored(self, score: NDArray[np.floating]) -> Self:
        return replace(self, score=score)

    def links(self) -> Links:
        return np.stack([self.left, self.right], axis=1)


class LinkReader:
    """Reads tables of pairs against two graphs, and gathers `notes` on them."""

    def __init__(self, left: Facts, right: Facts, encoding: str, skip_unknown: bool) -> None:
        self.graphs = left, right
        self.encoding = encoding
        self.skip_unknown = skip_unknown
        self.notes: list[str] = []
        # A display name will do for an entity, as DBP15K's URIs do for its numbers.
        self._ids = [
            {shown: facts.entities.ids[name] for name, shown in facts.display_names.items()}
            | facts.entities.ids
            for facts in self.graphs
        ]

    def links(self, source: Any, columns: str | None) -> Links:
        """One-to-one links, sorted by their left id, so that the order of rows means nothing."""
        table = self._table(source, (*_ENDS, LABEL), columns, "--link-columns")
        links, usable = self._resolve(table, strict=not self.skip_unknown)
        if "label" in table:
            true = _true_rows(table)
            self._count(table, "links labelled false", ~true)
            usable &= true
        distinct, first = np.unique(links[usable], axis=0, return_index=True)
        rows = np.flatnonzero(usable)[first]
        for side, facts in enumerate(self.graphs):
            order = np.lexsort((rows, distinct[:, side]))
            repeats = np.flatnonzero(np.diff(distinct[order, side]) == 0)
            if len(repeats):
                earlier, later = rows[order[repeats[0] : repeats[0] + 2]]
                name = facts.entities[links[later, side]]
                raise InputError(
                    f"{table.where(later)} gives {name!r} a second partner, "
                    f"after {table.grid.unit} {table.grid.numbers[earlier]}. "
                    "Links must be one-to-one: keep one of the two."
                )
        return distinct

    def votes(self, source: Any, columns: str | None) -> ScoredLinks:
        """Scored pairs, with scores from 0 to 1. Matchers also pair things that are no entities."""
        table = self._table(source, (*_ENDS, *_VOTE_EXTRAS), columns, "--vote-columns")
        links, usable = self._resolve(table, strict=False)
        if "relation" in table:
            unequal = spelled(table.cells("relation"), _NOT_THE_SAME)
            self._count(table, "pairs that are not equivalences", unequal)
            usable &= ~unequal
        scores = _scores(table)
        votes = ScoredLinks(links[:, 0], links[:, 1], scores / max(scores.max(), 1))[usable]
        return ScoredLinks.union(votes[np.argsort(-votes.score)])

    def _table(
        self, source: Any, wanted: Sequence[Column], columns: str | None, flag: str
    ) -> Table:
        try:
            table = read_table(source, wanted, ReadOptions(columns, self.encoding))
        except InputError as error:
            raise InputError(str(error).replace("--columns", flag)) from None
        first = {table.cells(end.name)[0].as_py() for end in _ENDS}
        is_known = any(name in ids for name in first for ids in self._ids)
        if table.grid.header is None and len(table) > 1 and not is_known:
            self.notes.append(f"{table.where(0)} names no entity, and is taken as a header.")
            return replace(table, grid=table.grid.keep(np.arange(len(table)) > 0))
        return table

    def _resolve(self, table: Table, strict: bool) -> tuple[Links, Mask]:
        """Each row's ids, and whether both of its names are known."""

        def ids(names: list[list[str]]) -> Links:
            sides = zip(names, self._ids, strict=True)
            return np.array([[known.get(name, -1) for name in side] for side, known in sides]).T

        names = [table[end.name] for end in _ENDS]
        links, swapped = ids(names), ids(names[::-1])
        # Where the graphs share names, one typo must not turn every link round.
        if 2 * (links >= 0).all(axis=1).sum() < (swapped >= 0).all(axis=1).sum():
            self.notes.append(f"{table.grid.origin} has the second graph's entities first.")
            links, names = swapped, names[::-1]
        known = np.asarray((links >= 0).all(axis=1))
        if not known.any() or (strict and not known.all()):
            row, side = np.argwhere(links < 0)[0]
            try:
                self.graphs[side].entities.id(names[side][row])
            except UnknownNameError as error:
                message = str(error).replace(
                    "The graph", f"The {('first', 'second')[side]} graph", 1
                )
                hint = " To leave out such links, use --skip-unknown." if known.any() else ""
                raise UnknownNameError(f"{table.where(row)}: {message}{hint}") from None
        self._count(table, "pairs with a name that its graph lacks", ~known)
        return links, known

    def _count(self, table: Table, what: str, rows: Mask) -> None:
        if rows.any():
            self.notes.append(f"{table.grid.origin}: left out {what}: {rows.sum():,}.")


def _true_rows(table: Table) -> Mask:
    try:
        return read_labels(table.grid, table.places["label"])
    except InputError:
        raise InputError(
            f"{table.grid.origin} has a further column that is not a label, 1 or -1. Say which "
            "two columns hold the entities with --link-columns, as in --link-columns 1,2."
        ) from None


def _scores(table: Table) -> NDArray[np.float64]:
    """The score column; in a table of three, the third. A pair without a score gets 1."""
    column = "score" if "score" in table else "relation"
    if column not in table or spelled(table.cells(column), ("=", *_NOT_THE_SAME)).all():
        return np.ones(len(table))
    try:
        scores = np.asarray(pc.replace_substring(table.cells(column), ",", ".").cast(pa.float64()))
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{table.grid.origin} has a score that is not a number ({error}). Say which columns "
            "are the two entities and the score with --vote-columns, as in --vote-columns 1,2,3."
        ) from None
    bad = ~(np.isfinite(scores) & (scores >= 0))
    if bad.any():
        raise InputError(f"{table.where(int(bad.argmax()))} needs a score of 0 or more.")
    return scores
