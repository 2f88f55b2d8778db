"""The tables with a row for each entity. A host keeps its rows in shared memory."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from shutil import disk_usage
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.distributed.group import ProcessGroup
from dglkepa.distributed.job import SHARED_MEMORY, Phase, create_privately
from dglkepa.distributed.region import Layout
from dglkepa.distributed.server import blank_table, row_policy
from dglkepa.errors import InputError


class Fetched(NamedTuple):
    """Sorted rows that lie on other hosts, and their values in each table."""

    rows: Tensor
    values: dict[str, Tensor]


class Shards:
    """With several hosts, each table is a `DistTensor`, and others' rows come through DGL."""

    def __init__(self, group: ProcessGroup, layout: Layout, widths: Mapping[str, int]) -> None:
        self.group, self.layout, job = group, layout, group.job
        self.first, self.stop = job.row_starts[job.host : job.host + 2]
        needed = 4 * (self.stop - self.first) * sum(widths.values())
        if needed > (free := disk_usage(SHARED_MEMORY).free):
            raise InputError(
                f"The entity tables need {needed / 1e9:.2f} GB in {SHARED_MEMORY}, which has "
                f"{free / 1e9:.2f} free. In Docker, raise --shm-size."
            )
        group.wait_for_all()
        self.local: dict[str, Tensor] = {}
        self._whole: dict[str, Any] = {}
        # Names go by number: a field's own may hold what shared memory cannot.
        for number, (name, width) in enumerate(widths.items()):
            unique, shape = f"{job.name}.table{number}", (job.row_starts[-1], width)
            if len(job.hosts) > 1:
                self._whole[name] = dgl.distributed.DistTensor(
                    shape, torch.float32, unique, blank_table, row_policy(job), persistent=True
                )
                self.local[name] = self._whole[name].local_partition
                continue
            if group.leads:
                create_privately(SHARED_MEMORY / unique, 4 * shape[0] * width)
            group.wait_for_all()
            rows = np.memmap(SHARED_MEMORY / unique, np.float32, "r+", shape=shape)
            self.local[name] = torch.from_numpy(rows)
        self._fetcher = ThreadPoolExecutor(1)  # DGL's RPC takes one caller at a time

    def own(self, name: str) -> Tensor:
        """The rows that this worker alone writes."""
        return self.local[name][self.layout.host_rows(self.group.rank)]

    def fetch(self, rows: Tensor, names: list[str]) -> Future[Fetched]:
        """Start fetching those of these rows that lie on other hosts."""
        rows = rows[self._is_remote(rows)].unique() if self._whole else rows[:0]
        if not len(rows):
            done: Future[Fetched] = Future()
            done.set_result(Fetched(rows, {}))
            return done
        return self._fetcher.submit(
            lambda: Fetched(rows, {name: self._whole[name][rows] for name in names})
        )

    def wait(self, fetching: Future[Fetched]) -> Fetched:
        with self.group.in_phase(Phase.FETCHING):
            return fetching.result()

    def read(self, name: str, rows: Tensor, fetched: Fetched | None = None) -> Tensor:
        """This host's rows are read fresh. The others are fetched now, unless they have been."""
        fetched = fetched or self.wait(self.fetch(rows, [name]))
        places = (rows - self.first).clamp_(0, self.stop - self.first - 1)
        values = self.local[name].index_select(0, places)
        if len(fetched.rows):
            remote = self._is_remote(rows)
            values[remote] = fetched.values[name][torch.searchsorted(fetched.rows, rows[remote])]
        return values

    def _is_remote(self, rows: Tensor) -> Tensor:
        return (rows < self.first) | (rows >= self.stop)
