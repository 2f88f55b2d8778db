"""Starts a host's processes, watches them and the other hosts, and leaves nothing behind."""

import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Self

from dglkepa.distributed.hosts import LOOPBACK, Host, listening_socket, own_place
from dglkepa.distributed.job import Job, Phase
from dglkepa.distributed.partition import Partition
from dglkepa.distributed.processes import Process
from dglkepa.distributed.rendezvous import Rendezvous
from dglkepa.errors import InputError, JobError
from dglkepa.ops.devices import worker_devices

DEFAULT_TIMEOUT = 40.0
MOST_WORKERS = 256
_LOOK_SECONDS = 0.1
_SECONDS_FOR_A_BETTER_CAUSE = 3


class Supervisor:
    """A context manager. With `hosts`, `partition` is the folder that all of them have."""

    def __init__(
        self,
        workers: int,
        device: str | None,
        threads: int | None,
        timeout: float,
        hosts: list[Host] | None = None,
        partition: Partition | None = None,
    ) -> None:
        if sys.platform != "linux":
            raise InputError("Workers and hosts need Linux, as DGL's distributed mode does.")
        if not 1 <= workers <= MOST_WORKERS:
            raise InputError(
                f"The number of workers must be from 1 to {MOST_WORKERS}, not {workers}."
            )
        if not 10 <= timeout <= 86_400:
            raise InputError(f"The timeout must be from 10 seconds to a day, not {timeout} s.")
        if hosts and partition and len(hosts) != partition.parts:
            raise InputError(
                f"The graph has {partition.parts} parts, and the hosts file lists {len(hosts)} "
                "hosts. Each part needs a host of its own."
            )
        self.hosts = hosts or [Host(LOOPBACK, 0)]
        self.place, self.timeout = own_place(hosts) if hosts else 0, timeout
        self.devices = [str(each) for each in worker_devices(device, workers)]
        self.threads = threads or max(1, len(os.sched_getaffinity(0)) // workers)
        self.partition = partition
        self.processes: list[Process] = []

    def __enter__(self) -> Self:
        terms = f"{self.partition and self.partition.fingerprint} {len(self.devices)}"
        self.rendezvous = Rendezvous(self.hosts, self.place, terms, self.timeout)
        try:
            name = self.rendezvous.meet()
            if self.partition:
                listening_socket(*self.hosts[self.place]).close()
            folder = Path(tempfile.mkdtemp(prefix="dglkepa-"))
        except BaseException as error:
            self.rendezvous.close(self._last_words(error))
            raise
        self.job = Job(
            folder=folder,
            name=name,
            hosts=self.hosts,
            host=self.place,
            devices=self.devices,
            threads=self.threads,
            partition=self.partition.folder if self.partition else None,
            row_starts=self.partition.row_starts if self.partition else [],
        )
        # Schedulers end a job with SIGTERM, which would skip the cleaning up.
        is_main = threading.current_thread() is threading.main_thread()
        self._catches_sigterm = is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        if self._catches_sigterm:
            signal.signal(signal.SIGTERM, self._terminated)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        failure = self.rendezvous.own.failure = None if error is None else self._last_words(error)
        try:
            for process in self.processes:
                process.end()
        finally:
            self.job.remove()
            self.rendezvous.close(failure)
            if self._catches_sigterm:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _terminated(self, *_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise JobError(f"The command on {self.rendezvous.name(self.place)} got SIGTERM.")

    def _last_words(self, error: BaseException) -> str:
        if isinstance(error, JobError):
            return str(error)
        return (
            f"The {self.rendezvous.name(self.place)} gave up. {str(error) or 'It was interrupted.'}"
        )

    def run(self, worker_module: str, should_stop: Callable[[], bool]) -> None:
        """Run `worker_module` as each worker, to the end. `should_stop` is asked all the while."""
        job, rendezvous = self.job, self.rendezvous
        job.write()
        rendezvous.own.is_ready = True
        while not all(news.is_ready for news in list(rendezvous.others.values())):
            rendezvous.check()
            if any(news.has_ended for news in list(rendezvous.others.values())):
                return  # the first host found nothing left to train
            time.sleep(_LOOK_SECONDS)
        if len(job.hosts) > 1:
            self.processes.append(
                Process(job, "server", "dglkepa.distributed.server", 0, threads=1)
            )
        for worker in range(job.workers):
            self.processes.append(
                Process(job, f"worker {worker}", worker_module, worker, job.threads)
            )

        busy_at = time.monotonic()
        while any(worker.code != 0 for worker in self._workers):
            time.sleep(_LOOK_SECONDS)
            if should_stop():
                job.stop_file.touch()
            self._check_processes()
            rendezvous.own.is_busy = any(process.is_busy for process in self.processes)
            rendezvous.own.suspect = self._suspect()
            everyone = [rendezvous.own, *list(rendezvous.others.values())]
            if any(news.is_busy and not news.has_ended for news in everyone):
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at > self.timeout:
                suspects = [news.suspect for news in everyone if news.suspect]
                cause = " ".join(suspects) or "The workers all wait for each other."
                raise JobError(f"Nothing has moved for {self.timeout:g} s. {cause}")

    def _check_processes(self) -> None:
        self.rendezvous.check()
        for process in self.processes:
            process.sample()
            # Sooner than a standstill is called, since this names the cause for certain.
            if time.monotonic() - process.running_at > self.timeout / 2:
                raise JobError(f"The {process.name} is stuck: it has been suspended.")
        if not self._dead():
            return
        # One death brings on others, here and on other hosts. The first is the cause.
        deadline = time.monotonic() + _SECONDS_FOR_A_BETTER_CAUSE
        while all(process.lost_a_peer for process in self._dead()) and time.monotonic() < deadline:
            self.rendezvous.check()
            time.sleep(_LOOK_SECONDS)
        first = min(self._dead(), key=lambda process: (process.lost_a_peer, process.code))
        raise JobError(first.cause_of_death())

    @property
    def _workers(self) -> list[Process]:
        return self.processes[-self.job.workers :]

    def _dead(self) -> list[Process]:
        """A server has no good way to end: it is stopped once the workers are done."""
        servers = [each for each in self.processes[: -self.job.workers] if each.code is not None]
        return servers + [worker for worker in self._workers if worker.code]

    def _suspect(self) -> str | None:
        for worker, phase in zip(self._workers, self.job.phases(), strict=True):
            if worker.code is None and phase != Phase.EXCHANGING:
                return (
                    f"The {worker.name} "
                    + {
                        Phase.STARTING: "cannot reach the others, or be reached by them.",
                        Phase.COMPUTING: "is stuck.",
                        Phase.FETCHING: "waits for a server that is stuck.",
                    }[Phase(phase)]
                )
        return None
