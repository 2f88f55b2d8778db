"""One worker of a distributed job. Its supervisor runs this module."""

import time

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
    torch.set_num_threads(job.threads)
    team = Team(job, worker)
    take_part(team)
    team.wait_for_all()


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
