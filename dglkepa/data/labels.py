"""How entities, relations and facts are shown to a reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dglkepa.data.facts import Facts
from dglkepa.data.names import shown, shown_apart
from dglkepa.text import printable


@dataclass(frozen=True)
class Labels:
    entities: Mapping[str, str] = field(default_factory=dict)
    """Display names, by id."""
    relations: Mapping[str, str] = field(default_factory=dict)
    """The text for each relation. No two are the same."""

    @classmethod
    def of(cls, facts: Facts) -> "Labels":
        names = facts.relations.names
        texts = shown_apart(names, facts.relation_display_names)
        return cls(facts.display_names, dict(zip(names, texts, strict=True)))

    def entity(self, name: str) -> str:
        return printable(shown(name, self.entities))

    def relation(self, name: str) -> str:
        return printable(self.relations.get(name, name))

    def short(self, entity: str) -> str:
        """The label alone, for a drawing."""
        return self.entities.get(entity, entity)

    def whole(self, entity: str) -> str:
        """The label and the id, however long that is."""
        label = self.short(entity)
        return printable(entity if label == entity else f"{label} ({entity})")


NO_LABELS = Labels()


@dataclass(frozen=True)
class Fact:
    head: str
    relation: str
    tail: str

    def text(self, labels: Labels = NO_LABELS) -> str:
        head, tail = labels.entity(self.head), labels.entity(self.tail)
        return f"{head} {labels.relation(self.relation)} {tail}"

    __str__ = text
