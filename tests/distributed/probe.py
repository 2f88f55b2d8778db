"""A job whose workers train several recipes in turn, and write down what they saw and did.

python -m tests.distributed.probe PARTITION HOSTS WORKERS NOTES   (the supervisor)
"""

import pickle
import sys
from pathlib import Path

import torch

from dglkepa import Recipe
from dglkepa.api.cluster import supervisor_of
from dglkepa.distributed.child import run_child
from dglkepa.distributed.partition import Partition
from dglkepa.distributed.stages import team_trainer
from dglkepa.distributed.team import Team
from dglkepa.nn import MODELS
from dglkepa.training.building import start_model
from dglkepa.training.progress import Checkpoint
from dglkepa.training.stages import Start

# Softmax gradients are exact, and Adagrad does not blow rounding errors up into whole steps.
_BASE = Recipe(dim=6, epochs=1, batch_size=200, negatives=20, draws=None, adagrad_start=0.1)
_BASE = _BASE.but(frequent_share=0.5, tie=0.01, shrink=0.1, checks=1, validation_triples=5)
RECIPES = {
    **{name: _BASE.but(model=name) for name in MODELS if name.startswith("trans")},
    "default": _BASE.but(readout=False, diagonal=True, norm="l2", reverse=True, bias=True),
    "filled": _BASE.but(model="transe", symmetric_fill=0.5),
    "sgd": _BASE.but(
        model="complex", optimiser="sgd", rate=0.01, sampling="uniform", loss="margin"
    ),
}


def work(job, worker):
    torch.set_num_threads(1)
    team, notes = Team(job, worker), {}
    facts, job_name = Partition(job.partition).facts(), job.name
    for number, (name, recipe) in enumerate(RECIPES.items()):
        job.name = f"{job_name}-{number}"  # tables of its own
        start = Start(facts, recipe, start_model(facts, recipe), Checkpoint())
        trainer = team_trainer(team, start if team.leads else None)
        steps = trainer.steps()
        next(steps)
        was_fetching = trainer.store._next is not None and len(trainer.store._next.result().rows)
        trainer.is_finite()  # which gathers the shards
        first = {key: each.clone() for key, each in trainer.checkpoint().current.items()}
        list(steps)
        objective = trainer.stage.objective
        notes[name] = {
            "objective": objective,
            "after one step": first,
            "fetched ahead": was_fetching,
            "shared": {key: weight.detach() for key, weight in trainer.store.shared.items()},
            "shard rows": [len(t.local_partition) for t in trainer.store.shards.tables.values()],
            "own rows": trainer.model.num_entities,
            "device": str(trainer.model.device),
            "own entities": team.own_entities(),
        }
    job.name = job_name
    (job.out / f"{team.rank}.pickle").write_bytes(pickle.dumps(notes))
    team.wait_for_all()


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run_child(work)
    partition, hosts, workers, notes = sys.argv[1:]
    with supervisor_of(partition, hosts, int(workers), None, 1, 120) as supervisor:
        supervisor.job.out = Path(notes)
        supervisor.run("tests.distributed.probe", bool)
