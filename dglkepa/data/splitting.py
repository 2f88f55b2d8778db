"""Holding out valid and test triples, in linear time."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.mirrors import Mirrors
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions

DEFAULT_SHARES = (0.1, 0.1)
TARGET_SHARES = (0.1, 0.2)
"""One relation has few facts, and its figures need more of them."""
DEFAULT_CAP = 20_000
Rows = NDArray[np.int64]


def with_target(facts: Facts, options: ReadOptions) -> Facts:
    target = sorted(Names(facts).listed_relations(options.target))
    return replace(facts, target=tuple(target)) if target else facts


def hold_out(facts: Facts, false: Triples, options: ReadOptions, mirrors: Mirrors) -> Facts:
    """Fill whichever of valid and test is empty from train, which keeps every entity and relation.

    `false` are the triples that came with train, labelled false. They join the new sets. A fact
    and its `mirrors` in train go to the same set.
    """
    leaders, wanted_rows = mirrors.leaders(), np.ones(len(facts.train), bool)
    if facts.target:
        wanted_rows = np.isin(facts.train[:, 1], facts.target)
        if leaders is not None:
            wanted_rows = np.isin(leaders, leaders[wanted_rows])
    total = max(1, int(wanted_rows.sum()))
    if options.split is None:
        shares = TARGET_SHARES if facts.target else DEFAULT_SHARES
        sizes = [min(round(total * share), DEFAULT_CAP) for share in shares]
    else:
        sizes = [round(total * share) for share in options.split]
    asked = {
        split: size
        for split, size in zip(("valid", "test"), sizes, strict=True)
        if size and not len(getattr(facts, split))
    }
    notes = []
    changes = {"false_train": np.concatenate([facts.false_train, false])}
    if asked:
        random = np.random.default_rng(options.seed)
        spare, groups = _spare_rows(facts, wanted_rows, leaders, random)
        parts = _deal(spare, asked, groups)
        changes |= {split: facts.train[rows] for split, rows in parts.items()}
        changes["train"] = np.delete(facts.train, np.concatenate(list(parts.values())), axis=0)
        notes.append(_describe(asked, parts, options.seed, len(spare), leaders is not None))
        # As many false as true triples, or the input's own ratio if that gives more.
        ratio = max(1, len(false) / total)
        wanted = {split: round(len(rows) * ratio) for split, rows in parts.items()}
        dealt = _deal(random.permutation(len(false)), wanted)
        left = np.delete(false, np.concatenate(list(dealt.values())), axis=0)
        changes["false_train"] = np.concatenate([facts.false_train, left])
        for split, rows in dealt.items():
            given = getattr(facts, f"false_{split}")
            changes[f"false_{split}"] = np.concatenate([given, false[rows]])
    if len(false):
        notes.append(f"Triples labelled false, which are never trained on: {len(false):,}.")
    return replace(facts, **changes, notes=(*facts.notes, *notes))  # type: ignore[arg-type]


def _spare_rows(
    facts: Facts, wanted: np.ndarray, leaders: Rows | None, random: np.random.Generator
) -> tuple[Rows, Rows | None]:
    """The `wanted` rows of train that can all go, in random order, and a number that falls from
    each group of mirrors to the next. The first group to mention each entity or relation stays."""
    count = len(facts.train)
    order = random.permutation(count)
    if not wanted.all():
        order = order[np.argsort(wanted[order], kind="stable")]
    turns = np.empty(count, dtype=np.int64)
    turns[order] = np.arange(count)
    if leaders is not None:
        turns = turns[leaders]
        order = np.argsort(turns, kind="stable")
    spare = np.arange(count + 1) >= count - wanted.sum()
    for names, columns in ((facts.entities, (0, 2)), (facts.relations, (1,))):
        first = np.full(len(names), count)
        for column in columns:
            np.minimum.at(first, facts.train[:, column], turns)
        spare[first] = False
    # From the end: early spare rows are mostly between hubs, and would be too easy.
    if leaders is None:
        return order[spare[:count]][::-1], None
    rows = order[spare[turns[order]]][::-1]
    return rows, turns[rows]


def _deal(rows: Rows, sizes: dict[str, int], groups: Rows | None = None) -> dict[str, Rows]:
    """Parts of the given sizes from the front of `rows`, all shrunk alike if there are too few.
    A part grows to the end of its last group."""
    ends = np.cumsum(list(sizes.values()))
    if ends[-1] > len(rows):
        ends = ends * len(rows) // ends[-1]
    if groups is not None and len(rows):
        ends = (ends > 0) * np.searchsorted(-groups, -groups[ends - 1], "right")
    return {name: np.sort(part) for name, part in zip(sizes, np.split(rows, ends), strict=False)}


def _describe(
    asked: dict[str, int], parts: dict[str, Rows], seed: int, spare: int, mirrored: bool
) -> str:
    held = " and ".join(f"{len(rows):,} for {split}" for split, rows in parts.items())
    note = f"Triples held out at random, with seed {seed}: {held}."
    if mirrored:
        note += " Facts that mirror each other stay together."
    if spare < sum(asked.values()):
        note += (
            f" The graph is too sparse for {' and '.join(f'{size:,}' for size in asked.values())}:"
            " every entity and relation has to stay in train."
        )
    return note
