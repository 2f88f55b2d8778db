"""What the processes of one host share: a private folder, and a plan in it."""

import os
import shutil
from enum import IntEnum
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from dglkepa.distributed.hosts import Host

LOST_A_PEER = 75
"""The exit code of a process that failed because another did."""
SHARED_MEMORY = Path("/dev/shm")
_SLOT_BYTES = 2**33
"""For what a worker shows the others at once. Only the part that is used takes memory."""


def create_privately(path: Path, size: int) -> None:
    """A file of zeros that no other user can open, or have put there."""
    with open(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "wb") as file:  # noqa: PTH123
        file.truncate(size)


class Phase(IntEnum):
    """What a worker is doing, so that a standstill can be blamed on the right process."""

    STARTING = 0
    COMPUTING = 1
    FETCHING = 2
    EXCHANGING = 3


class Job(BaseModel):
    folder: Path
    name: str
    """Unique. Every piece of the job's shared memory has it in its name."""
    hosts: list[Host]
    host: int
    """This one's place in `hosts`, and so its partition."""
    devices: list[str]
    """Of this host's workers. Every host has as many."""
    threads: int
    partition: Path | None
    """None on one machine, whose workers share the whole graph."""
    row_starts: list[int]
    """Where each host's rows of the tables begin, and where the last one's end."""

    @classmethod
    def read(cls, folder: Path) -> "Job":
        return cls.model_validate_json((folder / "job.json").read_bytes())

    def write(self) -> None:
        (self.folder / "job.json").write_text(self.model_dump_json())
        self.ip_config.write_text("".join(f"{address} {port}\n" for address, port in self.hosts))
        (self.folder / "phases").write_bytes(bytes(self.workers))
        if len(self.hosts) == 1:
            create_privately(self.slots, 2 * self.workers * _SLOT_BYTES)
            for worker in range(self.workers):
                os.mkfifo(self.pipe(worker))

    @property
    def workers(self) -> int:
        return len(self.devices)

    @property
    def world(self) -> int:
        return self.workers * len(self.hosts)

    @property
    def address(self) -> str:
        return self.hosts[self.host].address

    @property
    def ip_config(self) -> Path:
        return self.folder / "ip_config.txt"

    @property
    def stop_file(self) -> Path:
        """Exists once a clean stop has been asked for."""
        return self.folder / "stop"

    @property
    def status_file(self) -> Path:
        return self.folder / "status.json"

    @property
    def start_folder(self) -> Path:
        """The facts, recipe and checkpoint that the first worker starts from."""
        return self.folder / "start"

    @property
    def model_file(self) -> Path:
        """The class of a user's own model, if the job has one."""
        return self.folder / "model.pickle"

    @property
    def slots(self) -> Path:
        return SHARED_MEMORY / f"{self.name}.slots"

    def pipe(self, worker: int) -> Path:
        return self.folder / f"pipe{worker}"

    def phases(self) -> np.ndarray:
        """Each worker's `Phase`, live."""
        return np.memmap(self.folder / "phases", np.uint8, "r+")

    def remove(self) -> None:
        for path in SHARED_MEMORY.glob(f"*{self.name}*"):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
