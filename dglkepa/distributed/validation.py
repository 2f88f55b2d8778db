"""Validation of a sharded model. Each worker ranks its own entities, and the counts are added."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from dglkepa.data.candidates import Candidates
from dglkepa.data.disk import pieces
from dglkepa.data.facts import Facts, Triples
from dglkepa.data.sorting import numbered
from dglkepa.data.triples import Queries
from dglkepa.distributed.group import ProcessGroup
from dglkepa.distributed.region import schema_among
from dglkepa.evaluation.link_prediction import validation_sample
from dglkepa.evaluation.metrics import metrics
from dglkepa.evaluation.ranking import block_distances, block_order, queries_in_a_block
from dglkepa.nn.base import EdgeModel
from dglkepa.ops.ranks import count_ranks
from dglkepa.training.recipe import Recipe
from dglkepa.training.validation import Measure, accuracy_on


class OwnRows:
    """The sorted `entities` whose rows a worker's model has."""

    def __init__(self, group: ProcessGroup, entities: np.ndarray) -> None:
        self.group, self.entities = group, entities

    def places(self, ids: np.ndarray) -> np.ndarray:
        """Each entity's row in the model, or -1."""
        places = np.searchsorted(self.entities, ids)
        return np.where(np.append(self.entities, -1)[places] == ids, places, -1)

    def gathered(self, model: EdgeModel, triples: Triples) -> tuple[EdgeModel, Triples]:
        """On every worker, a model of these triples' entities alone, and the triples in its ids."""
        ids, ends = numbered(triples[:, ::2])
        places, fields = torch.from_numpy(self.places(ids)), {}
        for name, table in model.entities.items():
            fields[name] = torch.zeros(len(ids), table.shape[1])
            fields[name][places >= 0] = table.detach()[places[places >= 0]]
            self.group.add_up(fields[name])
        few = model.with_entities(fields)
        few.entity_ids = torch.from_numpy(ids)
        return few, np.column_stack([ends[:, 0], triples[:, 1], ends[:, 1]])


def sharded_validation(facts: Facts, recipe: Recipe, own: OwnRows) -> Measure | None:
    if not len(facts.held_out("valid")):
        return None
    if recipe.select_by == "mrr":
        return _Mrr(facts, validation_sample(facts, recipe.validation_triples), own)

    def accuracy(model: EdgeModel) -> float:
        few, triples = own.gathered(model, np.concatenate([facts.valid, facts.false_valid]))
        true, false = np.split(triples, [len(facts.valid)])
        return accuracy_on(replace(facts, valid=true, false_valid=false))(few)

    return accuracy


class _Mrr:
    """Only the queries' own vectors, their answers' distances and the counts travel."""

    def __init__(self, facts: Facts, sample: Triples, own: OwnRows) -> None:
        self.sample, self.own, count = sample, own, len(facts.relations)
        anchors, near = np.unique(sample[:, ::2]), []
        for split in facts.train, facts.valid:
            blocks = (split[piece] for piece in pieces(len(split)))
            near += [block[np.isin(block[:, ::2], anchors).any(1)] for block in blocks]
        known = facts.index(*near)
        queries = Queries.both_ways(sample, count)
        queries = queries._replace(relation=known.asked_as[queries.relation])
        self.order = block_order(*queries[:2])
        anchor, self.relation, answer = queries.pick(self.order)
        # Rows stand for entities, and -1 for those of other workers. That is no column.
        self.answers, self.spans = own.places(answer), known.spans(anchor, self.relation)
        self.known = own.places(known.answers)
        self.candidates = Candidates(
            len(own.entities), count, schema_among(facts.schema, own.entities)
        )
        type_ends = np.cumsum(list(facts.schema.node_counts.values()) if facts.schema else [])
        self.sets = self.candidates.set_of[
            self.relation, np.searchsorted(type_ends, anchor, "right")
        ]
        self.step = queries_in_a_block(-(-2 * len(facts.entities) // own.group.size))

    @torch.no_grad()
    def __call__(self, model: EdgeModel) -> float:
        count, (few, triples) = model.num_relations, self.own.gathered(model, self.sample)
        anchor = torch.from_numpy(Queries.both_ways(triples, count).anchor[self.order])
        alike = [self.sets, self.relation if model.works_by_relation else self.relation // count]
        model = model.with_entities(dict(model.entities))
        model.entity_ids, ranks = torch.from_numpy(self.own.entities), []
        for first, stop in pairwise(np.flatnonzero(np.diff(alike, prepend=-1, append=-1).any(0))):
            entities, heads = self.candidates[self.sets[first]], bool(self.relation[first] >= count)
            columns = np.append(entities.columns, np.int32(-1))
            for start in range(first, stop, self.step):
                rows = slice(start, min(start + self.step, stop))
                relation = torch.from_numpy(self.relation[rows] % count)
                distances = block_distances(
                    model, few.lookup(anchor[rows]), relation, entities, heads
                )
                asked = np.arange(len(distances)), self.answers[rows], self.spans[rows], self.known
                ranks.append(count_ranks(distances, *asked, columns, self.own.group.add_up)[1])
        return metrics(np.concatenate(ranks))["mrr"]
