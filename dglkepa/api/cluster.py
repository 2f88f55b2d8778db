"""Training with several workers or hosts, as the user's own process sees it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa.api.handover import write_start
from dglkepa.api.saving import RunState, read_state, saved_facts
from dglkepa.data.changes import changed
from dglkepa.data.dataset import KnowledgeGraph
from dglkepa.data.facts import Facts
from dglkepa.data.io.reading import is_list_of_files
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.distributed.hosts import own_place, read_hosts
from dglkepa.distributed.partition import Partition, PartitionReport, is_partition, write_partition
from dglkepa.distributed.stages import check_distributable
from dglkepa.distributed.supervisor import DEFAULT_TIMEOUT, Supervisor
from dglkepa.errors import InputError
from dglkepa.storage.folder import MANIFEST
from dglkepa.storage.writing import contents, locked
from dglkepa.training.progress import Status
from dglkepa.training.stages import Start

WORKER_MODULE = "dglkepa.api.worker"

FilePath = str | PathLike[str]


def partition(
    data: Any, parts: int, out: FilePath, *, options: ReadOptions | None = None, **reading: Any
) -> PartitionReport:
    """Cut the training triples of whatever `load` reads into `parts`, one for each host.

    The folder `out` also holds the names and the held-out triples, and is what `fit` then takes.
    `reading` are the keywords of `load`, such as `nodes`, `split` and `seed`.
    """
    folder = Path(out).expanduser()
    with locked(folder):
        if contents(folder):
            raise InputError(f"{folder} is not empty. Choose a new or empty folder.")
        facts = read_data(data, replace(options or ReadOptions(), **reading))
        return write_partition(facts, parts, folder)


def join(
    data: FilePath,
    hosts: FilePath,
    *,
    workers: int = 1,
    device: str | None = None,
    threads: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    should_stop: Callable[[], bool] = bool,
) -> None:
    """Be a further host of the job that `fit(data, hosts=hosts)` leads on the first, to its end."""
    supervisor = supervisor_of(data, hosts, workers, device, threads, timeout)
    if supervisor.place == 0:
        raise InputError("This machine is the first host, which calls fit and not join.")
    with supervisor:
        supervisor.run(WORKER_MODULE, should_stop)


def is_first_host(hosts: FilePath) -> bool:
    return own_place(read_hosts(Path(hosts))) == 0


def is_split(data: Any) -> bool:
    """Whether `data` has been read and split already."""
    return isinstance(data, Facts | KnowledgeGraph) or _is_saved(data)


def _is_saved(data: Any) -> bool:
    return isinstance(data, str | PathLike) and (Path(data).expanduser() / MANIFEST).is_file()


def read_data(data: Any, options: ReadOptions | None = None) -> Facts:
    """Whatever `load` reads, a partitioned graph, or a run's own copy of its graph. In a list,
    files of further facts may follow that."""
    if is_list_of_files(data) and _is_saved(data[0]):
        further = data[1] if len(data) == 2 else data[1:]
        return changed(read_data(data[0]), further, None, options or ReadOptions()).facts
    if _is_saved(data):
        if options:
            options.refuse(f"{data} was read and split when it was saved.")
        return Partition(Path(data)).facts() if is_partition(data) else saved_facts(Path(data))
    if options and isinstance(data, Facts | KnowledgeGraph):
        replace(options, target=None).refuse("This data was read and split by `load`.")
    return read_facts(data, options)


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


def hand_over(supervisor: Supervisor, start: Start, folder: Path | None) -> None:
    """Put all that the workers need into the job's folder."""
    check_distributable(start.recipe)
    job = supervisor.job
    if supervisor.partition is None:
        write_partition(start.facts, 1, job.partition)
    elif not np.array_equal(supervisor.partition.facts().train, start.facts.train):
        raise InputError(
            "The earlier run has another split than this partition. Partition its facts instead: "
            "dglkepa.partition(Run.load(folder).facts, parts, out), or train without hosts."
        )
    write_start(job.start_folder, start)
    job.out = folder.resolve() if folder else job.folder / "run"


def lead(supervisor: Supervisor, should_stop: Callable[[Status], bool]) -> RunState:
    """Run the job that was handed over, and give the run that its first worker saved."""
    job = supervisor.job

    def look() -> bool:
        has_begun = job.status_file.exists()
        return has_begun and should_stop(Status.model_validate_json(job.status_file.read_bytes()))

    supervisor.run(WORKER_MODULE, look)
    assert job.out is not None
    return read_state(job.out)
