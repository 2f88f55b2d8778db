"""Weighing circle evidence against a model's distance, on the validation triples."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.evaluation.circles import CircleEvidence, Circles, Reached
from dglkepa.evaluation.link_prediction import known_answers, validation_sample
from dglkepa.evaluation.ranking import block_order, distance_blocks
from dglkepa.nn.base import EdgeModel
from dglkepa.ops.paths import TALLIES
from dglkepa.structure.rules import Rules

_NEAREST, _BEST_SUPPORTED = 64, 36
_FAR = 1000.0
"""In spreads of the distances: where a known answer is put, out of the way."""
_PULL_TO_ZERO, _PULL_TO_COMMON = 0.3, 20.0
_LEAST_TRUST = 0.01
"""In the distance. Evidence is expressed in its units, so its weight must stay above zero."""


class _Shortlists(NamedTuple):
    """Each query's likeliest candidates: how near they are, then their evidence."""

    features: Tensor
    answer: Tensor
    """Its place in the list, or -1."""
    relation: Tensor
    half: Tensor

    def pick(self, which: Tensor) -> "_Shortlists":
        return _Shortlists(*(column[which] for column in self))

    def scores(self, weights: Tensor) -> Tensor:
        return (self.features @ weights[self.relation].unsqueeze(2)).squeeze(2)

    def reciprocal_ranks(self, weights: Tensor) -> Tensor:
        scores = self.scores(weights)
        own = scores.gather(1, self.answer.clamp(min=0).unsqueeze(1))
        return (self.answer >= 0) * 2 / (1 + (scores >= own).sum(1) + (scores > own).sum(1))


def fit_circles(model: EdgeModel, facts: Facts, effort: float, sample: int) -> Circles:
    """Rules from the training triples, and weights from that many validation triples.

    Weights fitted on each half of those rank the other half. The evidence is dropped for a
    relation that it then ranks clearly worse, and for all of them unless it gains overall.
    """
    count = 2 * len(facts.relations)
    graph = facts.index(facts.train).graph
    unweighted = Circles(Rules.mine(graph, count // 2, effort), torch.zeros(count, TALLIES))
    lists = _shortlists(model, facts, CircleEvidence(unweighted, graph), sample)
    gaps = lists.features[..., 0]
    near = gaps[:, :_NEAREST]
    spread = float(near[near.isfinite()].square().mean().sqrt().nan_to_num(0)) or 1.0
    gaps.div_(-spread).nan_to_num_(-_FAR).clamp_(min=-_FAR)

    alone = torch.eye(1, 1 + TALLIES).expand(count, -1)
    gains = -lists.reciprocal_ranks(alone)
    for half in lists.half, ~lists.half:
        gains[half] += lists.pick(half).reciprocal_ranks(_weights(lists.pick(~half), alone))
    gain, noise = (torch.bincount(lists.relation, each, count) for each in (gains, gains.square()))
    used = (gain >= -noise.sqrt()) & (gain.sum() > 0)
    weights = _weights(lists, alone)
    return Circles(unweighted.rules, used[:, None] * spread * weights[:, 1:] / weights[:, :1])


def _shortlists(
    model: EdgeModel, facts: Facts, evidence: CircleEvidence, sample: int
) -> _Shortlists:
    triples = validation_sample(facts, sample)
    queries = Queries.both_ways(triples, len(facts.relations))
    known = known_answers(facts, "valid")
    queries = queries._replace(relation=known.asked_as[queries.relation])
    order = block_order(*queries[:2])
    queries = queries.pick(order)
    features = torch.zeros(len(order), _NEAREST + _BEST_SUPPORTED, 1 + TALLIES)
    features[..., 0], places = torch.inf, torch.full((len(order),), -1)
    for block, candidates, distances in distance_blocks(model, facts.candidates, *queries[:2]):
        anchor, relation, answer = queries.pick(block)
        distances = distances.cpu().nan_to_num_(torch.inf, torch.inf)
        spans = known.spans(anchor, relation)
        for row, span, own in zip(distances.numpy(), spans, answer, strict=True):
            others = known.answers[slice(*span)]
            row[candidates.columns[others[others != own]]] = np.inf
        columns, found = _listed(distances, evidence.reached(anchor, relation, candidates))
        features[block, : columns.shape[1]] = found
        is_answer = columns == torch.from_numpy(candidates.columns[answer]).unsqueeze(1)
        places[block] = torch.where(is_answer.any(1), is_answer.byte().argmax(1), -1)
    half = torch.from_numpy(order % len(triples) % 2 == 0)
    return _Shortlists(features, places, torch.from_numpy(queries.relation), half)


def _listed(distances: Tensor, reached: Reached) -> tuple[Tensor, Tensor]:
    """The nearest columns, then the best supported others; and their gaps and evidence."""
    width = distances.shape[1]
    near = distances.topk(min(_NEAREST, width), largest=False).indices
    support = distances.neg().mul_(1e-9)
    support[reached[:2]] += reached.features.sum(1)
    support.clamp_(min=-_FAR).scatter_(1, near, -torch.inf)
    others = support.topk(min(_BEST_SUPPORTED, width - near.shape[1])).indices
    columns = torch.cat([near, others], 1)

    places = support.view(torch.int32).zero_()
    places[reached[:2]] = torch.arange(1, len(reached.rows) + 1, dtype=torch.int32)
    evidence = torch.cat([torch.zeros(1, TALLIES), reached.features])[places.gather(1, columns)]
    gaps = distances.gather(1, columns) - distances.gather(1, near[:, :1])
    return columns, torch.cat([gaps.unsqueeze(2), evidence], 2)


def _weights(lists: _Shortlists, alone: Tensor) -> Tensor:
    """One row for all relations, and then each relation's own, which is drawn toward that."""
    lists = lists.pick(lists.answer >= 0)
    together = lists._replace(relation=torch.zeros_like(lists.relation))
    common = _likeliest(together, alone[:1], _PULL_TO_ZERO, steps=8)
    weights = _likeliest(lists, common.expand_as(alone), _PULL_TO_COMMON, steps=3)
    weights[:, 0].clamp_(min=_LEAST_TRUST)
    return weights


def _likeliest(lists: _Shortlists, prior: Tensor, pull: float, steps: int) -> Tensor:
    """Newton's method on a softmax over each list. A step that does harm is retried shorter."""
    features, rows = lists.features, torch.arange(len(lists.answer))

    def by_relation(values: Tensor) -> Tensor:
        return torch.zeros(len(prior), *values.shape[1:]).index_add_(0, lists.relation, values)

    def losses(weights: Tensor) -> Tensor:
        surprise = -lists.scores(weights).log_softmax(1)[rows, lists.answer]
        return by_relation(surprise) + pull / 2 * (weights - prior).square().sum(1)

    weights, loss, lengths = prior, losses(prior), torch.ones(len(prior))
    for _ in range(steps):
        chances = lists.scores(weights).softmax(1).unsqueeze(1)
        centred = features - chances @ features
        slope = pull * (weights - prior) - by_relation(centred[rows, lists.answer])
        curvature = by_relation((centred.mT * chances) @ centred) + pull * torch.eye(1 + TALLIES)
        tried = weights - lengths.unsqueeze(1) * torch.linalg.solve(curvature, slope)
        better = (new_loss := losses(tried)) <= loss
        weights, loss = tried.where(better.unsqueeze(1), weights), new_loss.where(better, loss)
        lengths = torch.where(better, (2 * lengths).clamp(max=1), lengths / 4)
    return weights
