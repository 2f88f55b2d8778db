"""Entity tables and their optimiser state, in `DistTensor`s across the hosts."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from shutil import disk_usage
from typing import NamedTuple

import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.distributed.job import SHARED_MEMORY, Phase
from dglkepa.distributed.team import Team
from dglkepa.errors import InputError

_ROWS_AT_ONCE = 50_000


class Fetched(NamedTuple):
    """Sorted rows that lie on other hosts, and their values in each table."""

    rows: Tensor
    values: dict[str, Tensor]


class Shards:
    """This host's rows are read and stepped in shared memory. The others' come through DGL."""

    def __init__(self, team: Team, widths: Mapping[str, int]) -> None:
        self.team = team
        needed = 4 * len(team.own_rows) * (sum(widths.values()) + len(widths))
        if needed > (free := disk_usage(SHARED_MEMORY).free):
            raise InputError(
                f"The entity tables need {needed / 1e9:.2f} GB in {SHARED_MEMORY}, which has "
                f"{free / 1e9:.2f} free. In Docker, raise --shm-size."
            )
        count = len(team.entity_of_row)
        policy = team.graph.get_node_partition_policy(team.graph.ntypes[0])

        def sharded(name: str, *shape: int) -> dgl.distributed.DistTensor:
            unique = f"{team.job.name}.{name}"
            return dgl.distributed.DistTensor(
                shape, torch.float32, unique, part_policy=policy, persistent=True
            )

        # Names go by number: a field's own may hold what shared memory cannot.
        numbered = list(enumerate(widths.items()))
        self.tables = {name: sharded(f"table{at}", count, n) for at, (name, n) in numbered}
        self.squares = {name: sharded(f"squares{at}", count) for at, (name, _) in numbered}
        self._fetcher = ThreadPoolExecutor(1)  # DGL's RPC takes one caller at a time

    def is_remote(self, rows: Tensor) -> Tensor:
        return (rows < self.team.own_rows.start) | (rows >= self.team.own_rows.stop)

    def fetch(self, entities: Tensor, names: list[str]) -> Future[Fetched]:
        """Start fetching those of these entities that lie on other hosts."""
        rows = self.team.row_of_entity[entities]
        rows = rows[self.is_remote(rows)].unique()
        if not len(rows):
            done: Future[Fetched] = Future()
            done.set_result(Fetched(rows, {}))
            return done
        return self._fetcher.submit(
            lambda: Fetched(rows, {name: self.tables[name][rows] for name in names})
        )

    def wait(self, fetching: Future[Fetched]) -> Fetched:
        self.team.enter(Phase.FETCHING)
        fetched = fetching.result()
        self.team.enter(Phase.COMPUTING)
        return fetched

    def read(self, name: str, entities: Tensor, fetched: Fetched) -> Tensor:
        rows, own = self.team.row_of_entity[entities], self.team.own_rows
        places = (rows - own.start).clamp_(0, len(own) - 1)
        values = self.tables[name].local_partition.index_select(0, places)
        if len(fetched.rows):
            remote = self.is_remote(rows)
            values[remote] = fetched.values[name][torch.searchsorted(fetched.rows, rows[remote])]
        return values

    def scatter(self, whole: Tensor, sharded: dgl.distributed.DistTensor) -> None:
        """From a table in the order of the entities."""
        self.team.enter(Phase.FETCHING)
        for rows in torch.arange(len(whole)).split(_ROWS_AT_ONCE):
            sharded[rows] = whole.detach()[self.team.entity_of_row[rows]]
            # A push is not acknowledged, but a server answers in order.
            sharded[rows[self.team.host_of(rows).diff(prepend=torch.tensor([-1])) > 0]]
        self.team.enter(Phase.COMPUTING)

    def gather(self, sharded: dgl.distributed.DistTensor, whole: Tensor) -> None:
        self.team.enter(Phase.FETCHING)
        for rows in torch.arange(len(whole)).split(_ROWS_AT_ONCE):
            whole.detach()[self.team.entity_of_row[rows]] = sharded[rows]
        self.team.enter(Phase.COMPUTING)
