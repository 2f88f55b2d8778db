"""What moved an answer's score, and the facts behind that."""

from dataclasses import replace

import numpy as np

from dglkepa.data.triples import Queries, Query
from dglkepa.rules.wording import Reason, Wording
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.scorer import Scorer

LEAST_EFFECT = 0.1
_MOST_KINDS, _USUAL_FACTS = 4, 32


def reasons_for(scorer: Scorer, queries: list[Query], words: Wording) -> list[Reason]:
    """For one triple, which `queries` ask for from one end or from both.

    A kind of evidence's effect is what the score loses when its columns are those of the typical
    candidate on the query's shortlist. The kinds that count most for the triple come first, and
    last the one that counts most against it.
    """
    effects = np.array(
        [_effects(scorer, query, *_beside_shortlist(scorer, query)) for query in queries]
    )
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
    lack = Reason(kind.name, "less support than a typical candidate has", effect=effect)
    return reasons + [lack] * (effect < -0.5)


def doubts_about(scorer: Scorer, fact: np.ndarray, words: Wording) -> list[Reason]:
    """For a fact of the graph, the kinds of evidence in which it falls short of its relation's
    typical fact. The model has learnt them all, and so has no say."""
    index, (_, relation, _) = scorer.index, fact
    starts, heads, _ = index.anchors
    heads = heads[starts[relation] : starts[relation + 1]]
    heads = heads[:: 1 + len(heads) // _USUAL_FACTS]
    tails = index.answers[index.spans(heads, np.full(len(heads), relation))[:, 0]]
    triples = np.vstack([fact, np.c_[heads, np.full(len(heads), relation), tails]])
    queries = Queries.both_ways(triples, index.num_relations)
    pairs, places = Pairs.of(queries, index, np.ones(len(queries.anchor), bool))
    effects = np.zeros(len(scorer.layout))
    for at, columns in enumerate(scorer.columns(pairs)[places.reshape(2, -1)]):
        own, typical = columns[:1], np.median(columns[1:], axis=0)
        for kind, _, where in scorer.layout:
            if kind.reads_model:
                own[0, where] = typical[where]
        query = index.query(*(part[at * len(triples)] for part in queries))
        effects += _effects(scorer, query, own, typical) / 2
    text = f"less support than most {words.labels.relation(words.facts.relations[relation])} facts"
    kinds = np.array([kind.name for kind, _, _ in scorer.layout])
    found = sorted((float(effects[kinds == name].sum()), name) for name in set(kinds.tolist()))
    return [
        Reason(name, f"{text} have", effect=effect) for effect, name in found[:3] if effect < -0.5
    ]


def _beside_shortlist(scorer: Scorer, query: Query) -> tuple[np.ndarray, np.ndarray]:
    """The answer's row of evidence, and that of the typical other candidate."""
    pair = _pair(scorer, query)
    ((_, (listed, columns, _)),) = scorer.shortlists(*pair[:2])
    is_own = listed.candidates == query.answer
    own = columns[is_own] if is_own.any() else scorer.columns(pair)
    return own, np.median(columns[~is_own] if (~is_own).any() else own, axis=0)


def _pair(scorer: Scorer, query: Query) -> Pairs:
    asked = Queries(*(np.array([part]) for part in query[:3]))
    return Pairs.of(asked, scorer.index, np.array([query.hidden >= 0]))[0]


def _effects(scorer: Scorer, query: Query, own: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """For each entry of the scorer's layout, what the score loses if that is `typical`."""
    pair = _pair(scorer, query)
    varied = np.repeat(own, 1 + len(scorer.layout), axis=0)
    for row, (_, _, where) in zip(varied[1:], scorer.layout, strict=True):
        row[where] = typical[where]
    scores = scorer.scores(pair._replace(starts=np.array([0, len(varied)])), varied)
    scores, _ = scorer.calibrated(scores, 0 * scores)
    return scores[0] - scores[1:]
