"""Between what people call things and their ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import pyarrow.compute as pc

from dglkepa.data.facts import Facts
from dglkepa.data.literals import NAME, SYNONYM
from dglkepa.data.vocabulary import Vocabulary, composed
from dglkepa.errors import InputError, UnknownNameError

Name = str | int
RelationName = Name | tuple[str, str, str]
_IRI = re.compile(r"[a-z][a-z0-9+.-]*://|urn:")
_Tier = Iterable[tuple[str, int]]


def shown(name: str, display_names: Mapping[str, str]) -> str:
    """A name for print. The id stays beside its label, unless it is a long IRI."""
    label = display_names.get(name, name)
    return label if label == name or _IRI.match(name) else f"{label} ({name})"


def shown_apart(names: Sequence[str], display_names: Mapping[str, str]) -> list[str]:
    """As `shown`, with the whole id wherever two in the list would look the same."""
    texts = {name: shown(name, display_names) for name in names}
    uses = Counter(texts.values())
    return [texts[name] + f" ({name})" * (uses[texts[name]] > 1) for name in names]


class Names:
    """Finds entities and relations by id, by display name, or by a looser spelling."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._relations = _Lookup(facts.relations, facts.relation_display_names, lambda: ())
        self._entities = _Lookup(facts.entities, facts.display_names, self._other_names)

    def entities(self, name: Name) -> list[int]:
        """All that `name` may mean."""
        return self._entities.matches(str(name))

    def labelled(self, name: str) -> list[int]:
        """The entities whose display name is exactly that."""
        return self._entities.by_label.get(composed(name), [])

    def relations(self, name: str) -> list[int]:
        return self._relations.matches(name)

    def entity(self, name: Name, fitting: Callable[[int], bool] | None = None) -> int:
        """The one entity that `name` means; of several, the one that is `fitting`."""
        found = self.entities(name)
        if not found and self._is_described(str(name)):
            raise UnknownNameError(f"The graph describes {name!r}, but has no fact about it.")
        if len(found) > 1 and fitting is not None:
            found = list(filter(fitting, found)) or found
        return self._entities.one(str(name), found)

    def relation(self, name: RelationName) -> int:
        """The relation of that name, or of that canonical edge type."""
        if isinstance(name, tuple):
            name = ":".join(name) if ":".join(name) in self.facts.relations else name[1]
        return self._relations.one(str(name), self.relations(str(name)))

    def listed_relations(self, named: str | Sequence[str] | None) -> set[int]:
        """Those of a list, or of a text with commas between them."""
        if isinstance(named, str):
            named = (
                [named] if self.relations(named) else [name.strip() for name in named.split(",")]
            )
        return set(map(self.relation, named or ()))

    def _other_names(self) -> Iterator[tuple[str, int]]:
        """Synonyms, and ids without the node type that was put before them."""
        facts = self.facts
        rows = facts.literals.filter(pc.field("role").isin([NAME, SYNONYM]))
        for entity, value in zip(
            *rows.select(["entity", "value"]).to_pydict().values(), strict=True
        ):
            if entity in facts.entities:
                yield value, facts.entities.ids[entity]
        for node_type, ids in facts.schema.ranges.items() if facts.schema else ():
            for entity in ids:
                yield facts.entities[entity].removeprefix(f"{node_type}:").lstrip(":"), entity

    def _is_described(self, name: str) -> bool:
        is_name = (pc.field("role") == NAME) & (pc.field("value") == name)
        return len(self.facts.literals.filter(is_name | (pc.field("entity") == name))) > 0


class _Lookup:
    """An id comes before a display name, and that before all looser spellings."""

    def __init__(
        self, ids: Vocabulary, labels: Mapping[str, str], others: Callable[[], _Tier]
    ) -> None:
        self.ids, self.labels, self.others = ids, labels, others

    def matches(self, name: str) -> list[int]:
        if (exact := self.ids.find(name)) is not None:
            return [exact]
        return self.by_label.get(composed(name)) or self._loosely.get(_loose(name), [])

    def one(self, name: str, found: list[int]) -> int:
        if len(found) > 1:
            listed = ", ".join(repr(self.ids[each]) for each in found[:10])
            kinds = "entities" if self.ids.kind == "entity" else "relations"
            raise InputError(f"{len(found)} {kinds} are shown as {name!r}. Name one: {listed}.")
        if found:
            return found[0]
        every = dict.fromkeys([*self.ids, *self.labels.values()])
        raise Vocabulary(every, self.ids.kind).unknown(name)

    def _labelled(self) -> Iterator[tuple[str, int]]:
        return ((self.labels[name], at) for at, name in enumerate(self.ids) if name in self.labels)

    @cached_property
    def by_label(self) -> dict[str, list[int]]:
        return _grouped(self._labelled(), composed)

    @cached_property
    def _loosely(self) -> dict[str, list[int]]:
        """Labels in any case, names as they are printed, and the last part of an IRI."""
        printed = ((shown(self.ids[at], self.labels), at) for _, at in self._labelled())
        iris = ((name, at) for at, name in enumerate(self.ids) if _IRI.match(name))
        last_parts = ((re.split("[/#]", name)[-1], at) for name, at in iris)
        others = _grouped([*printed, *last_parts, *self.others()], _loose)
        return others | _grouped(self._labelled(), _loose)


def _loose(name: str) -> str:
    return composed(name).casefold().replace("_", " ")


def _grouped(pairs: _Tier, key: Callable[[str], str]) -> dict[str, list[int]]:
    groups: dict[str, dict[int, None]] = defaultdict(dict)
    for name, number in pairs:
        groups[key(name)][number] = None
    return {name: list(numbers) for name, numbers in groups.items() if name}
