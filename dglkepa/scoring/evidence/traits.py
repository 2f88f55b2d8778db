"""Rules with a constant: if most people born in Dresden are German, so may the next one be."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dglkepa.data import disk
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.ops.overlap import MOST_TRAITS, PRIOR_CASES, Traits, shared_traits
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence, log_scale
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.said import Said

_COLUMNS = (
    "best confidence",
    "total confidence",
    "mean confidence",
    "unshared",
    "best cover",
    "cover",
)


class SharedFacts(Evidence):
    """The facts that a candidate shares with the query's known answers."""

    name, names, two_sided = "shared facts", _COLUMNS, True

    def __init__(self, index: TripleIndex) -> None:
        self.index, graph = index, index.graph
        # The fact (x, r, e) is the trait of answering the query (e, reverse of r).
        ids = disk.joined(
            index.groups(index.answers[piece], index.reverses[graph.edge_steps[piece]])
            for piece in disk.pieces(len(index.answers))
        )
        self.traits = _traits(index.entity_starts, ids, len(graph.steps))

    def columns(self, pairs: Pairs) -> np.ndarray:
        index, asked = self.index, pairs[:2]
        shared = self.traits, index.answers, 2048
        found = pairs.fill(
            len(_COLUMNS), shared_traits, shared, index.spans(*asked), index.groups(*asked)
        )
        return _scaled(found)

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        index = self.index
        edges = np.arange(*index.entity_starts[query.answer : query.answer + 2])
        targets, back = index.answers[edges], index.reverses[index.graph.edge_steps[edges]]
        traits, holders = index.expand(targets, back)
        others = holders != query.answer
        is_member = others & np.isin(holders, index.answers_to(*query[:2]))
        hits, cases = (
            np.bincount(traits, each, len(edges)).astype(int) for each in (is_member, others)
        )
        confidences = (
            hits / (cases + PRIOR_CASES) * ((targets != query.anchor) | (back != query.relation))
        )
        if not confidences.any():
            return []
        best = confidences.argmax()
        premise = words.fact(targets[best], back[best], query.answer)
        conclusion = words.query(query.anchor, query.relation, "?x")
        rule = f"{words.query(targets[best], back[best], '?x')} => {conclusion}"
        true, count = int(hits[best]), int(cases[best])
        text = f"{words.text(premise)}; {rule} in {true:,} of {count:,} cases"
        return [
            Reason(self.name, text, [premise], None, rule, true, count, confidences[best].item())
        ]


class Roles(Evidence):
    """The relations that a candidate shares with all who answer this one: its kind, in effect."""

    name, names, two_sided = "roles", _COLUMNS, True

    def __init__(self, index: TripleIndex) -> None:
        self.index = index
        self.traits = _traits(index.graph.groups, index.graph.steps, len(index.asked_as))

    def columns(self, pairs: Pairs) -> np.ndarray:
        starts, members, _ = self.index.anchors
        role = self.index.reverses[pairs.relation]
        spans = np.column_stack([starts[role], starts[role + 1]])
        return _scaled(
            pairs.fill(len(_COLUMNS), shared_traits, (self.traits, members, 4096), spans, role)
        )

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        answer, role = words.entity(query.answer), words.role(query.relation)
        return [Reason(self.name, f"{answer} has relations that {role} tend to have")]


class SharedTraits(Evidence):
    """As `SharedFacts`, for other traits than facts. A subclass gives `marks` and `wording`."""

    names: tuple[str, ...] = _COLUMNS
    two_sided = True

    def __init__(self, index: TripleIndex, said: Said) -> None:
        self.index, self.said = index, said

    @property
    def marks(self) -> csr_array:
        """A row for each entity, with an entry for each of its traits."""
        raise NotImplementedError

    def wording(self, entity: int, trait: int) -> str:
        raise NotImplementedError

    @cached_property
    def traits(self) -> Traits:
        return _traits(self.marks.indptr.astype(np.int64), self.marks.indices, self.marks.shape[1])

    def columns(self, pairs: Pairs) -> np.ndarray:
        asked = self.index.spans(*pairs[:2]), np.full(len(pairs.anchor), -1)
        shared = self.traits, self.index.answers, 512
        return _scaled(pairs.fill(len(_COLUMNS), shared_traits, shared, *asked))

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        own = self.traits.ids[slice(*self.traits.starts[query.answer : query.answer + 2])]
        members = np.setdiff1d(self.index.answers_to(*query[:2]), query.answer)
        have = self.marks[members][:, own].toarray() > 0
        if not have.any():
            return []
        hits, cases = have.sum(0), self.traits.holders[own] - 1
        best = (hits / (cases + PRIOR_CASES)).argmax()
        premise = words.fact(query.anchor, query.relation, members[have[:, best].argmax()])
        text = (
            f"{words.entity(query.answer)} has {self.wording(query.answer, own[best])}. Of "
            f"{cases[best]:,} others that do, {words.query(*query[:2])} holds for {hits[best]:,}"
        )
        return [Reason(self.name, text, [premise], support=int(hits[best]), cases=int(cases[best]))]


def _traits(starts: np.ndarray, ids: np.ndarray, count: int) -> Traits:
    """Without those that only one entity has, and with an even sample of a hub's."""
    owners, holders = disk.zeros((count,), np.int32), disk.zeros((count,), np.int32)
    for piece in disk.pieces(len(ids)):
        np.add.at(owners, ids[piece], np.int32(1))

    def kept(run: range) -> tuple[np.ndarray, np.ndarray]:
        bounds = starts[run.start : run.stop + 1]
        own = ids[bounds[0] : bounds[-1]].astype(np.int32)
        shared = owners[own] > 1
        bounds, own = np.append(0, shared.cumsum())[bounds - bounds[0]], own[shared]
        sizes = np.diff(bounds)
        sampled = np.arange(len(own)) % np.repeat(-(-sizes // MOST_TRAITS), sizes) == 0
        np.add.at(holders, own[sampled], np.int32(1))
        return np.diff(np.append(0, sampled.cumsum())[bounds]), own[sampled]

    sizes, chosen = disk.joined_columns(map(kept, disk.runs(starts)))
    rarities = disk.joined(
        np.log(len(starts) / np.maximum(1, holders[piece]), dtype=np.float32)
        for piece in disk.pieces(count)
    )
    return Traits(np.append(0, sizes.cumsum()), chosen, holders, rarities)


def _scaled(found: np.ndarray) -> np.ndarray:
    scaled = log_scale(found)
    scaled[:, 3] = found[:, 3]
    return scaled
