"""The graph in which each group of duplicates is one entity."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.facts import Facts
from dglkepa.data.io.records import EDGES, TYPES, Records
from dglkepa.data.literals import NAME, SYNONYM
from dglkepa.data.schema import UNTYPED


def survivors(pairs: Iterable[tuple[str, str]], facts: Facts, chains: bool) -> dict[str, str]:
    """For each entity that goes, the one that takes its place: its group's with the most facts.

    `pairs` come surest first. Without `chains`, two groups join only if most pairs between them
    are listed, so that "J. Smith" cannot make one person of John and Jane.
    """
    pairs = list(pairs)
    listed = {frozenset(pair) for pair in pairs}
    groups = {name: [name] for pair in pairs for name in pair}
    for first, second in pairs:
        ours, theirs = groups[first], groups[second]
        if ours is not theirs:
            links = (frozenset((a, b)) in listed for a in ours for b in theirs)
            if chains or 2 * sum(links) > len(ours) * len(theirs):
                ours += theirs
                groups |= dict.fromkeys(theirs, ours)
    ids = facts.entities.ids
    counts = Counter(
        {name: int(facts.degrees[ids[name]]) for name in groups if name in facts.entities}
    )
    found: dict[str, str] = {}
    for group in {id(each): each for each in groups.values()}.values():
        kept = min(group, key=lambda name: (-counts[name], name))
        found |= {name: kept for name in group if name != kept}
    return found


def merged(facts: Facts, survivors: dict[str, str]) -> Records:
    """A survivor gains the others' facts and literals, with their names as synonyms. A fact that
    joined two of a group goes, since it would join the survivor to itself."""
    gone, kept = (pa.array(list(names), pa.string()) for names in (survivors, survivors.values()))

    def renamed(names: pa.Array) -> pa.Array:
        return pc.coalesce(kept.take(pc.index_in(names, gone)), names)

    names, (heads, relations, tails) = renamed(pa.array(facts.entities.names)), facts.known().T
    ends = names.take(heads), names.take(tails)
    edges = pa.table(
        [ends[0], pa.array(facts.relations.names).take(relations), ends[1]], EDGES.names
    )
    edges = edges.filter(pc.or_(pc.not_equal(*ends), heads == tails))

    goes = pc.is_in(facts.literals["entity"], gone)
    own, others = facts.literals.filter(pc.invert(goes)), facts.literals.filter(goes)
    others = others.set_column(0, "entity", renamed(others["entity"]))
    named = own.filter(pc.field("role") == NAME)["entity"].combine_chunks()
    is_second = pc.and_(pc.equal(others["role"], NAME), pc.is_in(others["entity"], named))
    others = others.set_column(3, "role", pc.if_else(is_second, SYNONYM, others["role"]))

    types: dict[str, str] = {}
    for kind, ids in facts.schema.ranges.items() if facts.schema else ():
        if kind != UNTYPED:
            types |= dict.fromkeys(names[ids.start : ids.stop].to_pylist(), kind)
    return Records(
        _distinct(edges),
        pa.table([list(types), list(types.values())], schema=TYPES),
        _distinct(pa.concat_tables([own, others])),
    )


def _distinct(table: pa.Table) -> pa.Table:
    """In their order."""
    rows = table.append_column("row", pa.array(np.arange(len(table))))
    firsts = rows.group_by(table.column_names).aggregate([("row", "min")])["row_min"]
    return table.take(np.sort(firsts))
