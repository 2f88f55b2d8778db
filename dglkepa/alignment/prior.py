"""What speaks for a pair before structure does: names, descriptions, values, another matcher."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dglkepa.alignment.attributes import ValueComparison
from dglkepa.alignment.comparisons import Comparison, TextComparison
from dglkepa.alignment.decoding import clear_choices
from dglkepa.alignment.node_types import TypeAgreement
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.recipe import AlignmentRecipe
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, ScoredLinks, is_among, no_links
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.ngrams import PROSE, NGrams
from dglkepa.lexical.texts import descriptions_of, names_of
from dglkepa.lexical.values import Values, values_of

# Each kind of text's reader, its n-grams, and the power of its cosine: two names that are half
# alike say next to nothing, where two such descriptions say much.
_TEXTS = {
    "names": (names_of, NGrams(word_share=0.05), 3),
    "descriptions": (descriptions_of, PROSE, 2),
}
_WEIGHTS = {"names": 1, "descriptions": 0.5, "values": 1}
_SURE_SCORE, _SURE_LEAD = 0.35, 0.15
_LEAST_TRUST, _FULL_TRUST = 0.2, 0.95


@dataclass(frozen=True, eq=False)
class Prior:
    """A weighted sum of the comparisons' scores, the *wording*, plus the votes."""

    types: TypeAgreement
    seeds: Links
    refused: Links
    pairs: ScoredLinks
    """Those that an index or a vote proposes, with their votes."""
    comparisons: dict[str, Comparison]
    columns: dict[str, np.ndarray]
    """Each comparison's scores of `pairs`."""
    weights: dict[str, float]
    values: list[Values]
    bar: float = 0
    """The similarity that a likely match needs, if it has something to compare."""

    @classmethod
    def of(cls, pair: GraphPair, recipe: AlignmentRecipe, model: TextModel | None = None) -> Self:
        known, graphs = pair.given(), (pair.left, pair.right)
        votes = pair.votes.rescored(pair.votes.score * recipe.vote_weight * _vote_trust(pair))
        types = TypeAgreement.by_name(pair.types, known)
        values = values_of(*graphs) if recipe.names else []
        prior = cls(types, pair.seeds, pair.refused, votes, {}, {}, {}, values)
        for kind, (read, ngrams, power) in _TEXTS.items():
            if recipe.names and all(texts := [read(facts) for facts in graphs]):
                prior = prior._with(kind, TextComparison.of(texts, ngrams, power, model), recipe)
        if values and all(len(each.keys) for each in values):
            # Matches show which attributes correspond. Where there are few, a guess finds some.
            likely = prior.likely(known)
            if 10 * len(likely) < min(pair.sizes):
                likely = prior._with("values", ValueComparison.of(values), recipe).likely(known)
            prior = prior._with("values", ValueComparison.of(values, likely), recipe)
        return replace(prior, types=types.learnt(prior.likely(known), known))

    def _with(self, kind: str, comparison: Comparison, recipe: AlignmentRecipe) -> Self:
        found = ScoredLinks.certain(
            comparison.nearest(-(-recipe.candidates // 2), recipe.index_work)
        )
        pairs = ScoredLinks.union(self.pairs, found.rescored(0 * found.score))
        comparisons = self.comparisons | {kind: comparison}
        columns = {name: each.scores(pairs.left, pairs.right) for name, each in comparisons.items()}
        trust = self._trust(clear_choices(self.types.agreeing(pairs.rescored(columns[kind]))))
        weights = self.weights | {kind: _WEIGHTS[kind] * trust * (trust >= _LEAST_TRUST)}
        return replace(self, comparisons=comparisons, weights=weights, pairs=pairs, columns=columns)

    def scaled(self, factor: float) -> Self:
        return replace(self, weights={kind: factor * each for kind, each in self.weights.items()})

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.types.left), len(self.types.right)

    @property
    def used(self) -> dict[str, Comparison]:
        return {kind: each for kind, each in self.comparisons.items() if self.weights[kind]}

    @property
    def scale(self) -> float:
        """The most that one comparison can add."""
        return max(self.weights.values(), default=0)

    def scales(self, pairs: ScoredLinks) -> np.ndarray:
        """As `scale`, for each pair: 0 where its entities have nothing to compare."""
        found = np.zeros(len(pairs), np.float32)
        for kind, comparison in self.used.items():
            ours, theirs = comparison.described()
            has = ours[pairs.left] & theirs[pairs.right]
            np.maximum(found, self.weights[kind], out=found, where=has)
        return found

    def scores(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Of the wording alone."""
        parts = (self.weights[kind] * each.scores(left, right) for kind, each in self.used.items())
        return sum(parts, np.zeros(len(left), np.float32))

    @cached_property
    def offered(self) -> ScoredLinks:
        """The pairs that are candidates whatever their neighbours, with their score."""
        score = self.pairs.score + sum(self.weights[k] * self.columns[k] for k in self.used)
        pairs = self.types.agreeing(self.pairs.rescored(score.astype(np.float32))[score > 0])
        return pairs[~is_among(pairs.links(), self.refused)]

    @cached_property
    def sure(self) -> ScoredLinks:
        """The pairs that score high, and well above any other pair of either entity."""
        scale = max(self.scale, float(self.pairs.score.max(initial=0)))
        clear = clear_choices(self.offered, _SURE_LEAD * scale)
        return clear[clear.score >= _SURE_SCORE * scale]

    @cached_property
    def is_trusted(self) -> bool:
        """Whether the seeds, if there are any, bear out the sure pairs."""
        return self._trust(ScoredLinks.certain(self.sure.links())) >= _FULL_TRUST

    @property
    def start(self) -> Links:
        """The matches that training and propagation start from, beside the known ones."""
        is_needed = self.used or not len(self.seeds)  # votes alone only stand in for seeds
        return self.sure.links() if is_needed and self.is_trusted else no_links()

    def likely(self, known: Links) -> Links:
        others = Pool.outside(known, self.sizes).within(ScoredLinks.certain(self.start))
        return np.concatenate([known, others.links()])

    def _trust(self, pairs: ScoredLinks) -> float:
        """How much of the score of pairs with a seed's entity is right; 1 if there are none."""
        seeded = Pool.of(self.seeds, self.sizes)
        return _share_right(pairs[seeded.left[pairs.left] | seeded.right[pairs.right]], self.seeds)


def _vote_trust(pair: GraphPair) -> float:
    checked = pair.votes[Pool.of(pair.seeds, pair.sizes).left[pair.votes.left]]
    return _share_right(checked, pair.seeds)


def _share_right(pairs: ScoredLinks, true: Links) -> float:
    return float((pairs.score @ is_among(pairs.links(), true) + 1) / (pairs.score.sum() + 1))
