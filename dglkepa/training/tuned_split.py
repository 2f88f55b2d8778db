"""The split that a recipe was tuned on. Under another, test facts are ones that the search saw."""

import hashlib
import json
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from dglkepa.data.facts import Facts
from dglkepa.data.options import ReadOptions
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError


class TunedSplit(BaseModel):
    """How the search's data was split, and hashes of what it saw: train and valid, never test."""

    model_config = ConfigDict(frozen=True)

    seed: int
    shares: tuple[float, float] | None
    names: str
    """Tells the graph."""
    triples: str
    """Tells its split."""

    @classmethod
    def of(cls, facts: Facts, options: ReadOptions) -> Self:
        names, triples = _hashes(facts)
        return cls(seed=options.seed, shares=options.split, names=names, triples=triples)

    def repeated_in(self, options: ReadOptions) -> ReadOptions:
        """`options` that split a file as the search did."""
        return replace(options, seed=self.seed, split=options.split or self.shares)

    def checked(self, facts: Facts) -> Facts:
        """`facts`, unless they are the search's graph under another split."""
        if not len(facts.test):
            return facts
        names, triples = _hashes(facts)
        if names != self.names:
            note = (
                "The recipe was tuned on another graph. If that shares facts with this one, the "
                "search has seen some of these test facts."
            )
            return replace(facts, notes=(*facts.notes, note))
        if triples != self.triples:
            shares = " (--split {:g},{:g})".format(*self.shares) if self.shares else ""
            raise InputError(
                "The recipe was tuned on another split of this graph, so the test would hold facts "
                "that the search has seen. Give the data and the reading options that `tune` had"
                f"{shares}, or tune anew. To train all the same, pass --set tuned_on=none."
            )
        return facts


def _hashes(facts: Facts) -> tuple[str, str]:
    """They go by name, and so do not change with the order of ids."""
    seen = facts.both_ways(np.concatenate([facts.train, facts.valid]))
    entities, seen[:, ::2] = _by_name(facts.entities, seen[:, ::2])
    relations, seen[:, 1] = _by_name(facts.relations, seen[:, 1])
    contents = json.dumps([entities, relations]).encode(), distinct(seen).tobytes()
    names, triples = (hashlib.sha256(content).hexdigest()[:16] for content in contents)
    return names, triples


def _by_name(vocabulary: Vocabulary, ids: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names that `ids` use, sorted, and `ids` as places in that list."""
    used = sorted(np.unique(ids).tolist(), key=vocabulary.names.__getitem__)
    places = np.zeros(len(vocabulary), np.int64)
    places[used] = np.arange(len(used))
    return [vocabulary[each] for each in used], places[ids]
