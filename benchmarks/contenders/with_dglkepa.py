"""Our side. Epochs are the `paper` recipe's, but with a summed loss and vectors that start at
length 1. Unlike the peers', they spare known facts."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice

import dglkepa
from dglkepa.data.facts import Facts, no_triples
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import rank
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.presets import make_recipe
from dglkepa.training.stages import plan_stages

MODELS = [*dglkepa.nn.MODELS, "transe with the scorer"]
QUICK = ["--dim=96", "--no-names", "--no-refit"]
QUICK += ["--set=preset=typed", "--set=circles=0", "--set=checks=1"]
BATCH_SIZES = ()


def facts_of(job):
    names = (Vocabulary(list(map(str, range(n))), "name") for n in (job.entities, job.relations))
    return Facts(*names, job.train.numpy(), job.valid.numpy(), job.test.numpy())


def epoch(job):
    facts = replace(facts_of(job), valid=no_triples())
    asked = {"model": job.model, "dim": job.dim, "warm_start": 0}
    asked |= {"start_length": 1, "relation_length": 1, "average_negatives": False}
    recipe = make_recipe("paper", facts, asked)
    model = start_model(facts, recipe).to(job.device)
    steps = Trainer(model, plan_stages(model, facts, recipe)).steps()
    return lambda: list(islice(steps, 100))


def ranking(job):
    """`Run.evaluate()` of a run with the peers' norm, newly opened, as a user's would be."""
    name, _, scorer = job.model.partition(" ")
    asked = {"dim": job.dim, "epochs": 3, "refit": False} | ({} if scorer else {"circles": 0})
    asked |= {"transe": {"norm": "l1"}, "transd": {"norm": "l2"}}.get(name, {})
    run = dglkepa.fit(facts_of(job), name, **asked)
    return lambda *_: dglkepa.Run(run.state).evaluate()


def learning(job):
    """The whole command, from its start to its end. Each try has a clock of its own."""
    for epochs in 4, 6, 8, 12, 16, 32:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "dglkepa", "train", job.data, "--out", folder, *QUICK]
            started = time.perf_counter()
            command += [f"--epochs={epochs}", f"--threads={job.threads}"]
            subprocess.run(command, check=True, capture_output=True)
            seconds, run = time.perf_counter() - started, dglkepa.Run.load(folder)
            known = known_answers(run.facts, "valid")
            ranks = rank(run.model, run.facts, job.checked.numpy(), known)[1]
        yield seconds, float((1 / ranks).mean())
