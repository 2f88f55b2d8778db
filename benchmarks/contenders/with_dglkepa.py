"""Our side. Epochs are the `paper` recipe's, but with a summed loss and vectors that start at
length 1. Unlike the peers', they spare known facts."""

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

MODELS = dglkepa.nn.MODELS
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
    facts = facts_of(job)
    model = MODELS[job.model](job.entities, job.relations, job.dim)
    return lambda triples, _: rank(model, facts, triples.numpy(), known_answers(facts, "test"))


def learning(job):
    """Ever longer runs from nothing, each on the clock of all before it."""
    facts, seconds = replace(facts_of(job), valid=job.checked.numpy()), 0
    whole = facts_of(job)
    for epochs in 8, 16, 32:
        run = dglkepa.fit(
            facts, dim=96, epochs=epochs, checks=1, validation_triples=1, circles=0, refit=False
        )
        seconds += run.progress.train_seconds
        ranks = rank(run.model, whole, facts.valid, known_answers(whole, "valid"))[1]
        yield seconds, float((1 / ranks).mean())
