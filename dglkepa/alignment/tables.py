"""The verdicts on entities, and the relations that correspond, as tables."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.alignment.correspondences import Correspondence
from dglkepa.alignment.explanation import Explainer
from dglkepa.alignment.matching import Matching
from dglkepa.alignment.pool import Pool
from dglkepa.data.alignment import GraphPair

_NO_MATCH, _MATCH, _CONFIRMED, _REFUSED = range(4)
_VERDICTS = "no match", "match", "match", "refused"
_REVIEWS = None, None, "yes", "no"


class Verdicts(NamedTuple):
    """A row for each unmatched entity and each reviewed pair. The right graph's ids follow the
    left one's, and a `candidate` of -1 is none."""

    entity: np.ndarray
    candidate: np.ndarray
    confidence: np.ndarray
    state: np.ndarray

    @classmethod
    def of(cls, pair: GraphPair, matching: Matching) -> "Verdicts":
        first = pair.sizes[0]
        rows = np.flatnonzero(np.concatenate(Pool.outside(pair.known(), pair.sizes)))
        partner = matching.partner[rows]
        partner += first * ((rows < first) & (partner >= 0))
        parts: list[tuple[np.ndarray, ...]] = [
            (rows, partner, matching.confidence[rows], matching.accepted[rows].astype(int))
        ]
        yes, no = pair.confirmed + np.array([0, first]), pair.refused + np.array([0, first])
        for links, confidence, state in (
            (np.r_[yes, yes[:, ::-1]], 1, _CONFIRMED),
            (no, 0, _REFUSED),
        ):
            parts.append((*links.T, np.full(len(links), confidence), np.full(len(links), state)))
        found = cls(*map(np.concatenate, zip(*parts, strict=True)))
        by_name = pc.rank(_names(pair).take(found.entity))
        order = np.lexsort((by_name, -found.confidence, found.entity >= first))
        return cls(*(column[order] for column in found))

    def table(self, pair: GraphPair) -> pa.Table:
        names, candidate = _names(pair), pa.array(self.candidate, mask=self.candidate < 0)
        is_match = np.isin(self.state, (_MATCH, _CONFIRMED))
        columns = {
            "graph": 1 + (self.entity >= pair.sizes[0]),
            "entity": names.take(self.entity),
            "verdict": pa.array(_VERDICTS).take(self.state),
            "match": pc.if_else(is_match, names.take(candidate), None),
            "confidence": self.confidence,
            "best_candidate": names.take(candidate),
        }
        if pair.left.display_names or pair.right.display_names:
            shown = [
                f.display_names.get(name) for f in (pair.left, pair.right) for name in f.entities
            ]
            labels = pa.array(shown, pa.string())
            columns["entity_name"] = labels.take(self.entity)
            columns["best_candidate_name"] = labels.take(candidate)
        return pa.table(columns | {"review": pa.array(_REVIEWS).take(self.state)})

    def evidence(self, explainer: Explainer) -> pa.Array:
        """Each row's reasons as one text."""
        listed = self.candidate >= 0
        ends = np.sort(np.c_[self.entity, self.candidate][listed]) - [0, explainer.pair.sizes[0]]
        links, places = np.unique(ends, axis=0, return_inverse=True)
        texts = ["; ".join(map(str, reasons)) for reasons in explainer.reasons(links)]
        rows = np.zeros(len(listed), int)
        rows[listed] = places.ravel()
        return pa.array(texts, pa.string()).take(pa.array(rows, mask=~listed))


def relations_table(pair: GraphPair, found: list[Correspondence]) -> pa.Table:
    columns = {name: [getattr(each, name) for each in found] for name in Correspondence._fields}
    for end, facts in ("first", pair.left), ("second", pair.right):
        if shown := facts.relation_display_names:
            columns[f"{end}_name"] = [shown.get(name) for name in columns[end]]
    return pa.table(columns)


def _names(pair: GraphPair) -> pa.Array:
    return pa.array([*pair.left.entities, *pair.right.entities], pa.string())
