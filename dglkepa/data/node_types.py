"""One node type for each entity, and the pairs of types that each relation joins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.records import TYPES
from dglkepa.data.schema import UNTYPED, Schema
from dglkepa.data.sorting import sorted_set
from dglkepa.data.triples import Triples

_MAX_PREFIXES = 100


class NodeTypes(NamedTuple):
    names: list[str]
    """Sorted, as DGL sorts them."""
    of_entity: np.ndarray
    """Each entity's place in `names`."""
    other_labels: pa.Table
    """The labels that did not become their entity's type."""


def types_from_prefixes(entities: pa.Array) -> pa.Table:
    """Hetionet's and DRKG's `Gene::2798`, if nine names in ten are spelled so."""
    named = entities.filter(pc.match_substring(entities, "::"))
    if 10 * len(named) < 9 * len(entities):
        return TYPES.empty_table()
    prefixes = pc.list_element(pc.split_pattern(named, "::", max_splits=1), 0)
    if len(prefixes.unique()) > min(_MAX_PREFIXES, len(named) - 1):
        return TYPES.empty_table()
    return pa.table([named, prefixes], schema=TYPES).filter(pc.field("type") != "")


def choose_types(entities: pa.Array, sources: Sequence[pa.Table]) -> NodeTypes | None:
    """An entity's labels come from the first of the `sources` that has any for it.

    Its type is the commonest of them. A label that every labelled entity has comes last if most
    have another, as `Resource` or `NamedThing` would hide all others.
    """
    labels = TYPES.empty_table()
    for source in sources:
        new = pc.invert(pc.is_in(source["entity"], labels["entity"].combine_chunks()))
        labels = pa.concat_tables([labels, source.filter(new)])
    if not len(labels := labels.filter(pc.is_in(labels["entity"], entities))):
        return None
    labels = labels.group_by(TYPES.names, use_threads=False).aggregate([])
    distinct = labels["type"].unique().sort()
    ids, kinds = (
        np.asarray(pc.index_in(labels[column], names))
        for column, names in (("entity", entities), ("type", distinct))
    )
    uses, labelled = np.bincount(kinds), len(np.unique(ids))
    universal = uses == labelled
    ignored = universal & (2 * len(np.unique(ids[~universal[kinds]])) > labelled)
    by_rank = np.lexsort((-uses, ignored))
    ranks = np.argsort(by_rank)[kinds]
    best = np.full(len(entities), len(distinct))
    np.minimum.at(best, ids, ranks)
    ranked = [*distinct.take(by_rank).to_pylist(), UNTYPED]
    names = sorted({ranked[rank] for rank in np.unique(best)})
    places = {name: place for place, name in enumerate(names)}
    of_entity = np.array([places.get(name, -1) for name in ranked])[best]
    return NodeTypes(names, of_entity, labels.filter(ranks != best[ids]))


def schema_for(types: list[str], counts: np.ndarray, relations: list[str], rows: Triples) -> Schema:
    """With an edge type for each pair of node types that a relation joins in `rows`."""
    type_of = np.repeat(np.arange(len(types)), counts)
    sizes = (len(types), len(relations), len(types))
    keys = np.ravel_multi_index((type_of[rows[:, 0]], rows[:, 1], type_of[rows[:, 2]]), sizes)
    # Types and relations are both numbered in the order of their names, so this is DGL's order.
    joined = np.stack(np.unravel_index(sorted_set(keys), sizes), axis=1).tolist()
    return Schema(
        dict(zip(types, counts.tolist(), strict=True)),
        [(types[head], relations[relation], types[tail]) for head, relation, tail in joined],
        [relation for _, relation, _ in joined],
    )
