"""From the names in a user's question to ids."""

import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.io.tables import OPEN, NamedTriples
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError

Name = str | int
RelationName = Name | tuple[str, str, str]
_PROBLEMS_SHOWN = 3


def entity_id(facts: Facts, name: Name) -> int:
    """The entity of that name or, failing that, the only one with that display name."""
    name = str(name)
    if name in facts.entities or not facts.display_names:
        return facts.entities.id(name)
    matches = [entity for entity, label in facts.display_names.items() if label == name]
    if len(matches) > 1:
        listed = ", ".join(map(repr, matches[:10]))
        raise InputError(f"{len(matches)} entities are shown as {name!r}. Name one: {listed}.")
    if matches:
        return facts.entities.id(matches[0])
    every_name = dict.fromkeys([*facts.entities, *facts.display_names.values()])
    return Vocabulary(every_name, "entity").id(name)


def relation_id(facts: Facts, name: RelationName) -> int:
    """The relation of that name, or of that canonical edge type."""
    if isinstance(name, tuple):
        name = ":".join(name) if ":".join(name) in facts.relations else name[1]
    return facts.relations.id(str(name))


def query_ids(
    facts: Facts, head: Name | None, relation: RelationName, tail: Name | None
) -> tuple[int, int]:
    """The given entity, and the relation; `+ num_relations` if the head is asked for."""
    given = head if tail is None else tail
    anchor, number = entity_id(facts, str(given)), relation_id(facts, relation)
    if anchor not in facts.candidates(number, heads=tail is None):
        raise InputError(
            f"{given!r} has the wrong node type for a {'head' if tail is None else 'tail'} of "
            f"{facts.relations[number]!r}."
        )
    return anchor, number + (head is None) * len(facts.relations)


def fits(facts: Facts, head: int, relation: int, tail: int) -> bool:
    """Whether the ends have the node types that the relation joins."""
    return head in facts.candidates(relation, True) and tail in facts.candidates(relation, False)


def check_count(k: int, what: str = "answers") -> None:
    if k < 1:
        raise InputError(f"The number of {what} must be at least 1, not {k}.")


def problems_in(
    table: NamedTriples, triples: Triples, facts: Facts, queries: bool = False
) -> dict[int, str]:
    """By row, why the run cannot take some of a table's `triples`, or of its `queries`."""
    problems: dict[int, str] = {}
    open_ends = np.zeros(len(triples), dtype=int)
    for place, column in enumerate(("head", "relation", "tail")):
        rows = np.flatnonzero(triples[:, place] == OPEN)
        for row, name in zip(
            rows.tolist(), table.cells(column).take(rows).to_pylist(), strict=True
        ):
            if name.strip():
                problems.setdefault(row, f"unknown {column} {name!r}")
            else:
                open_ends[row] += 1
    for row in np.flatnonzero(open_ends == 0).tolist() if queries else ():
        problems.setdefault(row, "no open end: leave the head or the tail empty, or write ?")
    for row, (head, relation, tail) in enumerate(triples.tolist() if facts.schema else ()):
        for column, entity in ("head", head), ("tail", tail):
            if entity != OPEN and entity not in facts.candidates(relation, column == "head"):
                problems.setdefault(row, f"the {column} has the wrong node type")
    return dict(sorted(problems.items()))


def problems_note(what: str, table: NamedTriples, problems: dict[int, str]) -> list[str]:
    """A sentence that counts the problems and places the first few, if there are any."""
    if not problems:
        return []
    first = [f"{table.where(row)}: {problems[row]}" for row in list(problems)[:_PROBLEMS_SHOWN]]
    more = "; ..." if len(problems) > len(first) else ""
    return [f"{what}: {len(problems):,} of {len(table):,} ({'; '.join(first)}{more})."]
