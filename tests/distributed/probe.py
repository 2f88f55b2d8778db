"""A job whose workers train several recipes in turn, and write down what they saw and did.

python -m tests.distributed.probe PARTITION HOSTS WORKERS NOTES   (the supervisor)
"""

import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

import torch

from dglkepa import Recipe
from dglkepa.api.cluster import supervisor_of
from dglkepa.api.worker import joined_group
from dglkepa.distributed.child import run_child
from dglkepa.distributed.partition import Partition
from dglkepa.distributed.region import Layout
from dglkepa.distributed.trainers import WorkerTrainers
from dglkepa.nn import MODELS
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.store import is_per_entity

# Softmax gradients are exact, and Adagrad does not blow rounding errors up into whole steps.
_BASE = Recipe(dim=6, epochs=1, batch_size=200, negatives=20, draws=None, adagrad_start=0.1)
_BASE = _BASE.but(frequent_share=0.5, tie=0.01, shrink=0.1, checks=1, validation_triples=40)
RECIPES = {
    **{name: _BASE.but(model=name) for name in MODELS if name.startswith("trans")},
    "default": _BASE.but(readout=False, diagonal=True, norm="l2", reverse=True, bias=True),
    "by accuracy": _BASE.but(model="transe", select_by="accuracy"),
    "filled": _BASE.but(model="transe", symmetric_fill=0.5),
    "sgd": _BASE.but(
        model="complex", optimiser="sgd", rate=0.01, sampling="uniform", loss="margin"
    ),
}


def labelled(facts):
    return replace(facts, false_valid=facts.valid[:, ::-1].copy())


def work(job, worker):
    torch.set_num_threads(1)
    group, layout, notes = joined_group(job, worker), Layout(job), {}
    facts, job_name = labelled(Partition(job.partition).facts()), job.name
    for number, (name, recipe) in enumerate(RECIPES.items()):
        job.name = f"{job_name}-{number}"  # tables of its own
        trainers = WorkerTrainers(group, layout, dict)
        whole, own = start_model(facts, recipe).state_dict(), trainers.own.entities
        weights = {key: each[own] if is_per_entity(key) else each for key, each in whole.items()}
        model = trainers.model_with(weights, facts, recipe, None)
        trainer = Trainer(model, trainers.stages(model, facts, recipe))
        steps = trainer.steps()
        next(steps)
        was_fetching = trainer.store._next is not None and len(trainer.store._next.result().rows)
        first, score = trainer.weights(), trainer.measure().score
        list(steps)
        notes[name] = {
            "objective": trainer.stage.objective,
            "region": trainer.store.region,
            "after one step": first,
            "score then": score,
            "fetched ahead": was_fetching,
            "shared": {key: weight.detach() for key, weight in trainer.store.shared.items()},
            "shard rows": [len(table) for table in trainers.shards.local.values()],
            "own entities": own,
        }
        trainer.stage.objective.model = None
    job.name = job_name
    (Path(os.environ["NOTES"]) / f"{group.rank}.pickle").write_bytes(pickle.dumps(notes))
    group.wait_for_all()


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run_child(work)
    partition, hosts, workers, os.environ["NOTES"] = sys.argv[1:]
    with supervisor_of(partition, hosts, int(workers), None, 1, 120) as supervisor:
        supervisor.run("tests.distributed.probe", bool)
