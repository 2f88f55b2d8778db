"""Answers use all facts; figures come from a model that never saw the held-out ones."""

import torch

import dglkepa
from tests.graphs import numbered

# Only held-out facts tell that the last ten entities belong with entity 0.
GROUPS = [(each, 0, each % 2) for each in range(2, 60)]
FACTS = numbered(70, 1, GROUPS[2:], GROUPS[:2], [(each, 0, 0) for each in range(60, 70)])
SETTINGS = {"dim": 8, "epochs": 100, "circles": 0}


def learnt(model):
    gaps = model.triple_distances(torch.tensor([(each, 0, 0) for each in range(60, 70)]))
    return gaps.mean().item()


def test_the_default_ends_with_a_short_fit_that_no_figure_sees():
    run, without = (dglkepa.fit(FACTS, refit=refit, **SETTINGS) for refit in (None, False))
    assert (run.summary()["refitted"], without.summary()["refitted"]) == (True, False)
    assert learnt(run.model) < learnt(run.measured_model) == learnt(without.model)
    assert run.evaluate() == without.evaluate() == dglkepa.evaluate(run.model, FACTS)
    assert "no fact about" in without.predict("e60", "r0").notes[-1]
    assert "no fact about" not in str(run.predict("e60", "r0"))


def test_a_finished_run_can_change_its_last_fit(tmp_path):
    short = dglkepa.fit(FACTS, out=tmp_path, **SETTINGS)
    resumed, anew = (
        dglkepa.fit(FACTS, out=tmp_path, resume=True, refit=refit) for refit in (None, True)
    )
    assert learnt(short.model) == learnt(resumed.model) != learnt(anew.model)
    assert learnt(anew.model) == learnt(dglkepa.fit(FACTS, refit=True, **SETTINGS).model)
    dglkepa.fit(FACTS, out=tmp_path, resume=True, refit=False)
    assert not dglkepa.Run.load(tmp_path).summary()["refitted"]
