"""What a worker trains with: its own rows of a model, and stages in step with the other workers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dglkepa.data.disk import joined, pieces
from dglkepa.data.facts import Facts
from dglkepa.data.vocabulary import Unnamed
from dglkepa.distributed.group import ProcessGroup
from dglkepa.distributed.region import Layout, Region
from dglkepa.distributed.shards import Shards
from dglkepa.distributed.store import LAYER, LookAhead, ShardedEncoderStore, ShardedStore
from dglkepa.distributed.validation import OwnRows, sharded_validation
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import encoder_of
from dglkepa.ops.launch import copied
from dglkepa.training.building import ModelClass
from dglkepa.training.encoding import neighbourhoods_of
from dglkepa.training.objective import Share, symmetric_fill
from dglkepa.training.progress import Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Setup
from dglkepa.training.store import is_per_entity
from dglkepa.training.trainers import Trainers


class WorkerTrainers(Trainers):
    """Facts are the whole graph's, mapped from their file. Models have this worker's rows.

    `fresh_weights` gives this worker's share of an untrained model.
    """

    def __init__(
        self, group: ProcessGroup, layout: Layout, fresh_weights: Callable[[], Weights]
    ) -> None:
        super().__init__(str(group.device))
        self.group, self.layout, self._fresh_weights = group, layout, fresh_weights
        self.own = OwnRows(group, layout.rank_entities(group.rank))
        self.shards: Shards | None = None

    def model_with(
        self, weights: Weights, facts: Facts, recipe: Recipe, kind: ModelClass
    ) -> EdgeModel:
        own = replace(facts, entities=Unnamed(len(self.own.entities)))
        return super().model_with(weights, own, recipe, kind)

    def placed(self, model: EdgeModel, recipe: Recipe) -> EdgeModel:
        self.check(recipe)
        return model if self.device == "cpu" else model.computing_on(self.group.device)

    def copy(self, model: EdgeModel, facts: Facts, recipe: Recipe) -> EdgeModel:
        weights = self.detached(model.state_dict())
        return self.placed(self.model_with(weights, facts, recipe, type(model)), recipe)

    def untrained(self, like: EdgeModel, facts: Facts, recipe: Recipe) -> EdgeModel:
        return self.placed(
            self.model_with(self._fresh_weights(), facts, recipe, type(like)), recipe
        )

    def detached(self, weights: Weights) -> Weights:
        return {name: copied(each) for name, each in weights.items()}

    def setup(self, model: EdgeModel, facts: Facts, recipe: Recipe) -> Setup:
        group, job = self.group, self.group.job
        self.shards = self.shards or Shards(group, self.layout, _widths(model))
        region = Region.of(facts, self.layout)
        store: Callable[..., ShardedStore] = ShardedStore
        if recipe.encoder:
            store = partial(ShardedEncoderStore, neighbourhoods=neighbourhoods_of(region.facts))

        # A triple belongs to the host of its tail.
        seen, turned = region.facts.train, symmetric_fill(region.facts, recipe)
        blocks = (*(seen[piece] for piece in pieces(len(seen))), turned)
        own = replace(
            region.facts, train=joined(block[region.is_own[block[:, 2]]] for block in blocks)
        )
        mean = -(-int(group.total(len(own.train))) // (job.workers * group.size))
        local = np.flatnonzero(region.is_own) if len(job.hosts) > 1 else None
        share = Share(slice(group.worker, None, job.workers), group.rank, mean, local)
        return Setup(
            lambda trained, settings: LookAhead(trained, own, settings, share),
            partial(store, shards=self.shards, region=region._replace(facts=own)),
            sharded_validation(facts, recipe, self.own),
        )


def _widths(model: EdgeModel) -> dict[str, int]:
    tables = {name: w.shape[1] for name, w in model.named_parameters() if is_per_entity(name)}
    return tables | ({LAYER: model.entities["embedding"].shape[1]} if encoder_of(model) else {})
