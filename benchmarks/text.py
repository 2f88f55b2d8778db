"""What text and attributes add to a trained run, whose model and rules stay as they are.

python benchmarks/text.py RUN [structure] [ngrams] [MODEL] ...

Each way of reading gets its own ranker, and a filtered test MRR. *Newcomers* are the entities that
only test facts have. They are taken out of the run, and come back through `update` with their text
and no facts. Popularity answers by how often an entity is an answer of the relation.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import dglkepa
from dglkepa.data.triples import Queries
from dglkepa.lexical.model import TextModel
from dglkepa.scoring.fitting import fit_scorer
from dglkepa.tasks.sheets import write_sheet

LISTED = 100


def refitted(run, way, model=None):
    model = model or (None if way in ("structure", "ngrams") else TextModel.load(way))
    state = run.state
    recipe = state.recipe.but(names=way != "structure", text_model=model and model.name)
    learnt = fit_scorer(state.model, state.facts, recipe, run.scorers.learnt.rules, model)
    return dglkepa.Run(replace(state, recipe=recipe, learnt=learnt, final_model=None))


def newcomers(run):
    facts, count = run.facts, len(run.facts.relations)
    is_old = (
        np.bincount(np.r_[facts.train, facts.valid][:, ::2].ravel(), minlength=len(facts.entities))
        > 0
    )
    asked = Queries.both_ways(facts.test, count)
    asked = asked.pick(~is_old[asked.anchor] & is_old[asked.answer])
    texts = {facts.entities[entity]: {} for entity in asked.anchor}
    for row in facts.literals.to_pylist():
        texts.get(row["entity"], {})[row["role"]] = row["value"]
    columns = {
        role: [each.get(role, "") for each in texts.values()] for role in ("name", "description")
    }
    tests = [(facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in facts.test]
    with tempfile.TemporaryDirectory() as folder:
        write_sheet(nodes := Path(folder, "nodes.parquet"), [{"id": list(texts), **columns}])
        later = run.update(remove=tests).update(nodes=nodes)
    known, trained = facts.index(facts.test), Queries.both_ways(facts.train, count)
    ours, popular = [], []
    for anchor, relation, answer in zip(*asked, strict=True):
        others = np.setdiff1d(known.answers_to(anchor, relation), answer)
        uses = np.bincount(trained.answer[trained.relation == relation], minlength=len(is_old))
        uses[others] = -1
        popular.append(2 / (1 + (uses > uses[answer]).sum() + (uses >= uses[answer]).sum()))
        given, wanted = ("head", "tail") if relation < count else ("tail", "head")
        query = {given: facts.entities[anchor], "relation": facts.relations[relation % count]}
        listed = [facts.entities.id(each[wanted]) for each in later.predict(**query, k=LISTED)]
        listed = [each for each in listed if each not in others]
        ours.append(1 / (1 + listed.index(answer)) if answer in listed else 0)
    return (
        f"{len(ours)} newcomers' queries: {np.mean(ours):.3f}; by popularity {np.mean(popular):.3f}"
    )


def report(trained, way, model=None):
    started = time.process_time()
    run = refitted(trained, way, model)
    seconds, found = time.process_time() - started, run.evaluate().with_circles["filtered"]
    print(f"{way}: MRR {found['mrr']:.4f}; fitted in {seconds:.0f} CPU seconds", flush=True)
    print(f"  {newcomers(run)}", flush=True)
    return run


if __name__ == "__main__":
    trained = dglkepa.Run.load(sys.argv[1])
    for way in sys.argv[2:] or ("structure", "ngrams"):
        report(trained, way)
