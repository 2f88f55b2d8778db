"""A graph with facts added and removed."""

from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.changed_literals import described, matching
from dglkepa.data.direction import with_reversed_types
from dglkepa.data.facts import SETS, SPLITS, UNTYPED, Facts, Schema, Triples, no_triples
from dglkepa.data.io.contents import subject
from dglkepa.data.joining import Joined, join
from dglkepa.data.literals import no_literals
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_part
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError

_A_LITERAL = "entity", "attribute", "value"


class Changed(NamedTuple):
    facts: Facts
    rows: np.ndarray
    """Each entity's id before the change, or -1."""
    added: Triples
    """What train has gained."""
    lost: np.ndarray
    """How many facts each entity has lost."""
    counts: dict[str, int]


def changed(facts: Facts, added: Any, removed: Any, options: ReadOptions) -> Changed:
    """New facts go into train. An entity that loses its last fact goes, with its text."""
    fixed = {name: getattr(options, name) for name in ("split", "undirected", "types", "target")}
    ReadOptions(**fixed).refuse("A run keeps its split, directions, types and target, so")
    of_nodes = replace(options, nodes=None, display_names=None)
    if all(each is None for each in (added, removed, options.nodes, options.display_names)):
        raise InputError("Give facts to add, facts to remove, or a node table.")
    gone, gone_literals, notes = no_triples(), no_literals(), list[str]()
    if removed is not None:
        gone, gone_literals, notes = _to_remove(facts, removed, of_nodes)
    given, listed = read_part(added, options, facts.entities)
    if added is not None and not (len(given.entities) or len(given.literals)):
        raise InputError("The facts to add are empty.")
    new = join(facts, given, _file_name(added))
    grown = _grown(facts, given, new)
    triples = distinct(grown.canonical(new.triples))
    if (both := grown.among(triples, gone)).any():
        head, relation, tail = triples[both.argmax()]
        fact = f"{grown.entities[head]} {grown.relations[relation]} {grown.entities[tail]}"
        raise InputError(f"{both.sum():,} facts are both to add and to remove, such as {fact}.")

    sets, fresh, moved = _with_triples(grown, triples, gone)
    if not len(sets["train"]):
        raise InputError("That would remove every training fact.")
    if len(false := distinct(new.false)):
        is_fact = grown.among(false, np.concatenate([sets[name] for name in SPLITS]))
        sets["false_train"] = distinct(np.concatenate([sets["false_train"], false[~is_fact]]))
        notes.append(f"Triples labelled false, which no list will offer: {(~is_fact).sum():,}.")
        if is_fact.any():
            notes.append(f"Others are facts until --remove takes them: {is_fact.sum():,}.")
    lost = np.bincount(gone[:, ::2].ravel(), minlength=len(grown.entities))
    grown = replace(grown, **sets)  # type: ignore[arg-type]
    stays = (lost == 0) | (grown.degrees > 0) if len(gone) else lost == 0
    stays[list(new.ids.values())] = True
    grown = described(grown, given, new, listed, gone_literals)
    result, order = _renumbered(grown, new, stays)
    places = np.full(len(stays), -1)
    places[order] = np.arange(len(order))
    sets = {name: _with_ids(each, places) for name, each in sets.items()}
    result = replace(result, **sets)  # type: ignore[arg-type]
    if new.retyped:
        known = grown.known()
        theirs = known[np.isin(known[:, ::2], list(new.retyped)).any(1)]
        result = _with_edge_types(result, _with_ids(theirs, places))
    usual, result = result.schema, _with_edge_types(result, _with_ids(triples, places))
    if usual and result.schema and (odd := set(result.schema.edge_types) - {*usual.edge_types}):
        shown = ", ".join(map(" ".join, sorted(odd)[:3]))
        notes.append(f"Pairs of node types that a relation never joined before, as in: {shown}.")

    counts = {
        "added": len(fresh),
        "known": len(triples) - len(fresh),
        "removed": len(gone),
        "new_entities": len(new.entities),
        "removed_entities": int((~stays).sum()),
    }
    if len(moved):
        notes.append(f"Held-out facts given again or mirrored, now in train: {len(moved):,}.")
    result = replace(result, notes=(_sentence(counts), *given.notes, *new.notes, *notes))
    rows = np.where(order < len(facts.entities), order, -1)
    gained = _with_ids(np.concatenate([fresh, moved]), places)
    return Changed(result, rows, gained, lost[order], counts)


def _file_name(source: Any) -> str:
    return subject(Path(source)) if isinstance(source, str | PathLike) else ""


def _to_remove(
    facts: Facts, source: Any, options: ReadOptions
) -> tuple[Triples, pa.Table, list[str]]:
    """The facts and the literals among those of `source`, and a note on the others."""
    given, _ = read_part(source, options, facts.entities)
    rows = distinct(join(facts, given, _file_name(source)).triples)
    sizes = len(facts.entities), len(facts.relations), len(facts.entities)
    known = facts.known()
    gone = distinct(facts.canonical(known[facts.among(known, rows[(rows < sizes).all(1)])]))
    found = facts.among(rows[(rows < sizes).all(1)], gone).sum()
    if not (found or matching(facts.literals, given.literals, *_A_LITERAL).any()):
        raise InputError("The run has none of the facts to remove.")
    note = f"Facts to remove that the run did not have: {len(rows) - found:,}."
    return gone, given.literals, [note] * bool(len(rows) > found)


def _grown(facts: Facts, given: Facts, new: Joined) -> Facts:
    """With the new names after the old ones."""
    relations = Vocabulary([*facts.relations, *new.relations], "relation")
    declared = (given.relations[at] for at in given.undirected)
    undirected = [relations.id(name) for name in declared if name in new.relations]
    return replace(
        facts,
        entities=Vocabulary([*facts.entities, *new.entities], "entity"),
        relations=relations,
        undirected=(*facts.undirected, *undirected),
    )


def _with_triples(
    facts: Facts, added: Triples, gone: Triples
) -> tuple[dict[str, Triples], Triples, Triples]:
    """Each set, the facts that are new, and the held-out ones that train has taken."""
    sets = {name: getattr(facts, name) for name in SETS}
    restated = {name: facts.among(rows, added) for name, rows in sets.items()}
    known = np.concatenate([sets[name][restated[name]] for name in SPLITS])
    fresh = added[~facts.among(added, known)]
    # The whole graph, given again as it has grown, says nothing of what to hold out.
    taken = SETS[3:] if restated["train"].mean() > 0.5 else SETS[1:]
    held_out = [sets[name][restated[name]] for name in SPLITS if name in taken]
    moved = np.concatenate([no_triples(), *held_out])
    for name, rows in sets.items():
        leaving = restated[name] & (name in taken)
        if name in SPLITS:
            leaving |= facts.among(rows, gone)
        sets[name] = rows[~leaving] if leaving.any() else rows
    moved = distinct(moved[~facts.among(moved, sets["train"][facts.among(sets["train"], moved)])])
    gained = np.concatenate([fresh, moved])
    train = np.concatenate([sets["train"], gained])
    for name in SPLITS[1:]:
        given_away = _mirrored(facts, sets[name], gained, train)
        moved, sets[name] = np.concatenate([moved, sets[name][given_away]]), sets[name][~given_away]
    sets["train"] = np.concatenate([sets["train"], fresh, moved])
    return sets, fresh, moved


def _mirrored(facts: Facts, held_out: Triples, gained: Triples, train: Triples) -> np.ndarray:
    """Which `held_out` facts have a mirror among those that `train` has `gained`."""
    count = len(facts.entities)
    found = np.isin(held_out[:, ::2] @ [1, count], gained[:, ::2] @ [count, 1])
    if found.any():
        found[found] = Mirrors(train, count, len(facts.relations)).give_away(held_out[found])
    return found


def _renumbered(facts: Facts, new: Joined, stays: np.ndarray) -> tuple[Facts, np.ndarray]:
    """The names that stay, with each node type's together, and their ids so far."""
    order, schema = np.flatnonzero(stays), facts.schema
    if schema:
        kinds = list(schema.node_counts)
        if len(kinds) > 1 or kinds != [UNTYPED]:
            kinds = sorted({*kinds, *new.entities.values(), *new.retyped.values()})
        places = {kind: at for at, kind in enumerate(kinds)}
        old = np.repeat(
            [places[kind] for kind in schema.node_counts], [*schema.node_counts.values()]
        )
        old[list(new.retyped)] = [places[kind] for kind in new.retyped.values()]
        types = np.array([*old, *(places.get(kind, 0) for kind in new.entities.values())])[order]
        order = order[np.argsort(types, kind="stable")]
        counts = np.bincount(types, minlength=len(kinds)).tolist()
        schema = replace(schema, node_counts=dict(zip(kinds, counts, strict=True)))
    names = facts.entities.names
    if dropped := set(compress(names, ~stays)):
        kept = ~pc.field("entity").isin(pa.array(dropped, pa.string()))
        shown = {name: text for name, text in facts.display_names.items() if name not in dropped}
        facts = replace(facts, literals=facts.literals.filter(kept), display_names=shown)
    entities = Vocabulary([names[at] for at in order.tolist()], "entity")
    return replace(facts, entities=entities, schema=schema), order


def _with_ids(triples: Triples, places: np.ndarray) -> Triples:
    """With each entity's new id, and without the rows of those that are gone."""
    rows = np.column_stack([places[triples[:, 0]], triples[:, 1], places[triples[:, 2]]])
    return rows[rows.min(1) >= 0] if places.min() < 0 else rows


def _with_edge_types(facts: Facts, triples: Triples) -> Facts:
    """With one for each further pair of node types that these `triples` join."""
    if (schema := facts.schema) is None:
        return facts
    kinds = list(schema.node_counts)
    types = np.repeat(np.arange(len(kinds)), [*schema.node_counts.values()])
    relation_of = dict(zip(schema.edge_types, schema.relations, strict=True))
    names = {relation: edge_type[1] for edge_type, relation in relation_of.items()}
    for head, relation, tail in distinct(_with_ids(triples, types)).tolist():
        edge_type = kinds[head], names.get(relation, facts.relations[relation]), kinds[tail]
        if relation_of.setdefault(edge_type, relation) != relation:
            raise InputError(f"Facts of {':'.join(edge_type)} need that as their relation's name.")
    if len(relation_of) > len(schema.edge_types):
        edge_types = sorted(relation_of)
        schema = Schema(
            schema.node_counts, edge_types, [*map(relation_of.__getitem__, edge_types)], schema.flat
        )
    return replace(facts, schema=with_reversed_types(schema, facts.undirected))


def _sentence(counts: dict[str, int]) -> str:
    text = "Facts: {added:,} new, {known:,} known already, {removed:,} removed. "
    return (text + "Entities: {new_entities:,} new, {removed_entities:,} removed.").format(**counts)
