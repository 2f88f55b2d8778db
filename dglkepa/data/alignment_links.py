"""Pairs of entities across two graphs: known links, and another matcher's scored pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.data.alignment_formats import is_oaei, read_links, spellings
from dglkepa.data.facts import Facts
from dglkepa.data.io.grid import Mask, is_blank, spelled
from dglkepa.data.io.labels import LABEL, read_labels
from dglkepa.data.io.tables import Column, Table, read_table
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError, UnknownNameError

Links = NDArray[np.int64]
"""Rows of (left entity, right entity) ids. Each graph counts its own ids from 0."""

_ENDS = (
    Column(
        "left",
        ("kg1", "entity1", "source", "src_entity", "subject"),
        ("id1", "head", "from", "first"),
    ),
    Column(
        "right",
        ("kg2", "entity2", "target", "tgt_entity", "object"),
        ("id2", "tail", "to", "second"),
    ),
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


def keys(links: Links) -> NDArray[np.int64]:
    """One number for each pair, in the order of left id and then right id."""
    return (links[:, 0] << 32) | links[:, 1]


def is_among(links: Links, others: Links) -> Mask:
    return np.isin(keys(links), keys(others))


def is_one_to_one(links: Links) -> Mask:
    """Which links share neither entity with another."""
    return np.logical_and(*(np.bincount(end)[end] == 1 for end in links.T))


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
    def joined(cls, *parts: "ScoredLinks") -> Self:
        """Of parts that have no pair in common."""
        return cls(*map(np.concatenate, zip(*map(cls._columns, parts), strict=True)))

    @classmethod
    def union(cls, *parts: "ScoredLinks") -> Self:
        """Sorted by left id, then by right id. A repeated pair keeps its first score."""
        every = cls.joined(*parts)
        return every[np.unique((every.left << 32) | every.right, return_index=True)[1]]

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

    def __init__(
        self, left: Facts, right: Facts, encoding: str, skip_unknown: bool, bases: tuple[str, str]
    ) -> None:
        self.graphs = left, right
        self.encoding = encoding
        self.skip_unknown = skip_unknown
        self.bases = bases
        self.notes: list[str] = []
        # A display name will do for an entity, as DBP15K's URIs do for its numbers.
        self._ids = [
            {shown: facts.entities.ids[name] for name, shown in facts.display_names.items()}
            | facts.entities.ids
            for facts in self.graphs
        ]

    def links(self, source: Any, columns: str | None) -> tuple[Links, Links]:
        """The true links and those labelled false. They are sorted: row order means nothing."""
        table = self._table(source, (*_ENDS, LABEL), columns, "--link-columns")
        # An OAEI reference also pairs properties, and classes that have no fact.
        links, usable = self._resolve(table, strict=not (self.skip_unknown or is_oaei(source)))
        true = _true_rows(table)
        return np.unique(links[usable & true], axis=0), np.unique(links[usable & ~true], axis=0)

    def votes(self, source: Any, columns: str | None) -> ScoredLinks:
        """Scored pairs, with scores from 0 to 1. Matchers also pair things that are no entities."""
        table = self._table(source, (*_ENDS, *_VOTE_EXTRAS), columns, "--vote-columns")
        links, usable = self._resolve(table, strict=False)
        scores = _scores(table)
        votes = ScoredLinks(links[:, 0], links[:, 1], scores / max(scores.max(), 1))
        votes = votes[usable & _true_rows(table)]
        return ScoredLinks.union(votes[np.argsort(-votes.score)])

    def _table(
        self, source: Any, wanted: Sequence[Column], columns: str | None, flag: str
    ) -> Table:
        try:
            table = source if columns else read_links(source, self.encoding)
            if not isinstance(table, Table):
                table = read_table(table, wanted, ReadOptions(columns, self.encoding))
        except InputError as error:
            raise InputError(str(error).replace("--columns", flag)) from None
        if table.grid.header is None and len(table) > 1:
            first = {table.cells(end.name)[0].as_py() for end in _ENDS}
            if not any(name in ids for name in first for ids in self._ids):
                self.notes.append(f"{table.where(0)} names no entity, and is taken as a header.")
                table = replace(table, grid=table.grid.keep(np.arange(len(table)) > 0))
        if "relation" in table:
            unequal = spelled(table.cells("relation"), _NOT_THE_SAME)
            self._count(table, "pairs that are not equivalences", unequal)
            table = replace(table, grid=table.grid.keep(~unequal))
        if not len(table):
            raise InputError(f"{table.grid.origin} pairs no two entities as the same.")
        return table

    def _find(self, table: Table, end: str, side: int) -> NDArray[np.int64]:
        """The ids of a column's names in one graph, or -1."""
        ids = np.array([self._ids[side].get(name, -1) for name in table[end]])
        iris = table[f"{end}_iri" if f"{end}_iri" in table else end]
        for row in np.flatnonzero(ids < 0).tolist():
            forms = iris[row], *spellings(iris[row], self.bases)
            found = map(self.graphs[side].entities.find, forms)
            ids[row] = next((each for each in found if each is not None), -1)
        return ids

    def _resolve(self, table: Table, strict: bool) -> tuple[Links, Mask]:
        """Each row's ids, and whether both of its names are known."""

        def ids(ends: list[str]) -> Links:
            return np.stack([self._find(table, end, side) for side, end in enumerate(ends)], axis=1)

        ends = [end.name for end in _ENDS]
        links = ids(ends)
        # Where the graphs share names, one typo must not turn every link round.
        doubled = 2 * (links >= 0).all(axis=1).sum()
        if doubled < len(table) and doubled < ((swapped := ids(ends[::-1])) >= 0).all(axis=1).sum():
            self.notes.append(f"{table.grid.origin} has the second graph's entities first.")
            links, ends = swapped, ends[::-1]
        known = np.asarray((links >= 0).all(axis=1))
        if not known.any() or (strict and not known.all()):
            row, side = np.argwhere(links < 0)[0]
            unknown = self.graphs[side].entities.unknown(table[ends[side]][row])
            message = str(unknown).replace("The graph", f"The {('first', 'second')[side]} graph", 1)
            hint = " To leave out such links, use --skip-unknown." if known.any() else ""
            raise UnknownNameError(f"{table.where(row)}: {message}{hint}")
        self._count(table, "pairs with a name that its graph lacks", ~known)
        return links, known

    def _count(self, table: Table, what: str, rows: Mask) -> None:
        if rows.any():
            self.notes.append(f"{table.grid.origin}: left out {what}: {rows.sum():,}.")


def _true_rows(table: Table) -> Mask:
    if "label" not in table:
        return np.ones(len(table), bool)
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
    cells = pc.if_else(is_blank(table.cells(column)), "1", table.cells(column))
    try:
        scores = np.asarray(pc.replace_substring(cells, ",", ".").cast(pa.float64()))
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{table.grid.origin} has a score that is not a number ({error}). Say which columns "
            "are the two entities and the score with --vote-columns, as in --vote-columns 1,2,3."
        ) from None
    bad = ~(np.isfinite(scores) & (scores >= 0))
    if bad.any():
        raise InputError(f"{table.where(int(bad.argmax()))} needs a score of 0 or more.")
    return scores
