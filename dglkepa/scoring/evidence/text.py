"""Names and descriptions: a gloss tends to name its answer, and like texts have like answers."""

import numpy as np
from scipy.sparse import csr_array

from dglkepa.data.candidates import EntitySet
from dglkepa.data.index import TripleIndex
from dglkepa.data.spans import places_in
from dglkepa.data.triples import Query
from dglkepa.lexical.index import Neighbours, cosines
from dglkepa.ops.sparse import arrays, member_products
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.evidence.traits import SharedTraits
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.said import WORDS, Said
from dglkepa.text import printable

MOST_TEXTS = 24
"""Of a query's known answers, or of an entity's neighbours."""
_BY_NAMES, _BY_DESCRIPTIONS = 8, 32


class Text(Evidence):
    """The two ends' texts beside each other, by their words and by their letters."""

    name = "text"

    def __init__(self, index: TripleIndex, said: Said, described: bool) -> None:
        self.index, self.said, self.described = index, said, described
        self._sides = [("texts", "texts")]
        if described:
            self._sides += [("names", "names"), ("texts", "names"), ("names", "texts")]
        self.names = (
            *(f"{a} to {b}, by {way}" for way in ("words", "letters") for a, b in self._sides),
            *(
                f"{size} of the {end}"
                for end in ("anchor", "candidate")
                for size in ("words", "name")[: 1 + described]
            ),
        )

    def suggestions(self, pairs: Pairs, entities: EntitySet) -> np.ndarray:
        """The nearest texts, and the answers that the nearest texts have to the same query."""
        space, count = self.said.letters, _BY_DESCRIPTIONS if self.described else _BY_NAMES
        asked, work = space.texts[pairs.anchor], 250 * count
        near = space.nearest(asked, 2 * count, work=work)
        is_everyone = len(entities) == entities.num_entities
        own = near if is_everyone else space.nearest(asked, count, entities, work)
        return np.hstack([own.ids[:, :count], answers_of(near, pairs, self.index, count // 3)])

    def columns(self, pairs: Pairs) -> np.ndarray:
        (anchor, _, candidate), words = pairs.flat(), self.said.words
        if not len(self.said.texts):
            return np.full((len(anchor), len(self.names)), np.nan, np.float32)
        found = [
            cosines(getattr(space, ours), anchor, getattr(space, theirs), candidate)
            for space in (words, self.said.letters)
            for ours, theirs in self._sides
        ]
        for end in anchor, candidate:
            for rows in (words.texts, words.names)[: 1 + self.described]:
                found.append(np.log1p(rows.indptr[end + 1] - rows.indptr[end], dtype=np.float32))
        return np.column_stack(found)

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        ends, letters = np.array([[query.anchor], [query.answer]]), self.said.letters.texts
        both = f"the texts of {words.entity(query.anchor)} and {words.entity(query.answer)}"
        if shared := shared_words(self.said, query.anchor, query.answer):
            return [Reason(self.name, f"{both} share {shared}")]
        (cosine,) = cosines(letters, ends[0], letters, ends[1])
        return [Reason(self.name, f"{both} are spelt alike (cosine {cosine:.2f})")] * (
            cosine > 0.1
        ).item()


class SharedWords(SharedTraits):
    """If most entities with "painter" in their text are painters, so may the next one be."""

    name, names = "shared words", (*SharedTraits.names, "best cosine", "mean cosine")

    @property
    def marks(self) -> csr_array:
        return self.said.stems[0]

    def wording(self, entity: int, trait: int) -> str:
        return f"{_as_written(self.said, entity, trait)} in its text"

    def columns(self, pairs: Pairs) -> np.ndarray:
        like = _likeness(self.said, pairs, self.index, self.index.spans(*pairs[:2]))
        return np.hstack([super().columns(pairs), like])


class NeighboursText(Evidence):
    """Whether a candidate's text is like those of the anchor's neighbours, by any relation. That
    tells apart the entities of one name."""

    name, names, two_sided = "neighbours' text", ("best cosine", "mean cosine"), True

    def __init__(self, index: TripleIndex, said: Said) -> None:
        self.index, self.said = index, said

    def columns(self, pairs: Pairs) -> np.ndarray:
        return _likeness(self.said, pairs, self.index, neighbour_spans(pairs, self.index))

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        index, rows = self.index, self.said.words.texts
        edges = np.arange(*index.entity_starts[query.anchor : query.anchor + 2])
        edges = edges[index.answers[edges] != query.answer]
        found = cosines(rows, np.full(len(edges), query.answer), rows, index.answers[edges])
        if not found.any():
            return []
        other = index.answers[edge := edges[found.argmax()]]
        premise = words.fact(query.anchor, index.graph.edge_steps[edge], other)
        both = f"the texts of {words.entity(query.answer)} and {words.entity(other)}"
        shared = shared_words(self.said, query.answer, other)
        return [Reason(self.name, f"{both} share {shared}, and {words.text(premise)}", [premise])]


def answers_of(near: Neighbours, pairs: Pairs, index: TripleIndex, count: int) -> np.ndarray:
    """For each query, the `count` answers that the entities `near` its anchor vote for most."""
    asking, places = np.nonzero(near.ids >= 0)
    starts, stops = index.spans(near.ids[asking, places], pairs.relation[asking]).T
    sizes = np.minimum(stops - starts, MOST_TEXTS)
    voter, edges = places_in(starts, starts + sizes)
    answers = index.answers[edges]
    codes, own = np.unique(asking[voter] * index.num_entities + answers, return_inverse=True)
    votes = np.bincount(own, near.cosines[asking, places][voter] ** 2 / np.sqrt(sizes[voter]))
    owners, answers = np.divmod(codes, index.num_entities)
    starts = np.searchsorted(owners, np.arange(len(near.ids) + 1))
    places, found = pairs._replace(starts=starts).places(votes), np.full((len(near.ids), count), -1)
    found[owners[places < count], places[places < count]] = answers[places < count]
    return found


def neighbour_spans(pairs: Pairs, index: TripleIndex) -> np.ndarray:
    return index.entity_starts[pairs.anchor[:, None] + [0, 1]]


def shared_words(said: Said, entity: int, other: int) -> str:
    """The three that count most in both texts, in quotes."""
    counts, _ = said.stems
    both = counts[[entity]].multiply(counts[[other]])
    holders = np.bincount(counts.indices)[both.indices]
    best = np.argsort(-both.data * np.log(counts.shape[0] / holders) ** 3, kind="stable")[:3]
    # "The" and "of" are shown only if there is nothing else.
    best = best[(holders[best] < 0.05 * counts.shape[0]) | (best == best[:1])]
    return ", ".join(_as_written(said, entity, stem) for stem in both.indices[best])


def _as_written(said: Said, entity: int, stem: int) -> str:
    text, start = said.texts.words[said.texts.starts[entity]].as_py(), said.stems[1][stem].as_py()
    return printable(next(f'"{word}"' for word in text.split(" ") if word[: WORDS.stem] == start))


def _likeness(said: Said, pairs: Pairs, index: TripleIndex, spans: np.ndarray) -> np.ndarray:
    rows = said.words.texts
    return pairs.fill(
        2, member_products, (arrays(rows), rows.shape[1], index.answers, MOST_TEXTS), spans
    )
