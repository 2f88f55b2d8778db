"""What a text model makes of the entities' texts."""

from functools import cached_property

import numpy as np

from dglkepa.data.candidates import EntitySet
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.lexical.index import cosines
from dglkepa.ops import overlap
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.evidence.text import MOST_TEXTS, neighbour_spans
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.said import Said, Space
from dglkepa.scoring.text_map import TextMap

_SUGGESTED = 32


class Meaning(Evidence):
    """A candidate's text beside those of the known answers, of the anchor's neighbours and of the
    anchor, and beside the one that the text map expects. That map has learnt the known facts."""

    name, two_sided, reads_model = "meaning", True, True
    names = (
        *(
            f"{how} of the {whom}"
            for whom in ("answers", "neighbours")
            for how in ("best", "mean", "density")
        ),
        *("cosine to the anchor", "cosine to the expected"),
    )

    def __init__(self, index: TripleIndex, said: Said, text_map: TextMap) -> None:
        self.index, self.said, self.text_map = index, said, text_map

    @cached_property
    def space(self) -> Space:
        return Space(self.text_map.centred(self.said.meanings.texts).numpy())

    def suggestions(self, pairs: Pairs, entities: EntitySet) -> np.ndarray:
        expected = self.text_map.expected(self.space.texts, *pairs[:2])
        return self.space.nearest(expected, _SUGGESTED, entities).ids

    def columns(self, pairs: Pairs) -> np.ndarray:
        rows, index = self.space.texts, self.index
        shared = rows, np.ones(len(rows), np.float32), index.answers, MOST_TEXTS  # at length 1
        answers, neighbours = (
            pairs.fill(4, overlap.cosines, shared, spans, pairs.anchor)
            for spans in (index.spans(*pairs[:2]), neighbour_spans(pairs, index))
        )
        expected = self.text_map.expected(rows, *pairs[:2])
        near = cosines(expected, pairs.owners, rows, pairs.candidates)
        return np.column_stack([answers[:, :3], neighbours, near])

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        rows, answer = self.space.texts, words.entity(query.answer)
        (expected,) = self.text_map.expected(rows, *np.array([query[:2]]).T)
        products = rows @ expected
        place = 1 + np.count_nonzero(products > products[query.answer])
        asked, anchor = words.query(*query[:2]), words.entity(query.anchor)
        text = (
            f"{answer} is number {place:,} of {len(rows):,} for {asked}, by its text and {anchor}'s"
        )
        return [Reason(self.name, text)]
