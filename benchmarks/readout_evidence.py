"""Whether the readout helps the scorer, as one more kind of evidence on the shortlists.

python benchmarks/readout_evidence.py DATA

TransR-pa trains its four-headed readout in the last tenth of its epochs. The shortlists are made
without it. The figures are test MRR, with the ranker fitted anew for each.
"""

import sys
from copy import copy

import numpy as np

import dglkepa
from dglkepa.data.triples import distinct
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import answer_distances
from dglkepa.rules.mining import mine
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.fitting import with_ranker
from dglkepa.scoring.learnt import Learnt
from dglkepa.scoring.ranks import rank_by_scorer
from dglkepa.scoring.scorer import Scorer


class Readout(Evidence):
    name, names, reads_model = "readout", ("change to the distance",), True

    def __init__(self, model, plain):
        self.models = model, plain

    def columns(self, pairs):
        after, before = (answer_distances(model, pairs.flat()) for model in self.models)
        return (after - before)[:, None]


settings = {"heads": 4, "readout_share": 0.1, "validation_triples": 500, "dim": 128}
run = dglkepa.fit(sys.argv[1], "transr-pa", circles=0, refit=False, **settings)
facts, plain = run.facts, copy(run.model)
plain.reads_out = False
index, known = facts.index(facts.train), known_answers(facts, "test")
learnt = Learnt(mine(index.graph, 1, ()))
for further in [], [Readout(run.model, plain)]:
    scorer = Scorer(plain, facts, index, learnt)
    scorer.evidence += further
    scorer.learnt = with_ranker(scorer, distinct(facts.valid))
    mrr = np.mean(1 / rank_by_scorer(scorer, facts.test, known)[-1])
    print(f"{'with' if further else 'without'} the readout: {mrr:.4f}", flush=True)
