"""What moved an answer's score, and the facts behind that."""

from dataclasses import replace

import numpy as np

from dglkepa.data.triples import Queries, Query
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.scorer import Scorer

LEAST_EFFECT = 0.1
_MOST_KINDS = 4


def reasons_for(scorer: Scorer, queries: list[Query], words: Wording) -> list[Reason]:
    """For one triple, which `queries` ask for from one end or from both.

    A kind of evidence's effect is what the score loses when its columns are those of the typical
    candidate on the query's shortlist. The kinds that count most for the triple come first, and
    last the one that counts most against it.
    """
    effects = np.array([_effects(scorer, query) for query in queries])
    found = []
    for kind in scorer.evidence:
        sides = [at for at, (each, _, _) in enumerate(scorer.layout) if each is kind]
        asked, turned = np.unravel_index(effects[:, sides].argmax(), effects[:, sides].shape)
        anchor, relation, answer, _ = query = queries[asked]
        if turned:
            query = scorer.index.query(answer, scorer.index.reverses[relation], anchor)
        found.append((float(effects[:, sides].sum(1).mean()), kind, query))
    found.sort(key=lambda each: -each[0])
    reasons = [
        replace(reason, effect=effect)
        for effect, kind, query in found[:_MOST_KINDS]
        if effect >= LEAST_EFFECT
        for reason in kind.reasons(query, words)
    ]
    effect, kind, _ = found[-1]
    return reasons + [Reason(kind.name, "this speaks against it", effect=effect)] * (effect < -0.5)


def _effects(scorer: Scorer, query: Query) -> np.ndarray:
    """One for each entry of the scorer's layout."""
    asked = Queries(*(np.array([part]) for part in query[:3]))
    ((_, (listed, columns, _)),) = scorer.shortlists(*asked[:2])
    pair, _ = Pairs.of(asked, scorer.index, np.array([query.hidden >= 0]))
    is_own = listed.candidates == query.answer
    own = columns[is_own] if is_own.any() else scorer.columns(pair)
    typical = np.median(columns[~is_own] if (~is_own).any() else own, axis=0)
    varied = np.repeat(own, 1 + len(scorer.layout), axis=0)
    for row, (_, _, where) in zip(varied[1:], scorer.layout, strict=True):
        row[where] = typical[where]
    scores = scorer.scores(pair._replace(starts=np.array([0, len(varied)])), varied)
    scores, _ = scorer.calibrated(scores, 0 * scores)
    return scores[0] - scores[1:]
