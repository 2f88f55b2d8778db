"""From rows as they were read to facts: ids, duplicates, splits, and notes on all three."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dglkepa.data.facts import SPLITS, Facts, Triples, no_triples
from dglkepa.data.options import ReadOptions
from dglkepa.data.splitting import hold_out
from dglkepa.data.tables import NamedTriples
from dglkepa.data.triples import among, distinct
from dglkepa.data.vocabulary import Vocabulary, composed
from dglkepa.errors import InputError


def number(tables: Mapping[str, NamedTriples]) -> tuple[Facts, Triples]:
    """The rows of each split as ids, in file order, and apart from them train's false rows."""
    parts = list(tables.values())
    ends = [part.cells(end) for end in ("head", "tail") for part in parts]
    entities, end_ids = _sorted_ids(ends, "entity")
    relations, relation_ids = _sorted_ids([part.cells("relation") for part in parts], "relation")
    heads, tails = np.split(end_ids, 2)
    rows = np.stack([heads, relation_ids, tails], axis=1, dtype=np.int64)
    sets = {}
    boundaries = np.cumsum([len(part) for part in parts])
    for (split, part), triples in zip(tables.items(), np.split(rows, boundaries), strict=False):
        sets[split] = triples if part.labels is None else triples[part.labels]
        if part.labels is not None:
            sets[f"false_{split}"] = triples[~part.labels]
    false = sets.pop("false_train", no_triples())
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return Facts(entities, relations, **sets, notes=notes), false  # type: ignore[arg-type]


def _sorted_ids(columns: list[pa.ChunkedArray], kind: str) -> tuple[Vocabulary, NDArray[np.int32]]:
    cells = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    encoded = cells.dictionary_encode().combine_chunks()
    spellings = _one_spelling_each(encoded.dictionary)
    names = spellings.unique().sort()
    ids = np.asarray(pc.index_in(spellings, names))
    return Vocabulary(names.to_pylist(), kind), ids[np.asarray(encoded.indices)]


def _one_spelling_each(names: pa.Array) -> pa.Array:
    """Names stay as given, except that one whose accents come in two encodings is one name."""
    accented = pc.invert(pc.string_is_ascii(names))
    given = names.filter(accented).to_pylist()
    forms = list(map(composed, given))
    uses = Counter(forms)
    kept = [name if uses[form] == 1 else form for name, form in zip(given, forms, strict=True)]
    return pc.replace_with_mask(names, accented, pa.array(kept, pa.string()))


def settle(raw: Facts, false: Triples, options: ReadOptions) -> Facts:
    """Drop duplicates, hold out the sets that are missing, and note what a user should know."""
    fields = (*SPLITS, "false_valid", "false_test")
    sets = {name: distinct(getattr(raw, name)) for name in fields}
    dropped = {name: len(getattr(raw, name)) - len(sets[name]) for name in fields}
    duplicates = {split: dropped[split] + dropped.get(f"false_{split}", 0) for split in SPLITS}
    denied = distinct(false)
    duplicates["train"] += len(false) - len(denied)
    disputed = among(sets["train"], denied)
    if disputed.any():
        sets["train"] = sets["train"][~disputed]
    if not len(sets["train"]):
        raise InputError("There is nothing to train on: no training triple is true.")
    notes = [
        *_counted("Duplicate rows dropped", duplicates),
        *_counted("Triples labelled both true and false, taken as false", {"": disputed.sum()}),
    ]
    facts = replace(raw, **sets)  # type: ignore[arg-type]
    notes += _overlaps(facts)
    return hold_out(replace(facts, notes=(*raw.notes, *notes)), denied, options)


def _overlaps(facts: Facts) -> list[str]:
    """What the sets that the user gave share with train, and what they have that it lacks."""
    held = {"valid": facts.valid, "test": facts.test}
    false = {"valid": facts.false_valid, "test": facts.false_test}
    entities = np.ones(len(facts.entities), dtype=bool)
    relations = np.ones(len(facts.relations), dtype=bool)
    entities[facts.train[:, 0]] = entities[facts.train[:, 2]] = relations[facts.train[:, 1]] = False
    findings = {
        "Held-out triples that are also in train": {
            split: among(rows, facts.train).sum() for split, rows in held.items()
        },
        "Test triples that are also in valid": {"": among(facts.test, facts.valid).sum()},
        "Held-out triples with an entity that train lacks, kept and ranked": {
            split: entities[rows[:, ::2]].any(axis=1).sum() for split, rows in held.items()
        },
        "Held-out triples with a relation that train lacks, kept and ranked": {
            split: relations[rows[:, 1]].sum() for split, rows in held.items()
        },
        "Triples labelled false that are also given as true": {
            split: among(rows, facts.known()).sum() for split, rows in false.items() if len(rows)
        },
    }
    return [note for what, counts in findings.items() for note in _counted(what, counts)]


def _counted(what: str, counts: Mapping[str, int | np.integer]) -> list[str]:
    found = [f"{n:,} in {split}" if split else f"{n:,}" for split, n in counts.items() if n]
    return [f"{what}: {', '.join(found)}."] if found else []
