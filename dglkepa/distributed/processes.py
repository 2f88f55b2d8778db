"""A host's server and workers, as its supervisor sees them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from dglkepa.distributed.job import LOST_A_PEER, Job

_BUSY_SHARE = 0.05
"""Of a core. A process that waits uses less."""
_SAMPLE_SECONDS = 1
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
"""Or glibc returns each step's tensors to the system, and all workers wait for the page faults."""
_HINTS: dict[int, str] = {
    signal.SIGKILL: ", perhaps for want of memory",
    signal.SIGBUS: ", perhaps for want of room in /dev/shm (Docker's --shm-size)",
}


class Process:
    def __init__(self, job: Job, name: str, module: str, worker: int, threads: int) -> None:
        self.name = f"{name} of host {job.host} ({job.address})" if job.hosts[1:] else name
        self.log = job.folder / f"{name}.log"
        # Another launcher's variables would steer DGL. The package, and the module of a user's
        # model, may be on no path but ours.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("DGL_")}
        paths = [str(Path(__file__).parents[2]), *map(os.path.abspath, sys.path)]
        variables = {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": str(threads)}
        with self.log.open("wb") as log:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-m", module, job.folder, str(worker)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env=_KEEP_FREED_MEMORY | inherited | variables,
                process_group=0,  # Ctrl-C is the supervisor's to handle
            )
        self._watched = psutil.Process(self.popen.pid)
        self._sampled, self._used = time.monotonic(), 0.0
        self.is_busy = True
        self.running_at = time.monotonic()
        """When it was last seen not to be suspended."""

    @property
    def code(self) -> int | None:
        return self.popen.poll()

    def sample(self) -> None:
        now = time.monotonic()
        if self.code is not None:
            self.is_busy, self.running_at = False, now
        elif now - self._sampled >= _SAMPLE_SECONDS:
            with suppress(psutil.NoSuchProcess):
                state, used = self._watched.status(), sum(self._watched.cpu_times()[:2])
                computes = used - self._used > _BUSY_SHARE * (now - self._sampled)
                self.is_busy = computes or state == psutil.STATUS_DISK_SLEEP
                self._sampled, self._used = now, used
                if state != psutil.STATUS_STOPPED:
                    self.running_at = now

    @property
    def lost_a_peer(self) -> bool:
        return self.code == LOST_A_PEER

    def cause_of_death(self) -> str:
        code = self.code or 0
        if code < 0:
            hint = _HINTS.get(-code, "")
            return f"The {self.name} was killed by {signal.Signals(-code).name}{hint}."
        lines = self.log.read_text(errors="replace").strip().splitlines()
        return f"The {self.name} failed: {lines[-1] if lines else f'exit code {code}.'}"

    def end(self) -> None:
        self.popen.kill()
        self.popen.wait()
        if self.popen.stdin:
            self.popen.stdin.close()
