"""From the names in a user's question to ids."""

from dglkepa.data.facts import Facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError

Name = str | int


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


def relation_id(facts: Facts, name: Name | tuple[str, str, str]) -> int:
    """The relation of that name, or of that canonical edge type."""
    if isinstance(name, tuple):
        name = ":".join(name) if ":".join(name) in facts.relations else name[1]
    return facts.relations.id(str(name))


def query_ids(
    facts: Facts, head: Name | None, relation: Name | tuple[str, str, str], tail: Name | None
) -> tuple[int, int]:
    """The given entity, and the relation; `+ num_relations` if the head is asked for."""
    given = head if tail is None else tail
    if given is None or (head is not None and tail is not None):
        raise InputError("Give either a head or a tail. The other one is predicted.")
    anchor, number = entity_id(facts, given), relation_id(facts, relation)
    if anchor not in facts.candidates(number, heads=tail is None):
        raise InputError(
            f"{given!r} has the wrong node type for a {'head' if tail is None else 'tail'} of "
            f"{facts.relations[number]!r}."
        )
    return anchor, number + (head is None) * len(facts.relations)
