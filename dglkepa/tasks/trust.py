"""How far to trust a run: against the degree baseline, and by its probabilities' calibration."""

from typing import NamedTuple

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.index import TripleIndex
from dglkepa.data.triples import Queries
from dglkepa.evaluation.baseline import degree_ranks
from dglkepa.evaluation.metrics import Evaluation
from dglkepa.evaluation.thresholds import groups
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.prediction import Predictor

FEWEST_TRIPLES = 10
"""With fewer held out, a relation gets no verdict."""


class Trust(NamedTuple):
    mrr: float
    """Of the order that `predict` gives."""
    baseline: float
    verdict: str
    """Whether the two differ by more than two standard errors, and which way."""

    @classmethod
    def of(cls, ours: np.ndarray, baseline: np.ndarray) -> "Trust":
        """From each triple's reciprocal ranks."""
        gains, verdict = ours - baseline, "too few triples"
        if len(gains) >= FEWEST_TRIPLES:
            verdict = "no clear gain"
            if abs(gains.mean()) > 2 * gains.std(ddof=1) / len(gains) ** 0.5:
                verdict = "better" if gains.mean() > 0 else "worse"
        return cls(float(ours.mean()), float(baseline.mean()), verdict)


def against_degrees(
    found: Evaluation, facts: Facts, train: TripleIndex
) -> tuple[Trust, dict[str, Trust]]:
    """On all the ranked triples, and on each relation's."""
    ours, baseline = found.each_as_answered, (1 / degree_ranks(facts, found.split, train)).mean(0)
    by_relation = {
        facts.relations[relation]: Trust.of(ours[rows], baseline[rows])
        for relation, rows in groups(facts.held_out(found.split)[:, 1])
    }
    return Trust.of(ours, baseline), by_relation


def tested_probabilities(measured: Scorer, most_queries: int) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of the first ten answers to test queries, and which are test facts.
    Training and validation facts count as known."""
    facts = measured.facts
    test = facts.index(facts.held_out("test"))
    anchor, relation, _ = test.queries()
    asked = np.random.default_rng(0).permutation(len(anchor))[:most_queries]
    anchor, relation = anchor[asked], relation[asked]
    scorer = Scorer(measured.model, facts, facts.index(facts.train, facts.valid), measured.learnt)
    found, chances = Predictor(facts, scorer, 10).answers(anchor, relation)
    true = test.has(Queries(anchor[found.query], relation[found.query], found.entity))
    return chances[~np.isnan(chances)], true[~np.isnan(chances)]
