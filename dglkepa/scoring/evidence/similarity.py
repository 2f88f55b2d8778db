"""Whether a candidate's vector is like those of the query's known answers."""

import numpy as np
import torch
from torch.nn.functional import normalize

from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Query
from dglkepa.nn.base import EdgeModel
from dglkepa.ops.launch import array
from dglkepa.ops.overlap import cosines
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.pairs import Pairs

MOST_VECTORS = 128


class Similarity(Evidence):
    name, names = (
        "similar entities",
        ("best cosine", "mean cosine", "density", "cosine to the anchor"),
    )
    two_sided = reads_model = True

    def __init__(self, model: EdgeModel, index: TripleIndex) -> None:
        self.index = index
        self.vectors = array(model.entities["embedding"].detach().cpu().float())
        self._scales = np.full(len(self.vectors), -1, np.float32)

    def columns(self, pairs: Pairs) -> np.ndarray:
        shared, spans = (
            (self.vectors, self._scales, self.index.answers, MOST_VECTORS),
            self.index.spans(*pairs[:2]),
        )
        return pairs.fill(len(self.names), cosines, shared, spans, pairs.anchor)

    def reasons(self, query: Query, words: Wording) -> list[Reason]:
        members = np.setdiff1d(self.index.answers_to(*query[:2]), query.answer)
        if not len(members):
            return []
        rows = torch.from_numpy(self.vectors[np.append(members, query.answer)])
        units = normalize(rows.nan_to_num(0)).numpy()
        found = units[:-1] @ units[-1]
        like = members[found.argmax()]
        premise = words.fact(query.anchor, query.relation, like)
        likeness = (
            f"{words.entity(query.answer)} is like {words.entity(like)} (cosine {found.max():.2f})"
        )
        return [Reason(self.name, f"{likeness}, and {words.text(premise)}", [premise])]
