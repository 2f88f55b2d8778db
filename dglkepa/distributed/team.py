"""One worker's links to the others: DGL's graph service, and torch's collectives."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
import torch.distributed as collective
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.data.facts import Triples
from dglkepa.distributed.hosts import free_port, interfaces
from dglkepa.distributed.job import Job, Phase
from dglkepa.distributed.partition import Partition
from dglkepa.errors import LostPeerError

# The others wait while the first worker validates and saves. Supervisors notice a standstill.
_PATIENCE = timedelta(days=7)


class Team:
    """Rank 0 leads: it alone holds the whole model, validates and saves."""

    def __init__(self, job: Job, worker: int) -> None:
        self.job, self.worker = job, worker
        self.rank = job.host * job.workers + worker
        self.device = torch.device(job.devices[worker])
        self.stop_asked = False
        """Whether any host has asked for a stop. It changes in the same step on all workers."""
        self._phases = job.phases()

        partition = Partition(job.partition)
        self.entity_of_row = partition.entity_of_row()
        self.row_of_entity = self.entity_of_row.argsort()
        self._connect()
        self.graph = dgl.distributed.DistGraph(job.name)
        self.book = self.graph.get_partition_book()
        sizes = [part["num_nodes"] for part in self.book.metadata()]
        self.row_starts = torch.tensor([0, *sizes]).cumsum(0)
        self.own_rows = range(*self.row_starts[job.host : job.host + 2].tolist())
        self.triples = self._own_triples(partition.relations(job.host))
        self.enter(Phase.COMPUTING)

    def _connect(self) -> None:
        job = self.job
        os.environ["DGL_DIST_MODE"] = "distributed"
        os.environ["GLOO_SOCKET_IFNAME"] = interfaces()[job.address]
        # DGL would find its port by listening on all interfaces, and its address by the route.
        dgl.distributed.rpc_client.get_local_usable_addr = lambda _: (
            f"{job.address}:{free_port(job.address)}"
        )
        dgl.distributed.initialize(str(job.ip_config))
        store: collective.Store
        with self._exchanging():
            if len(job.hosts) == 1:
                store = collective.FileStore(str(job.folder / "rendezvous"), job.world)
            else:
                address, port = job.hosts[0]
                store = collective.TCPStore(address, port + 1, timeout=_PATIENCE)
            collective.init_process_group(
                "gloo", store=store, rank=self.rank, world_size=job.world, timeout=_PATIENCE
            )

    def _own_triples(self, relations: Tensor) -> Triples:
        """The training triples of this host's partition, in the graph's own ids."""
        local = self.graph.local_partition
        inner = local.edata["inner_edge"].bool()
        heads, tails = (
            self.entity_of_row[local.ndata[dgl.NID][end[inner]]] for end in local.edges()
        )
        edge_ids = local.edata[dgl.EID][inner]
        return torch.stack([heads, relations[edge_ids - edge_ids.min()], tails], 1).numpy()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def own_entities(self) -> np.ndarray:
        return np.sort(self.entity_of_row[self.own_rows.start : self.own_rows.stop].numpy())

    def host_of(self, rows: Tensor) -> Tensor:
        return torch.bucketize(rows, self.row_starts[1:], right=True)

    def owner_of(self, rows: Tensor) -> Tensor:
        """The one rank that steps each row. It is on the host that holds the row."""
        return self.host_of(rows) * self.job.workers + rows % self.job.workers

    def enter(self, phase: Phase) -> None:
        self._phases[self.worker] = phase

    def add_up(self, values: Tensor) -> None:
        with self._exchanging():
            collective.all_reduce(values)

    def swap(self, outgoing: Tensor, sent: list[int], received: list[int]) -> Tensor:
        """Send each rank its stretch of the rows of `outgoing`, and get this rank's from each."""
        incoming = outgoing.new_empty((sum(received), outgoing.shape[1]))
        with self._exchanging():
            collective.all_to_all_single(incoming, outgoing, received, sent)
        return incoming

    def from_leader(self, content: bytes) -> bytes:
        """The leader's `content`, on every rank."""
        size = torch.tensor(len(content))
        with self._exchanging():
            collective.broadcast(size, 0)
            data = (
                np.frombuffer(content, np.uint8).copy() if self.leads else np.empty(size, np.uint8)
            )
            collective.broadcast(torch.from_numpy(data), 0)
        return data.tobytes()

    def wait_for_all(self) -> None:
        with self._exchanging():
            collective.barrier()

    @contextmanager
    def _exchanging(self) -> Iterator[None]:
        self.enter(Phase.EXCHANGING)
        try:
            yield
        except RuntimeError as error:
            raise LostPeerError(f"It lost its link to another worker: {error}") from None
        self.enter(Phase.COMPUTING)
