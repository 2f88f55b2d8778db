"""Which relations hold both ways."""

from collections.abc import Iterable
from dataclasses import replace

from dglkepa.data.facts import Facts
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.schema import Schema
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError

_NAMES_SHOWN = 5


def with_undirected(facts: Facts, options: ReadOptions, both_ways: Iterable[int] = ()) -> Facts:
    """With the relations that `options` name, and those stored `both_ways`, as undirected."""
    declared = {*facts.undirected, *Names(facts).listed_relations(options.undirected)}
    found = sorted({*map(int, both_ways)} - declared)
    if not declared and not found:
        return facts
    undirected, notes = tuple(sorted([*declared, *found])), facts.notes
    if found:
        shown = [facts.relations[relation] for relation in found[:_NAMES_SHOWN]]
        listed = ", ".join(facts.relation_display_names.get(name, name) for name in shown)
        more = f" and {len(found) - len(shown):,} more" * (len(found) > len(shown))
        notes += (f"Stored both ways, and so taken as undirected: {listed}{more}.",)
    schema = facts.schema and with_reversed_types(facts.schema, undirected)
    return replace(facts, undirected=undirected, schema=schema, notes=notes)


def each_fact_once(facts: Facts) -> Facts:
    """With one row of train for both directions of an undirected fact."""
    return replace(facts, train=distinct(facts.canonical(facts.train)))


def with_reversed_types(schema: Schema, undirected: tuple[int, ...]) -> Schema:
    relation_of = dict(zip(schema.edge_types, schema.relations, strict=True))
    for (head, name, tail), relation in list(relation_of.items()):
        if (
            relation in undirected
            and relation_of.setdefault((tail, name, head), relation) != relation
        ):
            raise InputError(
                f"{head}:{name}:{tail} cannot be undirected: its reverse is another relation."
            )
    if len(relation_of) == len(schema.edge_types):
        return schema
    edge_types = sorted(relation_of)
    return replace(schema, edge_types=edge_types, relations=[relation_of[e] for e in edge_types])
