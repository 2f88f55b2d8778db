"""What speaks for or against a triple: the model's view of it, and the graph's."""

import numpy as np
import torch

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.triples import Queries
from dglkepa.evaluation.thresholds import groups, triple_distances
from dglkepa.nn.base import EdgeModel
from dglkepa.ops.known import hide_known
from dglkepa.structure.arrays import find
from dglkepa.structure.patterns import Patterns
from dglkepa.tasks.likeness import Likeness
from dglkepa.tasks.positions import Positions

GENERAL = {
    **dict.fromkeys(("distance", "tail surprise", "head surprise", "tail rank", "head rank"), -1),
    **dict.fromkeys(("tail likeness", "head likeness", "tail lift", "head lift"), 1),
    **{"pattern strength": 1, "patterns": 1, "clash": -1},
}
"""Clues that mean the same in every relation: 1 if more speaks for a triple, -1 if against."""
PARTICULAR = (
    *("tails of the head", "heads of the tail", "first tail", "first head"),
    *("head degree", "tail degree"),
)
"""Clues whose meaning depends on the relation: a second child is usual, a second father is not."""

SEEN_RIVALS, OTHER_RIVALS = 768, 256
_QUERIES_AT_ONCE = 512
_MOST_LEAD = 30


class Clues:
    """Measures triples by `model` and against the facts `given`, in a time that does not
    grow with the number of entities. A fact is never counted as a clue to itself."""

    def __init__(self, model: EdgeModel, facts: Facts, given: Triples) -> None:
        self.model, self.facts = model, facts
        given = facts.both_ways(given)
        self.positions = Positions(facts, given)
        self.patterns = Patterns(given, len(facts.entities), len(facts.relations))
        self._counts = self.patterns.count(range(len(facts.relations)), min_witnesses=2)
        self.likeness = Likeness(self.positions)
        self._degrees = np.bincount(given[:, ::2].ravel(), minlength=len(facts.entities))

    def of(self, triples: Triples) -> np.ndarray:
        """A row for each triple, with the columns `GENERAL` and then `PARTICULAR`."""
        queries = Queries.both_ways(triples, len(self.facts.relations))
        itself = self.positions.known.holds(triples)
        of_ends, held = np.empty((4, 2 * len(triples))), np.tile(itself, 2)
        for _, rows in groups(queries.relation):
            of_ends[:2, rows] = self._standing(queries.pick(rows))
            of_ends[2:, rows] = self.likeness.of(queries.pick(rows), held[rows])
        others = self.positions.answer_counts(*queries[:2]).reshape(2, -1) - itself
        return np.column_stack(
            [
                triple_distances(self.model, triples),
                *of_ends.reshape(8, -1),
                *self._patterns(triples, itself),
                *np.log1p(others),
                *(others == 0),
                *np.log1p(self._degrees[triples[:, ::2]].T - itself),
            ]
        )

    @torch.no_grad()
    def _standing(self, queries: Queries) -> np.ndarray:
        """How answers in one position do among their rivals, which known answers are not. Two
        rows: the log odds against each under a softmax, and the log of its rank."""
        model, known = self.model, self.positions.known
        heads, number = divmod(int(queries.relation[0]), model.num_relations)
        rivals = self._rivals(int(queries.relation[0]))
        fields, parts = model.lookup(torch.from_numpy(rivals)), []
        for first in range(0, len(queries.anchor), _QUERIES_AT_ONCE):
            part = queries.pick(slice(first, first + _QUERIES_AT_ONCE))
            anchor, answer = (model.lookup(torch.from_numpy(ids)) for ids in part[::2])
            each = torch.arange(len(part.anchor)).unsqueeze(1)
            relation = torch.full((len(each),), number)
            own = model.distances(anchor, relation, answer, bool(heads), each)
            gaps = model.distances(anchor, relation, fields, bool(heads)).sub_(own)
            hide_known(gaps, rivals, None, known.spans(*part[:2]), known.answers)
            gaps.numpy()[find(rivals, part.answer)] = np.inf
            leads = gaps.neg_().nan_to_num_(_MOST_LEAD).clamp_(-_MOST_LEAD, _MOST_LEAD)
            rank = (leads > 0).sum(1).log1p()
            parts.append(torch.stack([leads.exp_().sum(1).log(), rank]))
        return torch.cat(parts, 1).numpy()

    def _rivals(self, directed: int) -> np.ndarray:
        """Entities seen in this position, frequent ones first, and some of any that could be."""
        random = np.random.default_rng(directed)
        seen, counts = self.positions.seen(directed)
        types = self.facts.candidates.types
        allowed = (
            np.flatnonzero(np.isin(types, types[seen])) if len(seen) else np.arange(len(types))
        )
        frequent = seen[np.argsort(random.exponential(1 / counts))[:SEEN_RIVALS]]
        other = random.choice(len(allowed), min(len(allowed), OTHER_RIVALS), replace=False)
        return np.union1d(frequent, allowed[other])

    def _patterns(self, triples: Triples, itself: np.ndarray) -> np.ndarray:
        """Three rows: the strength of the best pattern that each triple closes; that of them all;
        and how usual a fact is that links its ends though it never goes with this relation."""
        best, together, clash = np.zeros((3, len(triples)))
        for paths in self.patterns.paths(triples):
            cases, patterns = find(self._counts.keys, paths.keys)
            witnessed = self._counts.witnesses[patterns] > itself[paths.rows[cases]]
            cases, strength = cases[witnessed], self._counts.strength[patterns[witnessed]]
            np.maximum.at(best, paths.rows[cases], strength)
            together += np.bincount(paths.rows[cases], strength, len(triples))
            unheard_of = paths.first_triple == paths.second_triple
            unheard_of[cases] = False
            np.maximum.at(
                clash, paths.rows[unheard_of], self.patterns.cases(paths.keys[unheard_of])
            )
        return np.stack([np.sqrt(best), np.log1p(together), np.log1p(clash)])
