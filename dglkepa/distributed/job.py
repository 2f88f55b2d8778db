"""What the processes of one host share: a private folder, and a plan in it."""

import shutil
from enum import IntEnum
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from dglkepa.distributed.hosts import Host

LOST_A_PEER = 75
"""The exit code of a process that failed because another did."""
SHARED_MEMORY = Path("/dev/shm")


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
    partition: Path
    out: Path | None = None
    """Where the first worker saves the run."""

    @classmethod
    def read(cls, folder: Path) -> "Job":
        return cls.model_validate_json((folder / "job.json").read_bytes())

    def write(self) -> None:
        (self.folder / "job.json").write_text(self.model_dump_json())
        self.ip_config.write_text("".join(f"{address} {port}\n" for address, port in self.hosts))
        (self.folder / "phases").write_bytes(bytes(self.workers))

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

    def phases(self) -> np.ndarray:
        """Each worker's `Phase`, live."""
        return np.memmap(self.folder / "phases", np.uint8, "r+")

    def remove(self) -> None:
        for path in SHARED_MEMORY.glob(f"*{self.name}*"):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
