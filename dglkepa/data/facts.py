"""A knowledge graph as named id arrays: the flat form that every layer works on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from dglkepa.data.candidates import Candidates
from dglkepa.data.disk import counted, joined
from dglkepa.data.index import TripleIndex
from dglkepa.data.literals import no_literals
from dglkepa.data.schema import UNTYPED, Schema
from dglkepa.data.triples import Triples, no_triples
from dglkepa.data.vocabulary import Vocabulary

__all__ = ["SETS", "SPLITS", "UNTYPED", "Facts", "Schema", "Triples", "no_triples"]

SPLITS = ("train", "valid", "test")
SETS = (*SPLITS, "false_valid", "false_test", "false_train")


@dataclass(frozen=True, eq=False)
class Facts:
    """Names, and the true triples of each split. Labelled false triples are kept apart."""

    entities: Vocabulary
    relations: Vocabulary
    train: Triples
    valid: Triples = field(default_factory=no_triples)
    test: Triples = field(default_factory=no_triples)
    false_valid: Triples = field(default_factory=no_triples)
    false_test: Triples = field(default_factory=no_triples)
    schema: Schema | None = None
    """Set where the data has node types, or is a user's heterograph."""
    display_names: dict[str, str] = field(default_factory=dict)
    """Readable labels, by entity name. They need not be distinct."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on how the input was read."""
    relation_display_names: dict[str, str] = field(default_factory=dict)
    """Readable labels, by relation name."""
    literals: pa.Table = field(default_factory=no_literals)
    """As `LITERALS` describes."""
    undirected: tuple[int, ...] = ()
    """The relations that hold both ways. One row stands for both directions of such a fact."""
    target: tuple[int, ...] = ()
    """The relations of interest, if not all are: only they are held out and measured."""
    false_train: Triples = field(default_factory=no_triples)
    """Labelled false, and in neither of those sets. Nothing trains on them."""

    def held_out(self, split: str) -> Triples:
        """The triples of `valid` or `test` that are measured."""
        triples = getattr(self, split)
        return triples[np.isin(triples[:, 1], self.target)] if self.target else triples

    def known(self) -> Triples:
        """Every true triple, held out or not."""
        return joined([self.train, self.valid, self.test])

    def index(self, *parts: Triples) -> TripleIndex:
        """For looking up these triples of the graph."""
        return TripleIndex(parts, len(self.entities), len(self.relations), self.undirected)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates(len(self.entities), len(self.relations), self.schema)

    @cached_property
    def denied(self) -> TripleIndex:
        """Every triple that is labelled false. None is offered as a missing fact."""
        return self.index(self.false_train, self.false_valid, self.false_test)

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many facts each entity has, in all splits."""
        return sum(counted(getattr(self, split)[:, ::2], len(self.entities)) for split in SPLITS)  # type: ignore[return-value]

    def among(self, triples: Triples, others: Triples) -> np.ndarray:
        """Which of `triples` are among the `others`. It is quick where those are few."""
        is_end = np.zeros(len(self.entities), bool)
        is_end[others[:, ::2]] = True
        found = is_end[triples[:, 0]] & is_end[triples[:, 2]]
        found[found] = self.index(others).holds(triples[found])
        return found

    def canonical(self, triples: Triples) -> Triples:
        """With each undirected fact in one spelling: the lower id first."""
        if not self.undirected:
            return triples
        turned = np.isin(triples[:, 1], self.undirected) & (triples[:, 0] > triples[:, 2])
        return np.where(turned[:, None], triples[:, ::-1], triples)

    def both_ways(self, triples: Triples) -> Triples:
        """`triples`, and after them the mirrors that their undirected facts lack."""
        if not self.undirected:
            return triples
        rows = triples[np.isin(triples[:, 1], self.undirected)]
        stored = TripleIndex(rows, len(self.entities), len(self.relations))
        return joined([triples, rows[~stored.holds(rows[:, ::-1]), ::-1]])
