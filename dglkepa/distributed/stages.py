"""A trainer for each worker, from the one that a single process would have."""

from dataclasses import replace
from functools import partial

import numpy as np
import safetensors.torch
from pydantic import BaseModel

from dglkepa.data.facts import Facts, Schema
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.distributed.shards import Shards
from dglkepa.distributed.store import LookAhead, ShardedStore
from dglkepa.distributed.team import Team
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import CUSTOM, model_class
from dglkepa.training.loop import Trainer
from dglkepa.training.objective import Share, symmetric_fill
from dglkepa.training.progress import Checkpoint, Progress, Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Start, plan_stages
from dglkepa.training.store import PER_ENTITY


class _Brief(BaseModel):
    """What the leader tells the others. They never hold the names, or the other parts' triples."""

    recipe: Recipe
    progress: Progress
    entities: int
    relations: int
    triples: int
    types: Schema | None
    undirected: tuple[int, ...]


def check_distributable(recipe: Recipe) -> None:
    reasons = {
        "An encoder": recipe.encoder,
        "Truncated negatives": recipe.sampling == "truncated",
        "A model of your own": recipe.model.startswith(CUSTOM),
    }
    for what, applies in reasons.items():
        if applies:
            raise InputError(f"{what} can be used in one process only, with no workers or hosts.")


def team_trainer(team: Team, start: Start | None) -> Trainer:
    """Every worker calls it, and only the leader has `start`."""
    fill = b"" if start is None else symmetric_fill(start.facts, start.recipe).tobytes()
    turned = np.frombuffer(team.from_leader(fill), np.int64).reshape(-1, 3)
    start, triples = _shared_start(team, start)
    facts, recipe, model, checkpoint = start
    model = model.computing_on(team.device)
    tables = model.entities

    local = team.own_entities() if len(team.job.hosts) > 1 else None
    rows = slice(team.worker, None, team.job.workers)
    share = Share(rows, team.rank, -(-(triples + len(turned)) // team.job.world), local)
    turned = turned if local is None else turned[np.isin(turned[:, 2], local)]
    own = replace(facts, train=np.concatenate([team.triples, turned]))
    shards = Shards(team, {f"entities.{name}": table.shape[1] for name, table in tables.items()})

    def objective(trained: EdgeModel, _: Facts, settings: Recipe) -> LookAhead:
        return LookAhead(trained, own, settings, share)

    store = partial(ShardedStore, shards=shards)
    stages = [replace(stage, store=store) for stage in plan_stages(model, facts, recipe, objective)]
    return Trainer(model, stages, checkpoint)


def _shared_start(team: Team, start: Start | None) -> tuple[Start, int]:
    """The leader's start, or a follower's with no entity rows; and the training triples in all."""
    messages = [b""] * 4
    if start is not None:
        facts, recipe, model, checkpoint = start
        brief = _Brief(
            recipe=recipe,
            progress=checkpoint.progress,
            entities=len(facts.entities),
            relations=len(facts.relations),
            triples=len(facts.train),
            types=facts.schema,
            undirected=facts.undirected,
        )
        tensors = model.state_dict(), checkpoint.best, checkpoint.state
        messages = [brief.model_dump_json().encode(), *map(_without_entity_rows, tensors)]
    text, *packed = map(team.from_leader, messages)
    brief = _Brief.model_validate_json(text)
    if start is not None:
        return start, brief.triples

    current, best, state = map(safetensors.torch.load, packed)
    model = model_class(brief.recipe.model)(0, brief.relations, **brief.recipe.model_options())
    model.load_state_dict(current)
    entities = Vocabulary([""] * brief.entities, "entity")
    relations = Vocabulary([""] * brief.relations, "relation")
    facts = Facts(
        entities,
        relations,
        np.empty((0, 3), np.int64),
        schema=brief.types,
        undirected=brief.undirected,
    )
    checkpoint = Checkpoint(brief.progress, {}, best, state)
    return Start(facts, brief.recipe, model.eval(), checkpoint), brief.triples


def _without_entity_rows(tensors: Weights) -> bytes:
    def is_per_entity(name: str) -> bool:
        return name.rpartition(":")[2].startswith(PER_ENTITY)

    return safetensors.torch.save(
        {
            name: (rows[:0] if is_per_entity(name) else rows).clone()
            for name, rows in tensors.items()
        }
    )
