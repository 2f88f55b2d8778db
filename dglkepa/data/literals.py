"""What is said of an entity in text and numbers: names, synonyms, descriptions and attributes."""

import pyarrow as pa

NAME, SYNONYM, DESCRIPTION, ATTRIBUTE = ROLES = ("name", "synonym", "description", "attribute")

LITERALS = pa.schema(
    (column, pa.string()) for column in ("entity", "attribute", "value", "role", "tag")
)
"""A row for each literal. `attribute` is its column or predicate, `value` is spelled as given, and
`role` is one of `ROLES`. `tag` is "@" and a language, a datatype's IRI, or empty. `entity` is a
name, not an id: a node table may describe entities that have no fact."""


def no_literals() -> pa.Table:
    return pa.Table.from_batches([], LITERALS)
