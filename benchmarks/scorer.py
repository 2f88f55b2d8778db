"""What each kind of evidence adds to a run's test MRR, how its probabilities hold, and its speed.

python benchmarks/scorer.py RUN

Without a kind of evidence, the shortlists stay as they are and the ranker is fitted anew. Two
entities are *joined* if a training fact of any relation has them both.
"""

import sys
import time

import numpy as np

import dglkepa
from dglkepa.data.triples import Queries, distinct
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import distance_blocks, rank
from dglkepa.scoring.calibration import calibration_error
from dglkepa.scoring.fitting import with_ranker
from dglkepa.scoring.ranks import rank_by_scorer
from dglkepa.scoring.scorer import Scorer, Shortlists
from dglkepa.structure.arrays import spread
from dglkepa.tasks.missing import missing_facts
from dglkepa.tasks.trust import tested_probabilities

BINS = [0, 0.05, 0.2, 0.5, 0.8, 1]


class Masked(Scorer):
    """Remembers its shortlists, and can blank some columns or drop the joined candidates."""

    def __init__(self, scorer):
        super().__init__(scorer.model, scorer.facts, scorer.index, scorer.learnt)
        self.lists, self.blanked, self.drops_joined = {}, (), False

    def shortlists(self, anchor, relation, ranking=None):
        if (key := anchor.tobytes()) not in self.lists:
            self.lists[key] = list(super().shortlists(anchor, relation))
        for _, *block in (
            distance_blocks(self.model, self.facts.candidates, anchor, relation) if ranking else ()
        ):
            ranking.count(*block)
        joined = [self.column(self.evidence[5], name) for name in self.evidence[5].names[:2]]
        for rows, (pairs, columns, distances) in self.lists[key]:
            kept = ~(self.drops_joined & columns[:, joined].any(1))
            columns = columns[kept]
            for kind, _, where in self.layout:
                if kind.name in self.blanked:
                    columns[:, where] = np.nan
            yield rows, Shortlists(pairs.only(kept), columns, distances[kept])


def ablate(measured):
    facts, scorer = measured.facts, Masked(measured)
    known, valid = known_answers(facts, "test"), distinct(facts.valid)
    by_distance = rank(scorer.model, facts, facts.test, known)[1].ravel()

    def report(name, known=known, by_distance=by_distance):
        mrr = np.mean(1 / rank_by_scorer(scorer, facts.test, known)[-1])
        print(f"{name}: {mrr:.4f}; the embedding alone {np.mean(1 / by_distance):.4f}", flush=True)

    report("as trained")
    report("with no joined candidates", *without_joined(measured))
    for kind in scorer.evidence:
        scorer.blanked = (kind.name,)
        scorer.learnt = with_ranker(scorer, valid)
        report(f"without {kind.name}")
    scorer.blanked, scorer.drops_joined = (), True
    scorer.learnt, scorer.drops_joined = with_ranker(scorer, valid), False
    report("with a ranker that never saw a joined candidate")


def without_joined(scorer):
    """A filter that also leaves out the joined candidates, and the ranks by distance under it."""
    facts, index = scorer.facts, scorer.index
    queries = np.unique(Queries.both_ways(facts.test, len(facts.relations))[:2], axis=1)
    owners, edges = spread(index.entity_starts, queries[0])
    joined = Queries(*queries[:, owners], index.answers[edges]).triples(len(facts.relations))
    known = facts.index(facts.known(), joined)
    return known, rank(scorer.model, facts, facts.test, known)[1].ravel()


def reliability(name, chances, true):
    print(f"{name}: calibration error {calibration_error(chances, true):.3f}")
    places = np.digitize(chances, BINS[1:-1])
    for place in np.unique(places):
        own = places == place
        print(f"  {own.sum():,} at {chances[own].mean():.2f}: {true[own].mean():.2f} true")


def probabilities(measured):
    facts = measured.facts
    test = facts.index(facts.test)
    reliability("the first 10 answers to the test queries", *tested_probabilities(measured, 10**6))

    listed = missing_facts(measured, measured, 1000, facts.target, None)
    ids = facts.entities.id, facts.relations.id, facts.entities.id
    triples = np.array([[ids[0](p.head), ids[1](p.relation), ids[2](p.tail)] for p in listed])
    # Only the test facts are new to the calibration, so each stands for its share of all held out.
    true = test.holds(triples) * (1 + len(facts.valid) / len(facts.test))
    reliability("the first 1,000 missing facts", np.array([p.probability for p in listed]), true)


def latency(run):
    facts, seconds = run.facts, []
    for head, relation, tail in facts.test[:: len(facts.test) // 200]:
        head, relation, tail = facts.entities[head], facts.relations[relation], facts.entities[tail]
        for query in (head, relation, None), (None, relation, tail):
            started = time.perf_counter()
            run.predict(*query)
            seconds.append(time.perf_counter() - started)
    median, slow = 1000 * np.percentile(seconds[1:], [50, 99])
    print(f"predict: {median:.1f} ms for the median query, {slow:.1f} ms for the 99th in 100")


if __name__ == "__main__":
    run = dglkepa.Run.load(sys.argv[1])
    latency(run)
    probabilities(run.scorers.measured)
    ablate(run.scorers.measured)
