"""From names as they were read to ids."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.io.grid import as_mask, joined
from dglkepa.data.io.id_spaces import IdSpaces
from dglkepa.data.io.rdf_types import types_from_classes
from dglkepa.data.io.records import Records, literals_of, merged
from dglkepa.data.literals import ATTRIBUTE, NAME
from dglkepa.data.node_types import NodeTypes, choose_types, schema_for, types_from_prefixes
from dglkepa.data.vocabulary import Vocabulary, composed


def number(
    parts: Mapping[str, Records], with_types: bool = True, is_whole: bool = True
) -> tuple[Facts, Triples]:
    """The rows of each split as ids, in file order, and apart from them train's false rows.

    Entities are sorted by their type and then by their name, and relations by their name.
    Listed nodes with no fact are entities too, unless they are the most: such a table is that of a
    larger graph. In a part of a graph they always are, and RDF classes give no types.
    """
    whole = merged([parts["train"], *(part for split, part in parts.items() if split != "train")])
    ends, end_ids = _encoded(joined([whole.edges["head"], whole.edges["tail"]]))
    spaces = IdSpaces([ends, whole.listed])
    linked, listed = spaces.names(ends, strict=True), spaces.names(whole.listed.unique())
    lone = listed.filter(pc.invert(pc.is_in(listed, linked)))
    if len(lone) <= len(linked) or not is_whole:
        linked = pa.concat_arrays([linked, lone])
    entities, places = _sorted(linked)
    kinds, kind_ids = _encoded(whole.edges["relation"])
    relations, relation_places = _sorted(kinds)
    whole = _renamed(whole, spaces, entities)
    classes = parts["train"].edges[: None if is_whole else 0]
    types = _types(whole, classes, spaces, entities) if with_types else None
    if types is not None:
        order = np.argsort(types.of_entity, kind="stable")
        entities, places = entities.take(order), np.argsort(order).astype(np.int32)[places]
    end_ids, kind_ids = places[end_ids], relation_places[kind_ids]
    pa.default_memory_pool().release_unused()
    heads, tails = np.split(end_ids, 2)
    rows = np.stack([heads, kind_ids, tails], axis=1, dtype=np.int64)
    sets = _by_split(parts, rows)
    false = sets.pop("false_train", no_triples())
    facts = Facts(
        Vocabulary(entities.to_pylist(), "entity"),
        Vocabulary(relations.to_pylist(), "relation"),
        **sets,  # type: ignore[arg-type]
    )
    facts = _described(facts, whole)
    if spaces.clash:
        note = "The same id is used in several types, so entities are named as in "
        facts = replace(facts, notes=(*facts.notes, f"{note}{facts.entities[0]!r}."))
    return facts if types is None else _typed(facts, types, rows), false


def display_names(literals: pa.Table, entities: Vocabulary) -> dict[str, str]:
    """Each entity's first name."""
    names = literals.filter(pc.field("role") == NAME)
    first = pc.index_in(pa.array(entities.names, pa.string()), names["entity"].combine_chunks())
    pairs = zip(entities, names["value"].take(first).to_pylist(), strict=True)
    return {entity: name for entity, name in pairs if name is not None}


def _encoded(cells: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    encoded = cells.dictionary_encode().combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices)


def _sorted(given: pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """The distinct names in order, and the place of each of the `given` among them."""
    spellings = _one_spelling_each(given)
    names = spellings.unique().sort()
    return names, np.asarray(pc.index_in(spellings, names))


def _one_spelling_each(names: pa.Array) -> pa.Array:
    """Names stay as given, except that one whose accents come in two encodings is one name."""
    accented = pc.invert(pc.string_is_ascii(names))
    given = names.filter(accented).to_pylist()
    uses = Counter(map(composed, set(given)))
    kept = [name if uses[composed(name)] == 1 else composed(name) for name in given]
    return pc.replace_with_mask(names, accented, pa.array(kept, pa.string()))


def _renamed(records: Records, spaces: IdSpaces, entities: pa.Array) -> Records:
    """With the nodes of the types and the literals spelled as the entities are."""

    def respelled(table: pa.Table) -> pa.Table:
        if not len(table):
            return table
        names = spaces.names(table["entity"].combine_chunks())
        strange = pc.invert(pc.or_(pc.string_is_ascii(names), pc.is_in(names, entities)))
        if as_mask(strange).any():
            accented = entities.filter(pc.invert(pc.string_is_ascii(entities))).to_pylist()
            known = {composed(name): name for name in accented}
            found = [known.get(composed(name), name) for name in names.filter(strange).to_pylist()]
            names = pc.replace_with_mask(names, strange, pa.array(found, pa.string()))
        return table.set_column(0, "entity", names)

    return replace(records, types=respelled(records.types), literals=respelled(records.literals))


def _types(whole: Records, train: pa.Table, spaces: IdSpaces, names: pa.Array) -> NodeTypes | None:
    if stated := choose_types(names, [whole.types, spaces.types(), types_from_prefixes(names)]):
        return stated
    # The other classes are facts already. As literals they would give away held-out facts.
    found = choose_types(names, [types_from_classes(train)])
    return found and found._replace(other_labels=found.other_labels[:0])


def _by_split(parts: Mapping[str, Records], rows: Triples) -> dict[str, Triples]:
    sets, start = {}, 0
    for split in sorted(parts, key=lambda split: split != "train"):
        edges = parts[split].edges
        sets[split] = triples = rows[start : start + len(edges)]
        start += len(edges)
        if "label" in edges.column_names:
            true = as_mask(edges["label"])
            sets[split], sets[f"false_{split}"] = triples[true], triples[~true]
    return sets


def _described(facts: Facts, records: Records) -> Facts:
    entities, relations = facts.entities, facts.relations
    short = {name: text for name, text in records.short_names.items() if name in entities}
    labels = {name: text for name, text in records.relation_names.items() if name in relations}
    return replace(
        facts,
        literals=records.literals,
        display_names=short | display_names(records.literals, entities),
        relation_display_names=labels,
        undirected=tuple(sorted(map(relations.id, records.undirected.intersection(relations)))),
        notes=records.notes,
    )


def _typed(facts: Facts, types: NodeTypes, rows: Triples) -> Facts:
    true = facts.known()
    # A relation with false rows alone still needs an edge type.
    joining = np.concatenate([true, rows[~np.isin(rows[:, 1], true[:, 1])]])
    counts = np.bincount(types.of_entity)
    facts = replace(facts, schema=schema_for(types.names, counts, facts.relations.names, joining))
    if not len(others := types.other_labels):
        return facts
    literals = literals_of(others["entity"], "type", others["type"], ATTRIBUTE)
    note = (
        f"Entities with several labels: {len(others['entity'].unique()):,}. One is the node type, "
        "and the others are kept as literals."
    )
    return replace(
        facts, literals=pa.concat_tables([facts.literals, literals]), notes=(*facts.notes, note)
    )
