"""Which of a graph's entities and relations the names in further facts mean."""

from typing import NamedTuple

import numpy as np

from dglkepa.data.facts import SETS, UNTYPED, Facts, Triples
from dglkepa.data.io.records import PLAIN_RELATION
from dglkepa.data.names import Names
from dglkepa.data.triples import Queries
from dglkepa.errors import InputError


class Joined(NamedTuple):
    """Further facts in the ids of a graph. New names are numbered on from its own."""

    triples: Triples
    false: Triples
    ids: dict[str, int]
    """Of the entities, by the names that they were given."""
    entities: dict[str, str]
    """The new ones, with their node types."""
    retyped: dict[int, str]
    """The old ones that had no node type, and now get one."""
    relations: list[str]
    notes: list[str]


def join(facts: Facts, given: Facts, file_name: str = "") -> Joined:
    """An entity is matched by its id, or else by its display name."""
    names, count = Names(facts), len(facts.entities)
    relations, new_relations = _relation_ids(names, given, file_name)
    stated = [None if kind == UNTYPED else kind for kind in _types(given)]
    find = _Finder(facts)
    ids = np.array(list(map(find, given.entities, stated)), np.int64)
    relabelled = 0
    for at in np.flatnonzero(ids < 0).tolist() if facts.display_names else ():
        name = given.entities[at]
        if name not in given.display_names and names.labelled(name):
            ids[at], relabelled = names.entity(name), relabelled + 1
    aliases = _aliases(given, ids)
    relabelled += len(aliases)
    notes = [f"Entities matched by their display name: {relabelled:,}."] * bool(relabelled)

    rows = np.concatenate([getattr(given, name) for name in SETS])
    rows[:, 1] = relations[rows[:, 1]]
    is_untyped = np.array([at >= 0 and find.lacks_type(at) for at in ids.tolist()], bool)
    is_open = ids < 0
    if is_untyped.any():  # facts say nothing new of the type of one that has some already
        is_open |= is_untyped & (facts.degrees[ids] == 0)
    is_unstated = np.array([kind is None for kind in stated], bool)
    guessed = _types_of_peers(facts, given, rows, ids, is_open & is_unstated)
    kinds = {
        at: stated[at] or (guessed[at] if is_open[at] else UNTYPED)
        for at in np.flatnonzero(is_open | is_untyped).tolist()
    }
    retyped = {int(ids[at]): kind for at, kind in kinds.items() if ids[at] >= 0 and kind != UNTYPED}
    numbers: dict[str, int] = {}
    new: dict[str, str] = {}
    guesses = 0
    for at in np.setdiff1d(np.flatnonzero(ids < 0), list(aliases)).astype(int).tolist():
        name, kind = given.entities[at], kinds[at]
        if find.qualifies and not name.startswith(f"{kind}:"):
            name = f"{kind}:{name}"
        ids[at] = find(name, None)
        if ids[at] < 0:
            guesses += not stated[at] and kind != UNTYPED and name not in new
            ids[at], new[name] = numbers.setdefault(name, count + len(numbers)), kind
    ids[list(aliases)] = ids[list(aliases.values())]
    if len(find.types) > 1:
        counts = {
            "whose node type was taken from their facts": guesses,
            "that answer no query until they get a node type or a fact": (
                0 if UNTYPED in find.types else list(new.values()).count(UNTYPED)
            ),
        }
        notes += [f"New entities {what}: {n:,}." for what, n in counts.items() if n]
    rows[:, ::2] = ids[rows[:, ::2]]
    by_name = dict(zip(given.entities, ids.tolist(), strict=True))
    true, false = np.split(rows, [len(given.known())])
    return Joined(true, false, by_name, new, retyped, new_relations, notes)


def _aliases(given: Facts, ids: np.ndarray) -> dict[int, int]:
    """The unknown names that are the display name of another given entity, with that one."""
    if not given.display_names:
        return {}
    names = Names(given)
    unknown = ((at, given.entities[at]) for at in np.flatnonzero(ids < 0).tolist())
    found = {at: names.labelled(name) for at, name in unknown if name not in given.display_names}
    return {at: each[0] for at, each in found.items() if len(each) == 1}


class _Finder:
    """An entity's id from its name and its stated type, or -1."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.types = list(facts.schema.node_counts) if facts.schema else []
        firsts = facts.schema.ranges.items() if facts.schema else ()
        self.qualifies = len(self.types) > 1 and all(
            facts.entities[at].startswith(f"{kind}:") and "::" not in facts.entities[at]
            for kind, ids in firsts
            for at in (*ids[:1], *ids[-1:])
        )
        """Whether entities are named `Type:id`, as where ids are used in several types."""

    def __call__(self, name: str, kind: str | None) -> int:
        facts = self.facts
        if kind and (found := facts.entities.find(f"{kind}:{name}")) is not None:
            return found
        if (found := facts.entities.find(name)) is not None:
            own = self._type(found)
            if kind in self.types and own not in (kind, UNTYPED):
                raise InputError(
                    f"{name!r} has the node type {own} in the run, and {kind} here. If it is "
                    "another entity, give it another id."
                )
            return found
        found = facts.entities.find(name.removeprefix(f"{kind}:"))
        return found if found is not None and self._type(found) == kind else -1

    def lacks_type(self, entity: int) -> bool:
        """Where others have one."""
        return len(self.types) > 1 and self._type(entity) == UNTYPED

    def _type(self, entity: int) -> str:
        return self.types[self.facts.candidates.types[entity]] if self.types else UNTYPED


def _types(facts: Facts) -> list[str]:
    kinds = list(facts.schema.node_counts) if facts.schema else [UNTYPED]
    return [kinds[at] for at in facts.candidates.types]


def _relation_ids(names: Names, given: Facts, file_name: str) -> tuple[np.ndarray, list[str]]:
    count, ids = len(names.facts.relations), []
    new: list[str] = []
    for name in given.relations:
        if names.relations(name):
            ids.append(names.relation(name))
        elif count == 1 and name in (file_name, PLAIN_RELATION):  # a list of pairs
            ids.append(0)
        elif name == PLAIN_RELATION:
            raise InputError("These are pairs, and the run has several relations. Give triples.")
        else:
            ids.append(count + len(new))
            new.append(name)
    return np.array(ids, np.int64), new


def _types_of_peers(
    facts: Facts, given: Facts, rows: Triples, ids: np.ndarray, wanted: np.ndarray
) -> list[str]:
    """For each `wanted` entity, the type in its name, or else the commonest among the entities that
    have the same facts, or failing that the same relations."""
    kinds = list(facts.schema.node_counts) if facts.schema else [UNTYPED]
    if len(kinds) == 1 or not wanted.any():
        return [kinds[0]] * len(ids)
    count, types = len(facts.relations), facts.candidates.types
    asked = Queries.both_ways(rows[rows[:, 1] < count], count)
    asked = asked.pick(wanted[asked.answer])
    index = facts.index(facts.train[np.isin(facts.train[:, 1], asked.relation % count)])
    anchors, relations, _ = index.queries()
    usual = np.zeros((2 * count, len(kinds)))
    np.add.at(usual, (index.reverses[relations], types[anchors]), 1)
    votes = np.zeros((len(ids), len(kinds)))
    shares = usual / usual.sum(1, keepdims=True).clip(1)
    np.add.at(votes, asked.answer, 0.01 * shares[index.asked_as[asked.relation]])
    asked = asked.pick(ids[asked.anchor] >= 0)
    owners, peers = index.expand(ids[asked.anchor], asked.relation)
    np.add.at(votes, (asked.answer[owners], types[peers]), 1 / np.bincount(owners)[owners])
    prefixes = [name.split(":")[0] if ":" in name else "" for name in given.entities]
    return [
        prefix if prefix in kinds else kinds[own.argmax()] if own.any() else UNTYPED
        for prefix, own in zip(prefixes, votes, strict=True)
    ]
