"""From rows of ids to facts: duplicates, splits, and notes on both."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dglkepa.data.direction import each_fact_once, with_undirected
from dglkepa.data.facts import SETS, SPLITS, Facts, Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.options import ReadOptions
from dglkepa.data.splitting import hold_out, with_target
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError


def settle(raw: Facts, false: Triples, options: ReadOptions) -> Facts:
    """Drop duplicates, hold out the sets that are missing, and note what a user should know."""
    sets = {name: distinct(getattr(raw, name)) for name in SETS}
    dropped = {name: len(getattr(raw, name)) - len(sets[name]) for name in SETS}
    duplicates = {split: dropped[split] + dropped.get(f"false_{split}", 0) for split in SPLITS}
    denied = distinct(false)
    duplicates["train"] += len(false) - len(denied)
    disputed = raw.index(denied).holds(sets["train"]) if len(denied) else np.zeros(0, bool)
    if disputed.any():
        sets["train"] = sets["train"][~disputed]
    if not len(sets["train"]):
        raise InputError("There is nothing to train on: no training triple is true.")
    notes = [
        *_counted("Duplicate rows dropped", duplicates),
        *_counted("Triples labelled both true and false, taken as false", {"": disputed.sum()}),
    ]
    facts = replace(raw, **sets)  # type: ignore[arg-type]
    facts = replace(facts, notes=(*raw.notes, *notes))
    sizes = len(facts.entities), len(facts.relations)
    mirrors = Mirrors(facts.train, *sizes)
    facts = with_undirected(facts, options, mirrors.stored_both_ways)
    if len(facts.valid) or len(facts.test):
        facts = replace(facts, notes=(*facts.notes, *_overlaps(facts)))
    elif facts.undirected:
        facts = each_fact_once(facts)
        mirrors = Mirrors(facts.train, *sizes)
    return hold_out(with_target(facts, options), denied, options, mirrors)


def _overlaps(facts: Facts) -> list[str]:
    """What the sets that the user gave share with train, and what they have that it lacks."""
    held = {"valid": facts.valid, "test": facts.test}
    false = {"valid": facts.false_valid, "test": facts.false_test}
    entities = np.ones(len(facts.entities), dtype=bool)
    relations = np.ones(len(facts.relations), dtype=bool)
    entities[facts.train[:, 0]] = entities[facts.train[:, 2]] = relations[facts.train[:, 1]] = False

    def shared(rows: Triples, others: Triples) -> int:
        """`rows` are the fewer, and so are the ones to index."""
        return len(distinct(others[TripleIndex(rows, len(entities), len(relations)).holds(others)]))

    findings: dict[str, Mapping[str, int | np.integer]] = {
        "Held-out triples that are also in train": {
            split: shared(rows, facts.train) for split, rows in held.items()
        },
        "Test triples that are also in valid": {"": shared(facts.test, facts.valid)},
        "Held-out triples with an entity that train lacks, kept and ranked": {
            split: entities[rows[:, ::2]].any(axis=1).sum() for split, rows in held.items()
        },
        "Held-out triples with a relation that train lacks, kept and ranked": {
            split: relations[rows[:, 1]].sum() for split, rows in held.items()
        },
        "Triples labelled false that are also given as true": {
            split: shared(rows, facts.known()) for split, rows in false.items() if len(rows)
        },
    }
    return [note for what, counts in findings.items() for note in _counted(what, counts)]


def _counted(what: str, counts: Mapping[str, int | np.integer]) -> list[str]:
    found = [f"{n:,} in {split}" if split else f"{n:,}" for split, n in counts.items() if n]
    return [f"{what}: {', '.join(found)}."] if found else []
