"""DGL's key-value store, from which hosts read each other's rows. `python -m` of this serves one.

DGL's messages are pickles, which can run any code. Here they may hold plain data alone, and only
the kinds of request that a job makes are answered.
"""

import io
import os
import pickle
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from dglkepa._dgl import dgl
from dglkepa.distributed.child import run_child
from dglkepa.distributed.hosts import free_port
from dglkepa.distributed.job import Job

REQUESTS = {
    *("ClientRegisterRequest", "ClientBarrierRequest", "GetNumberClientsRequest"),
    *("RegisterRoleRequest", "GetRoleRequest", "BarrierRequest", "InitDataRequest", "PullRequest"),
}


def blank_table(shape: tuple[int, ...], kind: torch.dtype) -> torch.Tensor:
    """What a server makes a table from. NumPy's zeros take no memory while they are only read."""
    return torch.from_numpy(np.zeros(shape, np.float32))


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (__spec__.name, blank_table.__name__):
            raise pickle.UnpicklingError(f"A message was refused, since it names {module}.{name}.")
        return blank_table


def admit_only_the_jobs_messages() -> None:
    """For the rest of this process, whether it is a server or a worker."""
    rpc = dgl.distributed.rpc
    rpc.pickle = SimpleNamespace(
        dumps=pickle.dumps, loads=lambda data: _PlainData(io.BytesIO(data)).load()
    )
    deserialize = rpc.deserialize_from_payload

    def checked(kind: type, data: bytes, tensors: Any) -> Any:
        if issubclass(kind, rpc.Request) and kind.__name__ not in REQUESTS:
            raise pickle.UnpicklingError(f"A message was refused, since it is a {kind.__name__}.")
        return deserialize(kind, data, tensors)

    rpc.deserialize_from_payload = checked


def row_policy(job: Job) -> Any:
    """Which host has which rows, as DGL wants it said."""
    ranges = np.column_stack([job.row_starts[:-1], job.row_starts[1:]])
    edge = "_N", "_E", "_N"
    book = dgl.distributed.graph_partition_book.RangePartitionBook(
        job.host, len(job.hosts), {"_N": ranges}, {edge: ranges.copy()}, {"_N": 0}, {edge: 0}
    )
    return dgl.distributed.graph_partition_book.NodePartitionPolicy(book, "_N")


def connect(job: Job) -> None:
    """A worker's first step."""
    admit_only_the_jobs_messages()
    os.environ["DGL_DIST_MODE"] = "distributed"
    # DGL would find its port by listening on all interfaces, and its address by the route.
    dgl.distributed.rpc_client.get_local_usable_addr = lambda _: (
        f"{job.address}:{free_port(job.address)}"
    )
    dgl.distributed.initialize(str(job.ip_config))


def serve(job: Job, _: int) -> None:
    admit_only_the_jobs_messages()
    policy, layout = row_policy(job), (job.host, str(job.ip_config), 1, job.world)
    store = dgl.distributed.KVServer(*layout)
    store.add_part_policy(policy)
    dgl.distributed.start_server(
        *layout, dgl.distributed.ServerState(store, None, policy.partition_book)
    )


if __name__ == "__main__":
    run_child(serve)
