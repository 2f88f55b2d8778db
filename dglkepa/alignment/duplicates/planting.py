"""Examples to learn from: a copy of the graph in which some entities are split in two."""

from dataclasses import replace
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.facts import Facts
from dglkepa.data.literals import ATTRIBUTE, DESCRIPTION, LITERALS, NAME
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.lexical.texts import Texts
from dglkepa.lexical.words import spaced

_ASTRAY = 0.03
"""The share of a twin's facts that lead to a wrong entity."""
_FOREIGN, _ENOUGH_VALUES = 0.3, 4


def with_twins(facts: Facts, names: Texts, chosen: np.ndarray, seed: int) -> Facts:
    """With one more entity at the end for each of the `chosen`, under a variant of its name.

    The two divide the facts and the attributes between them, and have none, some or all in common.
    """
    random, count = np.random.default_rng(seed), len(facts.entities)
    twins = np.full(count, -1)
    twins[chosen] = count + np.arange(len(chosen))
    ids = [f"\0{number}" for number in range(len(chosen))]
    moved = random.uniform(0.15, 0.6, count)
    common = random.uniform(-1.3, 1.3, count).clip(0, 1)

    def divided(owners: np.ndarray, common: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows stay, and which the twins get."""
        both = (random.random(len(owners)) < common[owners]) & (twins[owners] >= 0)
        goes = (random.random(len(owners)) < moved[owners]) & (twins[owners] >= 0)
        return both | ~goes, both | goes

    entities = pa.array([facts.entities[at] for at in chosen], pa.string())
    places = np.asarray(pc.index_in(facts.literals["entity"], entities).fill_null(-1))
    roles = facts.literals["role"]
    rows = np.flatnonzero(
        (places >= 0) & np.asarray(pc.is_in(roles, pa.array([ATTRIBUTE, DESCRIPTION])))
    )
    # A twin from another source is known by its attributes, and has neighbours of its own.
    astray = np.full(count + len(chosen), _ASTRAY)
    is_known = np.bincount(places[rows], minlength=len(chosen)) >= _ENOUGH_VALUES
    astray[count:][is_known & (random.random(len(chosen)) < _FOREIGN)] = 1

    triples = facts.train
    for end in 0, 2:
        stays, goes = divided(triples[:, end] % count, common)
        copies = triples[goes & (triples[:, end] < count)]
        copies[:, end] = twins[copies[:, end]]
        wrong = np.flatnonzero(random.random(len(copies)) < astray[copies[:, end]])
        copies[wrong, 2 - end] = _other_ends(facts, copies[wrong, 1], 2 - end, random)
        triples = np.concatenate([triples[stays], copies])

    stays, goes = divided(chosen[places[rows]], random.uniform(-0.5, 2, count).clip(0, 1))
    kept = np.ones(len(places), bool)
    kept[rows[~stays]] = False
    dice, added = Random(seed), facts.literals.take(rows[goes]).to_pylist()
    for row, place in zip(added, places[rows[goes]], strict=True):
        is_changed = dice.random() < (0.5 if row["role"] == DESCRIPTION else 0.1)
        row.update(
            entity=ids[place], value=variant(row["value"], dice) if is_changed else row["value"]
        )
    named = np.flatnonzero(names.counts[chosen])
    own = names.starts[chosen[named]] + random.integers(names.counts[chosen[named]])
    for place, name in zip(named, spaced(names.written.take(own)).to_pylist(), strict=True):
        name = name if dice.random() < 0.25 else variant(name, dice)
        added.append(dict(zip(LITERALS.names, (ids[place], NAME, name, NAME, ""), strict=True)))
    literals = [facts.literals.filter(kept), pa.Table.from_pylist(added, LITERALS)]
    return replace(
        facts,
        entities=Vocabulary([*facts.entities, *ids], "entity"),
        train=triples,
        literals=pa.concat_tables(literals),
    )


def _other_ends(
    facts: Facts, relations: np.ndarray, end: int, random: np.random.Generator
) -> np.ndarray:
    order = np.argsort(facts.train[:, 1], kind="stable")
    first, stop = np.searchsorted(facts.train[order, 1], [relations, relations + 1])
    return facts.train[order[random.integers(first, stop)], end]


def variant(text: str, dice: Random) -> str:
    """Misspelt, shortened, or with its words in another order. Numbers in a name stay."""
    words = text.split()
    wordy = [at for at, word in enumerate(words) if not any(map(str.isdigit, word))]
    if not wordy:
        digits = [at for at, letter in enumerate(text) if letter.isdigit()]
        if len(digits) < 4:
            return text
        at = dice.choice(digits)
        return text[:at] + str(dice.randrange(10)) + text[at + 1 :]
    (at,) = dice.choices(wordy, [len(words[at]) for at in wordy])
    kind = dice.random()
    if kind < 0.5 or (len(words) == 1 and kind < 0.85):
        words[at] = _misspelt(words[at], dice)
        return variant(" ".join(words), dice) if dice.random() < 0.2 else " ".join(words)
    if len(words) == 1 or kind < 0.6:
        return text[: max(3, round(len(text) * dice.uniform(0.6, 0.9)))]
    if kind < 0.67:
        words[:-1] = [word[0] + "." for word in words[:-1]]
    elif kind < 0.77:
        words[at] = words[at][: dice.choice([1, 1, 3, 4])] + "."
    elif kind < 0.95:
        del words[dice.choice(wordy)]
    else:
        words = [words[-1] + ",", *words[:-1]]
    return " ".join(words)


def _misspelt(word: str, dice: Random) -> str:
    """With a letter dropped, doubled, replaced, added, or swapped with the next."""
    if len(word) < 3:
        return word
    at = dice.randrange(len(word) - 1) + (dice.random() < 0.5)
    other = dice.choice("abcdefghijklmnopqrstuvwxyz")
    before, letter, after = word[:at], word[at], word[at + 1 :]
    swapped = after[:1] + letter + after[1:]
    return before + dice.choice(
        [after, 2 * letter + after, other + after, other + letter + after, swapped]
    )
