"""The start of training, as files that pass from a supervisor to its workers."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel

from dglkepa.api.saving import write_roles
from dglkepa.data.facts import Facts, Schema
from dglkepa.data.vocabulary import Unnamed, Vocabulary
from dglkepa.distributed.group import ProcessGroup
from dglkepa.distributed.partition import Partition
from dglkepa.distributed.region import Layout
from dglkepa.ops.launch import large_zeros
from dglkepa.storage.facts import read_triples, write_facts
from dglkepa.storage.folder import commit, read_manifest, read_tensors
from dglkepa.training.progress import Progress, Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Start
from dglkepa.training.store import is_per_entity

_KIND = "the start of a job"
_FLOATS_AT_ONCE = 2**22


class Brief(BaseModel):
    """What every worker is told. None ever holds the entities' names."""

    recipe: Recipe
    progress: Progress
    seconds: float | None
    out: Path
    facts_files: dict[str, str]
    entities: int
    relations: list[str]
    types: Schema | None
    undirected: tuple[int, ...]
    target: tuple[int, ...]


def write_start(
    folder: Path, start: Start, fresh: Weights, seconds: float | None, out: Path
) -> None:
    """`fresh` are the weights for a refit to start from."""
    facts, recipe, model, checkpoint = start
    roles = {"current": checkpoint.current or model.state_dict(), "best": checkpoint.best}
    # An objective's state is about all entities at once, and a worker finds its own anew.
    state = {k: each for k, each in checkpoint.state.items() if not k.startswith("objective:")}
    brief = Brief(
        recipe=recipe,
        progress=checkpoint.progress,
        seconds=seconds,
        out=out,
        facts_files=write_facts(folder, facts),
        entities=len(facts.entities),
        relations=facts.relations.names,
        types=facts.schema,
        undirected=facts.undirected,
        target=facts.target,
    )
    files = brief.facts_files | write_roles(folder, roles | {"state": state, "fresh": fresh})
    commit(folder, _KIND, files, {"brief": brief.model_dump_json()})


class Handover:
    """The leader reads the files, and sends each worker its own rows."""

    def __init__(self, group: ProcessGroup, layout: Layout) -> None:
        self.group, self.layout, self.folder = group, layout, group.job.start_folder
        self.manifest = read_manifest(self.folder, _KIND) if group.leads else {}
        self.brief = Brief.model_validate_json(
            group.from_leader(self.manifest.get("brief", "").encode())
        )

    def facts(self) -> Facts:
        brief, partition = self.brief, self.group.job.partition
        files = Partition(partition).files if partition else brief.facts_files
        return Facts(
            Unnamed(brief.entities),
            Vocabulary(brief.relations, "relation"),
            **read_triples(partition or self.folder, files),
            schema=brief.types,
            undirected=brief.undirected,
            target=brief.target,
        )

    def weights(self, role: str) -> Weights:
        group, whole = self.group, Weights()
        if group.leads:
            whole = read_tensors(self.folder, self.manifest["files"][role])
        bare = {k: (each[:0] if is_per_entity(k) else each).clone() for k, each in whole.items()}
        own = safetensors.torch.load(group.from_leader(safetensors.torch.save(bare)))
        for name in filter(is_per_entity, sorted(own)):
            own[name] = self._own_rows(whole.get(name, own[name]))
        return {name: each if is_per_entity(name) else each.clone() for name, each in own.items()}

    def _own_rows(self, table: torch.Tensor) -> torch.Tensor:
        """On the other workers than the leader, `table` has no rows."""
        group, layout, step = (
            self.group,
            self.layout,
            1 + _FLOATS_AT_ONCE // table.shape[1:].numel(),
        )
        sizes = (layout.rank_starts[1:] - layout.rank_starts[:-1]).tolist()
        own = large_zeros(sizes[group.rank], *table.shape[1:])
        for rank, size in enumerate(sizes):
            entities = layout.rank_entities(rank) if group.leads else np.arange(0)
            for first in range(0, size, step):
                counts = torch.zeros(group.size, group.size, dtype=torch.int64)
                counts[0, rank] = min(step, size - first)
                rows = group.swap(table[entities[first : first + step]], counts)
                own[first : first + len(rows)] = rows
        return own
