"""How a job's workers add up and swap tensors. Nothing that they send each other is unpickled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as collective
from torch import Tensor

from dglkepa.distributed.hosts import interfaces
from dglkepa.distributed.job import Job, Phase
from dglkepa.errors import LostPeerError
from dglkepa.ops.compiling import clock

# Some wait while others save. Supervisors notice a standstill.
_PATIENCE = timedelta(days=7)


class ProcessGroup:
    """Every worker calls the same methods in the same order. Rank 0 leads."""

    def __init__(self, job: Job, worker: int) -> None:
        self.job, self.worker, self.size = job, worker, job.world
        self.rank = job.host * job.workers + worker
        self.leads = self.rank == 0
        self.device = torch.device(job.devices[worker])
        self.stop_asked, self.seconds = False, 0.0
        """Whether any host has asked for a stop, and the leader's time since the first step. They
        change in the same step on all workers, who so decide alike."""
        self._phases, self._began = job.phases(), 0.0

    def add_up(self, values: Tensor) -> None:
        """Replace each rank's `values` by the sum of all."""
        raise NotImplementedError

    def swap(self, outgoing: Tensor, counts: Tensor) -> Tensor:
        """Rank `i` sends rank `j` the next `counts[i, j]` rows of its `outgoing`."""
        raise NotImplementedError

    def wait_for_all(self) -> None:
        raise NotImplementedError

    def total(self, number: float) -> float:
        values = torch.tensor([number], dtype=torch.float64)
        self.add_up(values)
        return values.item()

    def send(self, content: bytes, to: range) -> list[bytes]:
        """Send `content` to those ranks. It gives what each rank has sent to this one."""
        counts = torch.zeros(self.size, self.size, dtype=torch.int64)
        counts[self.rank, to.start : to.stop] = len(content)
        self.add_up(counts)
        outgoing = torch.from_numpy(np.frombuffer(content * len(to), np.uint8).copy())
        parts = self.swap(outgoing, counts).split(counts[:, self.rank].tolist())
        return [part.numpy().tobytes() for part in parts]

    def from_leader(self, content: bytes) -> bytes:
        return self.send(content, range(self.size * self.leads))[0]

    def news(self) -> list[float]:
        """To be added up in each step, and given to `hear`."""
        self._began = self._began or clock()
        return [self.job.stop_file.exists(), self.leads * (clock() - self._began)]

    def hear(self, stops: float, seconds: float) -> None:
        self.stop_asked, self.seconds = bool(stops), seconds

    @contextmanager
    def in_phase(self, phase: Phase) -> Iterator[None]:
        self._phases[self.worker] = phase
        yield
        self._phases[self.worker] = Phase.COMPUTING


class OneMachine(ProcessGroup):
    """Through shared memory and pipes that only this user can open. It listens on no port.

    Each rank writes in a slot of its own. It has two, so that it can fill one while the others
    still read the other.
    """

    def __init__(self, job: Job, worker: int) -> None:
        super().__init__(job, worker)
        self._pipes = [os.open(job.pipe(rank), os.O_RDWR) for rank in range(self.size)]
        self._slots = torch.from_numpy(np.memmap(job.slots, np.uint8, "r+")).view(2, self.size, -1)
        self._turn = 0
        self.wait_for_all()

    def add_up(self, values: Tensor) -> None:
        first, *others = self._shown(values)[:, : values.numel()].view(self.size, *values.shape)
        values.copy_(first)
        for other in others:
            values += other

    def swap(self, outgoing: Tensor, counts: Tensor) -> Tensor:
        width, slots = outgoing.shape[1:].numel(), self._shown(outgoing)
        firsts, sizes = counts[:, : self.rank].sum(1).tolist(), counts[:, self.rank].tolist()
        places = zip(slots, firsts, sizes, strict=True)
        parts = [slot[width * first : width * (first + size)] for slot, first, size in places]
        return torch.cat(parts).view(sum(sizes), *outgoing.shape[1:])

    def wait_for_all(self) -> None:
        with self.in_phase(Phase.EXCHANGING):
            for pipe in self._pipes:
                os.write(pipe, b".")
            missing = self.size
            while missing:
                missing -= len(os.read(self._pipes[self.rank], missing))

    def _shown(self, values: Tensor) -> Tensor:
        """Every rank's slot, once each holds that rank's `values`."""
        self._turn = 1 - self._turn
        slots = self._slots[self._turn].view(values.dtype)
        slots[self.rank, : values.numel()].view(values.shape).copy_(values)
        self.wait_for_all()
        return slots


class SeveralHosts(ProcessGroup):
    """Through torch's Gloo."""

    def __init__(self, job: Job, worker: int) -> None:
        super().__init__(job, worker)
        os.environ["GLOO_SOCKET_IFNAME"] = interfaces()[job.address]
        with self._exchanging():
            store = collective.TCPStore(
                job.hosts[0].address, job.hosts[0].port + 1, timeout=_PATIENCE
            )
            collective.init_process_group(
                "gloo", store=store, rank=self.rank, world_size=self.size, timeout=_PATIENCE
            )

    def add_up(self, values: Tensor) -> None:
        with self._exchanging():
            collective.all_reduce(values)

    def swap(self, outgoing: Tensor, counts: Tensor) -> Tensor:
        sent, received = counts[self.rank].tolist(), counts[:, self.rank].tolist()
        incoming = outgoing.new_empty((sum(received), *outgoing.shape[1:]))
        with self._exchanging():
            collective.all_to_all_single(incoming, outgoing.contiguous(), received, sent)
        return incoming

    def wait_for_all(self) -> None:
        with self._exchanging():
            collective.barrier()

    @contextmanager
    def _exchanging(self) -> Iterator[None]:
        try:
            with self.in_phase(Phase.EXCHANGING):
                yield
        except RuntimeError as error:
            raise LostPeerError(f"It lost its link to another worker: {error}") from None
