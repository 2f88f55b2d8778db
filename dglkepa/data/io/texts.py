"""Files that say one thing about each entity or relation, such as entity2name.txt."""

from collections.abc import Callable
from os import PathLike

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.headers import Column
from dglkepa.data.io.records import TYPES, Records, literals_of
from dglkepa.data.io.tables import Table, read_table
from dglkepa.data.literals import ATTRIBUTE, DESCRIPTION, NAME
from dglkepa.data.options import ReadOptions

File = str | PathLike[str]

_ENTITY = Column(
    "entity", ("id", "entity_id"), ("iri", "uri", "key", "code", "node", "name", "head", "subject")
)
_NAME = Column("display_name", ("label",), ("name", "title", "text"), may_be_empty=True)
_TEXT = Column("description", ("text", "definition"), may_be_empty=True, free_text=True)
_NOTE = Column("description", required=False, may_be_empty=True, free_text=True)
_ATTRIBUTE = Column("attribute", ("relation", "predicate", "property"))
_VALUE = Column("value", ("literal", "tail", "object"), may_be_empty=True, free_text=True)


def read_names(path: File, encoding: str) -> Records:
    table = _read(path, encoding, _ENTITY, _NAME, _NOTE)
    parts = [
        literals_of(table.cells("entity"), role, table.cells(column), role)
        for column, role in (("display_name", NAME), ("description", DESCRIPTION))
        if column in table
    ]
    return Records(literals=pa.concat_tables(parts))


def _read_descriptions(path: File, encoding: str) -> Records:
    table = _read(path, encoding, _ENTITY, _TEXT)
    texts = table.cells("description")
    return Records(literals=literals_of(table.cells("entity"), DESCRIPTION, texts, DESCRIPTION))


def _read_attributes(path: File, encoding: str) -> Records:
    table = _read(path, encoding, _ENTITY, _ATTRIBUTE, _VALUE)
    names = pc.replace_substring_regex(table.cells("attribute"), "^<(.*)>$", r"\1")
    return Records(
        literals=literals_of(table.cells("entity"), names, table.cells("value"), ATTRIBUTE)
    )


def _read_types(path: File, encoding: str) -> Records:
    table = _read(path, encoding, _ENTITY, Column("type"))
    return Records(types=pa.table([table.cells("entity"), table.cells("type")], schema=TYPES))


def _read_relation_names(path: File, encoding: str) -> Records:
    table = _read(path, encoding, Column("relation", ("id",)), _NAME)
    pairs = zip(table["relation"], table["display_name"], strict=True)
    return Records(relation_names={relation: name for relation, name in pairs if name})


def _read(path: File, encoding: str, *wanted: Column) -> Table:
    return read_table(path, wanted, ReadOptions(encoding=encoding))


TEXT_FILES: dict[str, tuple[str, Callable[[File, str], Records]]] = {
    **dict.fromkeys(("entity2name", "entity_strings"), ("display names", read_names)),
    **dict.fromkeys(
        ("entity2text", "entity2textlong", "entity2description"),
        ("descriptions", _read_descriptions),
    ),
    **dict.fromkeys(
        ("literals", "numerical_literals", "text_literals"), ("attributes", _read_attributes)
    ),
    "entity2type": ("node types", _read_types),
    **dict.fromkeys(("relation2name", "relation2text"), ("relation names", _read_relation_names)),
}
"""By the stem of a file in a folder: what it gives, and its reader."""
