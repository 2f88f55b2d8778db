"""From a graph to its duplicates."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from dglkepa.alignment.duplicates.evidence import Evidence
from dglkepa.alignment.duplicates.judging import confidences, examples
from dglkepa.alignment.duplicates.reasons import reasons
from dglkepa.alignment.duplicates.result import Duplicate, Duplicates
from dglkepa.api.texts import load_text_model
from dglkepa.data.facts import UNTYPED, Facts, no_triples
from dglkepa.data.io.headers import Column
from dglkepa.data.io.tables import read_table
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.data.triples import distinct
from dglkepa.errors import InputError
from dglkepa.lexical.words import local_parts, words_of
from dglkepa.ops import threads as using_threads


def duplicates(
    data: Any,
    *,
    threshold: float = 0.5,
    text_model: str | PathLike[str] | None = None,
    reviewed: Any = None,
    seed: int = 0,
    threads: int | None = None,
    options: ReadOptions | None = None,
    **reading: Any,
) -> Duplicates:
    """The pairs of entities of one graph that seem to be one.

    Args:
        data: Whatever `load` reads.
        threshold: The least confidence of a pair.
        text_model: A sentence-transformers model, which compares texts by meaning too.
        reviewed: A file, data frame or list of the pairs that you accept. They are then the result,
            for `save_merged`, and nothing is sought.
        seed: Seeds the examples that it learns from.
        threads: By default, all cores.
        options: How to read files, as a `ReadOptions`.
        **reading: The keywords of `load`, such as `nodes`.
    """
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold is a confidence above 0 and up to 1, not {threshold}.")
    options = replace(replace(options or ReadOptions(), **reading), split=(0, 0), seed=seed)
    given = read_facts(data, options)
    facts, types = _whole(given), _types(given)
    if reviewed is not None:
        accepted = _accepted(reviewed, facts, options.encoding)
        return Duplicates(accepted, given, facts.notes, is_reviewed=True)
    model = load_text_model({"text_model": text_model}, facts, has_features=False)
    with using_threads(threads):
        planted = examples(facts, types, model, seed)
        evidence = Evidence(facts, types, model)
        pairs = evidence.pairs()
        chances = confidences(evidence, pairs, planted)
    notes = facts.notes + _limits(evidence, pairs[chances < threshold])
    listed = np.flatnonzero(chances >= threshold)
    pairs = pairs[listed := listed[np.argsort(-chances[listed], kind="stable")]]
    pairs = np.array([sorted(pair, key=facts.entities.__getitem__) for pair in pairs], int).reshape(
        -1, 2
    )
    found = [
        Duplicate(facts.entities[first], facts.entities[second], float(chance), why)
        for (first, second), chance, why in zip(
            pairs, chances[listed], reasons(evidence, pairs), strict=True
        )
    ]
    return Duplicates(found, given, notes)


def _limits(evidence: Evidence, unlisted: np.ndarray) -> tuple[str, ...]:
    """Notes on what the list cannot tell."""
    if "names" not in evidence.texts:
        note = "The entities have no names or attributes, so two with the same facts look like one."
        return (note,) * ("values" not in evidence.traits)
    names = evidence.texts["names"]
    cosines, *_ = names.compare(unlisted[:, 0], names, unlisted[:, 1])
    namesakes = int(np.count_nonzero(cosines > 0.999))
    note = (
        f"Pairs that share a name, but are not listed as their facts do not bear it out: "
        f"{namesakes:,}. If they come from two sources, match those with `dglkepa align`."
    )
    return (note,) * (namesakes > 0)


def _whole(facts: Facts) -> Facts:
    train = distinct(facts.known())
    return replace(facts, train=train, valid=no_triples(), test=no_triples(), schema=None)


def _types(facts: Facts) -> np.ndarray:
    """A number for each entity's node type, whatever its namespace, and 0 for none."""
    names = [UNTYPED, *(facts.schema.node_counts if facts.schema else [UNTYPED])]
    spelt = words_of(local_parts(names)).dictionary_encode()
    return np.asarray(spelt.indices)[1:][facts.candidates.types]


def _accepted(source: Any, facts: Facts, encoding: str) -> list[Duplicate]:
    table = read_table(source, [Column("first"), Column("second")], ReadOptions(encoding=encoding))
    names = Names(facts)
    ends = (
        [facts.entities[names.entity(name)] for name in table[end]] for end in ("first", "second")
    )
    return [Duplicate(a, b, 1.0, ["reviewed"]) for a, b in zip(*ends, strict=True) if a != b]
