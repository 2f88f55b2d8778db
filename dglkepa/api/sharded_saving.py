"""Saving a run of which each worker has some rows.

A worker that can reach the run's folder writes its shard there, and any other sends its files to
the leader. The leader's manifest then makes all of them the checkpoint at once.
"""

import json
import shutil
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from dglkepa.api.handover import Handover
from dglkepa.api.saving import (
    ENTITIES,
    RunState,
    commit_state,
    probe_triples,
    tensor_roles,
    write_roles,
)
from dglkepa.distributed.validation import OwnRows
from dglkepa.nn.registry import CUSTOM
from dglkepa.storage.folder import content_path
from dglkepa.storage.writing import LOCK, write_atomically
from dglkepa.training.store import is_per_entity

_BYTES_AT_ONCE = 2**24


class ShardedSaver:
    def __init__(self, handover: Handover, own: OwnRows) -> None:
        self.handover, self.own, self.group = handover, own, own.group
        self.out, group = handover.brief.out, own.group
        sign = self.out / f".{group.job.name}{LOCK}"
        if group.leads:
            self.out.mkdir(parents=True, exist_ok=True)
            sign.touch()
        group.wait_for_all()
        self.reaches_out = sign.is_file()
        group.wait_for_all()
        if group.leads:
            sign.unlink()

    def __call__(self, state: RunState) -> None:
        group, ids = self.group, {ENTITIES: torch.from_numpy(self.own.entities)}
        roles = {
            role: {k: each for k, each in tensors.items() if group.leads or is_per_entity(k)} | ids
            for role, tensors in tensor_roles(state).items()
        }
        folder = self.out if self.reaches_out else group.job.folder / f"shard{group.worker}"
        written = json.dumps([self.reaches_out, write_roles(folder, roles)]).encode()
        files = dict(self.handover.brief.facts_files)
        for rank, said in enumerate(group.send(written, range(group.size))):
            is_there, names = json.loads(said)
            files |= {f"{role}:{rank}": name for role, name in names.items()}
            for name in () if is_there else sorted(set(names.values())):
                self._send(rank, content_path(folder, name))
        probe = None
        if state.recipe.model.startswith(CUSTOM):
            probe = self.own.gathered(state.model, probe_triples(state.facts))
        if group.leads:
            for name in self.handover.brief.facts_files.values():
                if not (self.out / name).exists():
                    write_atomically(
                        self.out / name, partial(shutil.copy, self.handover.folder / name)
                    )
            commit_state(self.out, state, files, probe)
        group.wait_for_all()  # or the commit might remove a shard of the next save

    def _send(self, rank: int, path: Path) -> None:
        """From that rank's `path` to the leader's."""
        group, sends = self.group, rank == self.group.rank

        def relay(path: Path) -> None:
            with (
                path.open("rb" if sends else "wb")
                if sends or group.leads
                else nullcontext() as file
            ):
                while True:
                    chunk = file.read(_BYTES_AT_ONCE) if file and sends else b""
                    if not group.total(len(chunk)):
                        return
                    received = group.send(chunk, range(1))[rank]
                    if file and received:
                        file.write(received)

        if group.leads:
            write_atomically(path, relay)
        else:
            relay(path)
        if sends:
            path.unlink()
