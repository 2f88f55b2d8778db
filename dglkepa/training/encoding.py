"""Training through an encoder: entity fields come from message passing, not from tables."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dglkepa._dgl import dgl
from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.encoder import RGCN, encoder_of
from dglkepa.nn.fields import Fields, select
from dglkepa.sampling.neighbourhoods import Neighbourhoods
from dglkepa.training.recipe import Recipe
from dglkepa.training.store import LocalStore

INPUTS = "entity_encoder.inputs"


class EncoderStore(LocalStore):
    """Encodes each step's entities from sampled neighbours, without the edges to be predicted."""

    def __init__(self, model: EdgeModel, recipe: Recipe, neighbourhoods: Neighbourhoods) -> None:
        self.encoder, self.neighbourhoods = _encoder(model), neighbourhoods
        super().__init__(model, recipe)

    def _tables(self) -> dict[str, Tensor]:
        return {} if self.recipe.feature_width else {INPUTS: self.encoder.inputs}

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        entities, rows = torch.cat(list(parts)).unique(return_inverse=True)
        fanouts = [self.recipe.fanout] * len(self.encoder.layers)
        blocks = self.neighbourhoods.sample(entities, fanouts, asked)
        sources = blocks[0].srcdata[dgl.NID]
        inputs = self._lend(INPUTS, sources) if self.tables else self._read(INPUTS, sources)
        fields = self.encoder(blocks, inputs)
        return [select(fields, part) for part in rows.split([len(ids) for ids in parts])]

    def _settle(self) -> None:
        encode_all(self.model, self.neighbourhoods)


@torch.no_grad()
def encode_all(model: EdgeModel, neighbourhoods: Neighbourhoods) -> None:
    """Fill the model's entity tables from its encoder, layer by layer, with every neighbour."""
    encoder = _encoder(model)
    vectors: Tensor = encoder.inputs
    for depth in range(len(encoder.layers)):
        vectors = torch.cat(
            [
                encoder.convolve(depth, block, vectors[block.srcdata[dgl.NID]])
                for block in neighbourhoods.whole()
            ]
        )
    fields = encoder.fields(vectors)
    for name, table in model.entities.items():
        table.copy_(fields[name])


def _encoder(model: EdgeModel) -> RGCN:
    encoder = encoder_of(model)
    assert encoder is not None
    return encoder


def neighbourhoods_of(facts: Facts) -> Neighbourhoods:
    return Neighbourhoods(facts.both_ways(facts.train), len(facts.entities), len(facts.relations))
