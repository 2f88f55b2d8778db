"""A run's figures: ranks by the distance and by the scorer, and a target's among all its pairs."""

from dataclasses import replace
from typing import Any

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries, distinct
from dglkepa.evaluation.link_prediction import evaluate, known_answers, summed_up, triples_to_rank
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.nn.base import EdgeModel
from dglkepa.scoring.ranks import rank_by_scorer
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.all_pairs import Grid, backtest_of

MOST_PAIRS = 1_000_000
"""Of a relation with more, the pairs that are not facts are sampled."""


def measure(model: EdgeModel, facts: Facts, split: str, scorer: Scorer | None) -> Evaluation:
    """`scorer` must know the training facts alone."""
    if scorer and scorer.learnt.ranker:
        triples = triples_to_rank(facts, split)
        ranks = rank_by_scorer(scorer, triples, known_answers(facts, split))
        found = summed_up(facts, split, triples, ranks)
    else:
        found = evaluate(model, facts, split)
    return (
        replace(found, pairs=_among_all_pairs(scorer, split)) if scorer and facts.target else found
    )


def _among_all_pairs(measured: Scorer, split: str) -> dict[str, Any] | None:
    """How well the split's facts stand out among the target's pairs that earlier splits lack.
    The facts of those splits are the evidence."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    facts, parts = measured.facts, []
    earlier = np.concatenate([facts.train, *[facts.valid] * (split == "test")])
    scorer = Scorer(measured.model, facts, facts.index(earlier), measured.learnt)
    held_out = distinct(facts.canonical(facts.held_out(split)))
    held_out = held_out[~scorer.index.holds(held_out)]
    for relation in facts.target:
        true = held_out[held_out[:, 1] == relation]
        false, share = Grid.of(scorer, relation).others(scorer, true, MOST_PAIRS)
        triples, labels = (
            np.concatenate([true, false]),
            np.arange(len(true) + len(false)) < len(true),
        )
        degrees = scorer.index.counts(
            *Queries.both_ways(triples, len(facts.relations))[:2]
        ).reshape(2, -1)
        scores = backtest_of(measured, relation).scores(scorer, triples)
        parts.append((labels, np.where(labels, 1, share), scores, (1 + degrees).prod(0)))
    labels, shares, scores, by_degree = map(np.concatenate, zip(*parts, strict=True))
    if labels.all() or not labels.any():
        return None

    def areas(values: np.ndarray) -> dict[str, float]:
        measures = {"auroc": roc_auc_score, "auprc": average_precision_score}
        return {
            name: float(each(labels, values, sample_weight=shares))
            for name, each in measures.items()
        }

    counts = {
        "true": int(labels.sum()),
        "pairs": round(shares.sum()),
        "sampled": bool(shares.max() > 1),
    }
    return areas(scores) | {"by_degree": areas(by_degree)} | counts
