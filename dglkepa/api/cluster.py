"""Training with several workers or hosts, as the user's own process sees it."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from dglkepa.api.handover import write_start
from dglkepa.api.loading import FilePath, read_data
from dglkepa.api.saving import RunState, read_state
from dglkepa.data.facts import SPLITS
from dglkepa.data.options import ReadOptions
from dglkepa.distributed.hosts import own_place, read_hosts
from dglkepa.distributed.partition import Partition, PartitionReport, is_partition, write_partition
from dglkepa.distributed.supervisor import DEFAULT_TIMEOUT, Supervisor
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import tables_on_disk
from dglkepa.nn.registry import model_class
from dglkepa.storage.writing import contents, locked
from dglkepa.training.progress import Status
from dglkepa.training.stages import Start
from dglkepa.training.stopping import Stopper
from dglkepa.training.trainers import Trainers

WORKER_MODULE = "dglkepa.api.worker"


def partition(
    data: Any,
    parts: int,
    out: FilePath,
    *,
    method: str | None = None,
    options: ReadOptions | None = None,
    **reading: Any,
) -> PartitionReport:
    """Cut a graph's training triples into parts, one for each host.

    Args:
        data: Whatever `load` reads.
        parts: How many.
        out: A folder, which also gets the names and the held-out triples. `fit` then takes it.
        method: "metis", or "stream", which needs far less memory. By default METIS cuts graphs of
            up to 5 million triples.
        options: How to read files, as a `ReadOptions`.
        **reading: The keywords of `load`, such as `nodes`.
    """
    folder = Path(out).expanduser()
    with locked(folder):
        if contents(folder):
            raise InputError(f"{folder} is not empty. Choose a new or empty folder.")
        facts = read_data(data, replace(options or ReadOptions(), **reading))
        return write_partition(facts, parts, folder, method)


def join(
    data: FilePath,
    hosts: FilePath,
    *,
    model: type[EdgeModel] | None = None,
    workers: int = 1,
    device: str | None = None,
    threads: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    should_stop: Callable[[], bool] = bool,
) -> None:
    """Be a further host of the job that `fit(data, hosts=hosts)` leads on the first, to its end.

    Args:
        data: The folder that `partition` wrote.
        hosts: The file that lists the hosts.
        model: If the job trains a model of your own, its class. No code passes between hosts.
        workers: As on the first host.
        device: "cpu" (the default), "cuda" or "cuda:N".
        threads: For each worker.
        timeout: As in `fit`.
        should_stop: Asked now and then. It stops the job by returning True.
    """
    supervisor = supervisor_of(data, hosts, workers, device, threads, timeout)
    if supervisor.place == 0:
        raise InputError("This machine is the first host, which calls fit and not join.")
    with supervisor:
        if model:
            supervisor.job.model_file.write_bytes(cloudpickle.dumps(model_class(model)))
        supervisor.run(WORKER_MODULE, should_stop)


def is_first_host(hosts: FilePath) -> bool:
    return own_place(read_hosts(Path(hosts))) == 0


def supervisor_of(
    data: Any,
    hosts: FilePath | None,
    workers: int,
    device: str | None,
    threads: int | None,
    timeout: float,
) -> Supervisor:
    if hosts is None:
        return Supervisor(workers, device, threads, timeout)
    listed = read_hosts(Path(hosts))
    if not is_partition(data):
        raise InputError("With hosts, the data must be a folder that `dglkepa partition` wrote.")
    return Supervisor(workers, device, threads, timeout, listed, Partition(Path(data)))


def leading(
    data: Any,
    hosts: FilePath | None,
    workers: int,
    device: str | None,
    threads: int | None,
    timeout: float,
) -> AbstractContextManager[Supervisor | None]:
    """The first host's supervisor, or None if one process trains. Once it is entered, the other
    hosts hear of any error."""
    if workers == 1 and hosts is None:
        return nullcontext()
    supervisor = supervisor_of(data, hosts, workers, device, threads, timeout)
    if supervisor.place:
        raise InputError("Only the first host calls fit. This one calls join.")
    return supervisor


def lead(supervisor: Supervisor, start: Start, stopper: Stopper, folder: Path | None) -> RunState:
    """Have the workers train and make the last fit, and give the run that they saved."""
    job, kind = supervisor.job, type(start.model)
    out = folder.resolve() if folder else job.folder / "run"
    hand_over(supervisor, start, stopper.seconds, out)

    def look() -> bool:
        if job.status_file.exists():
            stopper.interrupts(Status.model_validate_json(job.status_file.read_bytes()))
        return stopper.interrupted

    supervisor.run(WORKER_MODULE, look)
    return read_state(out, kind, start.facts)


def hand_over(supervisor: Supervisor, start: Start, seconds: float, out: Path) -> None:
    """Put all that the workers need into the job's folder."""
    job, (facts, recipe, model, checkpoint) = supervisor.job, start
    if supervisor.partition is None:
        job.row_starts = [0, len(facts.entities)]
    elif not all(
        np.array_equal(supervisor.partition.triples[name], getattr(facts, name)) for name in SPLITS
    ):
        raise InputError(
            "The earlier run has another split than this partition. Partition its facts instead: "
            "dglkepa.partition(Run.load(folder).facts, parts, out), or train without hosts."
        )
    if not type(model).__module__.startswith("dglkepa."):
        job.model_file.write_bytes(cloudpickle.dumps(type(model)))
    fresh = {}
    if checkpoint.progress.refit:
        with tables_on_disk.on():
            fresh = (
                Trainers()
                .untrained(model, replace(facts, train=facts.known()), recipe)
                .state_dict()
            )
    write_start(job.start_folder, start, fresh, seconds if seconds < math.inf else None, out)
