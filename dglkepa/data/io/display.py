"""Readable names to show in place of ids."""

from dataclasses import replace
from os import PathLike

from dglkepa.data.facts import Facts
from dglkepa.data.io.tables import Column, read_table
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

_COLUMNS = (
    Column("entity", ("id", "entity_id"), ("iri", "uri", "key", "code", "node", "name")),
    Column("display_name", ("label",), ("name", "title", "text"), may_be_empty=True),
    Column("description", required=False, may_be_empty=True),
)


def with_display_names(facts: Facts, path: str | PathLike[str], encoding: str) -> Facts:
    table = read_table(path, _COLUMNS, ReadOptions(encoding=encoding))
    pairs = zip(table["entity"], table["display_name"], strict=True)
    names = {entity: name for entity, name in pairs if name and entity in facts.entities}
    if not names:
        raise InputError(
            f"{path} names none of the graph's entities. It needs two columns: an entity, "
            f"such as {facts.entities[0]!r}, and then the name to show for it."
        )
    note = f"Entities with a display name: {len(names):,} of {len(facts.entities):,}."
    return replace(facts, display_names=names, notes=(*facts.notes, note))
