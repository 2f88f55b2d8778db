"""One worker of a distributed job. Its supervisor runs this module."""

import os
import time
from contextlib import suppress

import torch

from dglkepa.api.handover import read_start
from dglkepa.api.training import drive, train
from dglkepa.distributed.child import run_child
from dglkepa.distributed.job import Job
from dglkepa.distributed.stages import team_trainer
from dglkepa.distributed.team import Team
from dglkepa.training.loop import Trainer

_SECONDS_BETWEEN_STATUSES = 0.1


def work(job: Job, worker: int) -> None:
    _settle_on_cores(job, worker)
    team = Team(job, worker)
    take_part(team)
    team.wait_for_all()


def _settle_on_cores(job: Job, worker: int) -> None:
    """Gloo's threads inherit this. Left to wake on a busy core, they slow every exchange."""
    torch.set_num_threads(job.threads)
    with suppress(OSError):  # a sandbox may refuse
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) == job.workers * job.threads:
            os.sched_setaffinity(0, cores[worker * job.threads :][: job.threads])


def take_part(team: Team) -> Trainer:
    """Train to the end or to a stop. The leader saves the run."""
    if not team.leads:
        trainer = team_trainer(team, None)
        drive(trainer, lambda _: team.stop_asked, save=lambda: None)
        return trainer

    job, due = team.job, 0.0

    def report(trainer: Trainer) -> bool:
        nonlocal due
        if time.monotonic() >= due or not trainer.progress.loss_steps:
            partial = job.status_file.with_suffix(".partial")
            partial.write_text(trainer.status().model_dump_json())
            partial.replace(job.status_file)
            due = time.monotonic() + _SECONDS_BETWEEN_STATUSES
        return team.stop_asked

    start = read_start(job.start_folder)
    trainer = team_trainer(team, start)
    train(trainer, start.facts, start.recipe, job.out, report)
    return trainer


if __name__ == "__main__":
    run_child(work)
