"""One worker of a distributed job. Its supervisor runs this module."""

import os
import time
from contextlib import suppress
from functools import partial

import cloudpickle
import torch

from dglkepa.api.handover import Handover
from dglkepa.api.sharded_saving import ShardedSaver
from dglkepa.api.training import trained
from dglkepa.distributed.child import run_child
from dglkepa.distributed.group import OneMachine, ProcessGroup, SeveralHosts
from dglkepa.distributed.job import Job
from dglkepa.distributed.region import Layout
from dglkepa.distributed.server import connect
from dglkepa.distributed.trainers import WorkerTrainers
from dglkepa.errors import InputError
from dglkepa.nn.registry import CUSTOM
from dglkepa.training.progress import Checkpoint, Status
from dglkepa.training.stages import Start
from dglkepa.training.stopping import Stopper

_SECONDS_BETWEEN_STATUSES = 0.1


def work(job: Job, worker: int) -> None:
    _settle_on_cores(job, worker)
    group = joined_group(job, worker)
    handover, trainers, start = received_start(group)
    save = ShardedSaver(handover, trainers.own)
    stopper = Stopper(_Reporter(group), handover.brief.seconds, lambda: group.seconds)
    state, is_saved = trained(start, trainers, stopper, save)
    if not is_saved:
        save(state)


def joined_group(job: Job, worker: int) -> ProcessGroup:
    if len(job.hosts) == 1:
        return OneMachine(job, worker)
    connect(job)
    return SeveralHosts(job, worker)


def received_start(group: ProcessGroup) -> tuple[Handover, WorkerTrainers, Start]:
    job, layout = group.job, Layout(group.job)
    handover = Handover(group, layout)
    trainers = WorkerTrainers(group, layout, partial(handover.weights, "fresh"))
    facts, recipe = handover.facts(), handover.brief.recipe
    # This host's own supervisor wrote it, in a private folder. No code comes from another host.
    kind = cloudpickle.loads(job.model_file.read_bytes()) if job.model_file.exists() else None
    if kind is None and recipe.model.startswith(CUSTOM):
        name = recipe.model.removeprefix(CUSTOM)
        raise InputError(f"The job trains {name}. Pass that class to `join` as `model`.")
    model = trainers.model_with(handover.weights("current"), facts, recipe, kind)
    best, state = handover.weights("best"), handover.weights("state")
    checkpoint = Checkpoint(handover.brief.progress, {}, best, state)
    return handover, trainers, Start(facts, recipe, model, checkpoint)


class _Reporter:
    """The leader tells its supervisor how far training is. Each worker asks whether to stop."""

    def __init__(self, group: ProcessGroup) -> None:
        self.group, self.due = group, 0.0

    def __call__(self, status: Status) -> bool:
        if self.group.leads and (time.monotonic() >= self.due or not status.progress.loss_steps):
            partial = self.group.job.status_file.with_suffix(".partial")
            partial.write_text(status.model_dump_json())
            partial.replace(self.group.job.status_file)
            self.due = time.monotonic() + _SECONDS_BETWEEN_STATUSES
        return self.group.stop_asked


def _settle_on_cores(job: Job, worker: int) -> None:
    """Gloo's threads inherit this. Left to wake on a busy core, they slow every exchange."""
    torch.set_num_threads(job.threads)
    with suppress(OSError):  # a sandbox may refuse
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        cores = sorted(os.sched_getaffinity(0))
        if len(cores) == job.workers * job.threads:
            os.sched_setaffinity(0, cores[worker * job.threads :][: job.threads])


if __name__ == "__main__":
    run_child(work)
