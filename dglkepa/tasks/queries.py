"""From the names in a user's question to ids."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from dglkepa.data.candidates import NOBODY
from dglkepa.data.facts import Triples
from dglkepa.data.io.tables import OPEN, Column, NamedTriples, read_table
from dglkepa.data.names import Name, Names, RelationName
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

_PROBLEMS_SHOWN = 3
_ENTITY = Column("entity", ("id", "candidate"), ("name", "node"))


def query_ids(
    names: Names, head: Name | None, relation: RelationName, tail: Name | None
) -> tuple[int, int]:
    """The given entity, and the relation; `+ num_relations` if the head is asked for."""
    facts, given = names.facts, head if tail is None else tail
    number = names.relation(relation)
    directed = number + (head is None) * len(facts.relations)

    def can_be_asked(entity: int) -> bool:
        return facts.candidates.sets(entity, directed) != NOBODY

    anchor = names.entity(str(given), can_be_asked)
    if not can_be_asked(anchor):
        end, other = ("head", "tail") if tail is None else ("tail", "head")
        hint = f" It can be a {other}." * bool(
            facts.candidates.sets(anchor, number + (tail is None) * len(facts.relations))
        )
        raise InputError(
            f"{given!r} has the wrong node type for a {end} of {facts.relations[number]!r}.{hint}"
        )
    return anchor, directed


def check_count(k: int, what: str = "answers") -> None:
    if k < 1:
        raise InputError(f"The number of {what} must be at least 1, not {k}.")


def candidate_ids(names: Names, source: Any, options: ReadOptions) -> tuple[np.ndarray, list[str]]:
    """The entities that a file or a list names, and a note on the names that mean none."""
    if isinstance(source, str | PathLike):
        given = read_table(source, [_ENTITY], ReadOptions(encoding=options.encoding))["entity"]
    else:
        given = list(map(str, source))
    found = [names.entities(name) for name in given]
    unknown = [name for name, ids in zip(given, found, strict=True) if not ids]
    if len(unknown) == len(given):
        first = f", such as {given[0]!r}" if given else ""
        raise InputError(f"The graph has none of the candidates{first}.")
    shown = ", ".join(map(repr, unknown[:_PROBLEMS_SHOWN]))
    note = f"Candidates that the graph lacks: {len(unknown):,} of {len(given):,}, such as {shown}."
    return np.array([entity for ids in found for entity in ids]), [note] * bool(unknown)


class Rows(NamedTuple):
    """A table's rows as ids, and by row why the run cannot take some of them."""

    triples: Triples
    problems: dict[int, str]

    @property
    def usable(self) -> np.ndarray:
        return ~np.isin(np.arange(len(self.triples)), list(self.problems))


def row_ids(table: NamedTriples, names: Names, queries: bool = False) -> Rows:
    """Names may be display names. The open end of one of the `queries` is `OPEN`."""
    facts, count = names.facts, len(names.facts.relations)
    triples = table.triples(facts.entities, facts.relations, strict=False)
    problems: dict[int, str] = {}
    for place, column in (1, "relation"), (0, "head"), (2, "tail"):
        rows = np.flatnonzero(triples[:, place] == OPEN)
        cells = table.cells(column).take(rows).to_pylist()
        if f"{column}_type" in table:
            typed = zip(table.cells(f"{column}_type").take(rows).to_pylist(), cells, strict=True)
            cells = [f"{t}:{n}" if f"{t}:{n}" in facts.entities else n for t, n in typed]
        for row, name in zip(rows.tolist(), cells, strict=True):
            if not name.strip():
                continue
            found = names.relations(name) if place == 1 else names.entities(name)
            if len(found) > 1 and place != 1:
                directed = triples[row, 1] + (place == 2) * count
                found = [each for each in found if facts.candidates.sets(each, directed)] or found
            if len(found) == 1:
                triples[row, place] = found[0]
            else:
                problems.setdefault(row, f"{'ambiguous' if found else 'unknown'} {column} {name!r}")
    heads, relations, tails = triples.T
    fitting = facts.candidates.fit(triples)
    if queries:
        for row in np.flatnonzero((heads != OPEN) & (tails != OPEN)).tolist():
            problems.setdefault(row, "no open end: leave the head or the tail empty, or write ?")
        asked = np.maximum(heads, tails), relations + (heads == OPEN) * count
        fitting = facts.candidates.sets(*asked) != NOBODY
    for row in np.flatnonzero(~fitting).tolist():
        head_fits = heads[row] == OPEN or facts.candidates.sets(heads[row], relations[row])
        problems.setdefault(row, f"the {'tail' if head_fits else 'head'} has the wrong node type")
    return Rows(triples, dict(sorted(problems.items())))


def problems_note(what: str, table: NamedTriples, problems: dict[int, str]) -> list[str]:
    """A sentence that counts the problems and places the first few, if there are any."""
    if not problems:
        return []
    first = [f"{table.where(row)}: {problems[row]}" for row in list(problems)[:_PROBLEMS_SHOWN]]
    more = "; ..." if len(problems) > len(first) else ""
    return [f"{what}: {len(problems):,} of {len(table):,} ({'; '.join(first)}{more})."]
