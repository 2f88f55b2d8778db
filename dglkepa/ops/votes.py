"""What the rules that reach a candidate say together: learning their weights, and adding them up.

A rule's vote is `w[0] + w[1] * chance**0.25 + w[2] * chance**0.5`. A candidate's logit is the sum
of its votes and a term for how popular it is. A softmax over the candidates, and a logit for "none
of these", gives each its share.
"""

from typing import NamedTuple

import numpy as np

from dglkepa.data.index import Graph
from dglkepa.ops.compiling import kernel_part, serial_kernel, subroutine
from dglkepa.ops.known import find, span_of
from dglkepa.ops.paths import MOST_WORK, WIDEST, Walk, follow, new_walk
from dglkepa.ops.top import offer

BEST, SECOND, TOTAL, SHARE, RULES, VOTES, LOG_SHARE, NONE, BEST_BY_LENGTH = range(9)
TALLIES = BEST_BY_LENGTH + 3
"""What is kept of a candidate. The first three and the last are of its rules' confidences."""
_MOST_LOGIT = 40


class Ballot(NamedTuple):
    """The entities that a query's rules reach. The first row stands for none of them."""

    rows: np.ndarray
    """Each entity's row, where `entities` agrees."""
    entities: np.ndarray
    votes: np.ndarray
    logits: np.ndarray
    popularity: np.ndarray


@subroutine(_nrt=True)
def _new_ballot(graph: Graph) -> Ballot:
    room = 1 + min(len(graph.step_bits), MOST_WORK + WIDEST)
    floats = np.empty((2, room), np.float32)
    rows, entities = np.zeros(len(graph.step_bits), np.int32), np.full(room, -1, np.int32)
    return Ballot(rows, entities, floats[0], floats[1], np.empty((room, 3), np.float32))


@subroutine
def _count(
    graph: Graph,
    walk: Walk,
    ballot: Ballot,
    weights: np.ndarray,
    prior: np.ndarray,
    relation: int,
    hidden: int,
) -> tuple[int, float]:
    """Add up the votes of the rules just followed, and put rows in place of their entities.

    Known answers get a logit of minus infinity. Gives the rows used, and the softmax's log sum.
    """
    size = 1
    for rule in range(len(weights)):
        flat, mild, steep = weights[rule, 0], weights[rule, 1], weights[rule, 2]
        for at in range(walk.ends[rule], walk.ends[rule + 1]):
            entity, root = walk.entities[at], np.sqrt(walk.values[at])
            row = ballot.rows[entity]
            if row >= size or ballot.entities[row] != entity:
                row = ballot.rows[entity] = size
                ballot.entities[row], ballot.votes[row] = entity, 0
                size += 1
            walk.entities[at] = row
            ballot.votes[row] += flat + mild * np.sqrt(root) + steep * root
    for row in range(1, size):
        entity, terms = ballot.entities[row], ballot.popularity[row]
        start, stop = span_of(graph, entity, graph.reverses[relation])
        degree = graph.edges[graph.groups[entity + 1]] - graph.edges[graph.groups[entity]]
        uses = stop - start - (entity == hidden)
        terms[0], terms[1] = uses > 0, _rough_log(uses + 1)
        terms[2] = _rough_log(degree + (entity != hidden))
        popular = prior[1] * terms[0] + prior[2] * terms[1] + prior[3] * terms[2]
        ballot.logits[row] = min(_MOST_LOGIT, ballot.votes[row] + popular)
    start, stop = span_of(graph, walk.reached[0, 0], relation)
    for at in range(min(stop - start, size - 1)):  # through whichever are fewer
        if stop - start < size:
            row = _row(ballot, size, graph.targets[start + at])
        else:
            row = (at + 1) * (find(graph.targets, start, stop, ballot.entities[at + 1]) >= 0)
        if row and ballot.entities[row] != hidden:
            ballot.logits[row] = -np.inf
    ballot.votes[0], ballot.logits[0], total = 0, prior[0], 0.0
    for row in range(size):
        total += np.exp(ballot.logits[row])
    return size, np.log(total)


@kernel_part
def _row(ballot: Ballot, size: int, entity: int) -> int:
    row = ballot.rows[entity]
    return row if row < size and ballot.entities[row] == entity else 0


@kernel_part
def _rough_log(count: int) -> float:
    """About half the logarithm, and far quicker."""
    return np.float32(4) - np.float32(4) / np.sqrt(np.sqrt(np.sqrt(np.float32(count))))


@kernel_part
def _adagrad(weights: np.ndarray, squares: np.ndarray, at: int, slope: float, rate: float) -> None:
    squares[at] += slope * slope
    weights[at] += rate * slope / np.sqrt(squares[at])


@serial_kernel
def learn(
    graph: Graph,
    rules: np.ndarray,
    relation: int,
    anchors: np.ndarray,
    answers: np.ndarray,
    budget: float,
    passes: int,
    rate: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ask a relation's facts as queries, each hidden in turn, until the budget of work is spent.

    Gives the rules' weights, none below zero; the weights of "none" and of popularity; and for
    each rule, the queries that it gave a new candidate, those candidates, and the true ones.
    """
    walk, ballot = new_walk(graph), _new_ballot(graph)
    weights, prior = np.zeros((len(rules), 3), np.float32), np.zeros(4, np.float32)
    squares, prior_squares = np.ones_like(weights), np.ones_like(prior)
    counts, prior[0] = np.zeros((len(rules), 3), np.int64), 4
    for turn in range(passes * len(anchors)):
        anchor, answer = anchors[turn % len(anchors)], answers[turn % len(anchors)]
        count, work = follow(graph, walk, rules, anchor, relation, answer, np.int64(MOST_WORK))
        size, log_sum = _count(graph, walk, ballot, weights[:count], prior, relation, answer)
        errors, own = ballot.votes, _row(ballot, size, answer)
        for row in range(size):
            errors[row] = (row == own) - np.exp(ballot.logits[row] - np.float32(log_sum))
        for rule in range(count):
            flat = mild = steep = np.float32(0)
            new = true = 0
            for at in range(walk.ends[rule], walk.ends[rule + 1]):
                row, root = walk.entities[at], np.sqrt(walk.values[at])
                flat += errors[row]
                mild += errors[row] * np.sqrt(root)
                steep += errors[row] * root
                new += ballot.logits[row] > -np.inf
                true += row == own
            if not new:
                continue
            for at, slope in enumerate((flat, mild, steep)):
                _adagrad(weights[rule], squares[rule], at, slope, rate)
                weights[rule, at] = max(0, weights[rule, at])
            if turn < len(anchors):
                counts[rule, 0] += 1
                counts[rule, 1] += new
                counts[rule, 2] += true
        _adagrad(prior, prior_squares, 0, errors[0], 1.0)
        for term in range(3):
            gradient = np.float32(0)
            for row in range(1, size):
                gradient += errors[row] * ballot.popularity[row, term]
            _adagrad(prior, prior_squares, 1 + term, gradient, rate)
        budget -= work + 4 * size
        if budget < 0:
            break
    return weights, prior, counts


@serial_kernel
def tally(
    graph: Graph,
    rules: np.ndarray,
    rule_starts: np.ndarray,
    weights: np.ndarray,
    priors: np.ndarray,
    rates: np.ndarray,
    allowed: np.ndarray,
    most_work: int,
    anchors: np.ndarray,
    relations: np.ndarray,
    hiddens: np.ndarray,
    starts: np.ndarray,
    candidates: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """Fill the zeroed `tallies` of each query's distinct `candidates[starts[q] : starts[q + 1]]`.

    Candidates of -1 are first replaced by the best others whose place in `allowed` is not -1, as
    far as there are any. `rates` say how often a rule's candidate is true, and how often one of
    those that it gives a query is.
    """
    walk, ballot = new_walk(graph), _new_ballot(graph)
    slots, leads = np.empty(len(ballot.entities), np.int64), np.empty(len(candidates), np.float32)
    for query in range(len(anchors)):
        anchor, relation, hidden = anchors[query], relations[query], hiddens[query]
        first, stop = rule_starts[relation], rule_starts[relation + 1]
        count, _ = follow(graph, walk, rules[first:stop], anchor, relation, hidden, most_work)
        own = weights[first : first + count]
        size, log_sum = _count(graph, walk, ballot, own, priors[relation], relation, hidden)
        for row in range(size):
            slots[row] = -1
        free = starts[query]
        while free < starts[query + 1] and candidates[free] >= 0:
            slots[_row(ballot, size, candidates[free])] = free
            free += 1
        spare = starts[query + 1] - free
        for at in range(spare):
            leads[at] = -np.inf
        for row in range(1, size if spare else 0):
            if slots[row] < 0 and allowed[ballot.entities[row]] >= 0:
                offer(
                    candidates[free:],
                    leads,
                    np.int64(ballot.entities[row]),
                    ballot.logits[row],
                    spare,
                )
        while free < starts[query + 1] and candidates[free] >= 0:
            slots[_row(ballot, size, candidates[free])] = free
            free += 1
        for slot in range(starts[query], free):
            row = _row(ballot, size, candidates[slot])
            tallies[slot, VOTES], tallies[slot, NONE] = (
                ballot.votes[row],
                log_sum - ballot.logits[0],
            )
            tallies[slot, LOG_SHARE] = max(0, 16 + ballot.logits[row] - log_sum) if row else 0
        for rule in range(count):
            confidence, whole = rates[first + rule, 0], np.float32(0)
            steps = rules[first + rule]
            by_length = BEST_BY_LENGTH + (steps[1] >= 0) + (steps[2] >= 0)
            for at in range(walk.ends[rule], walk.ends[rule + 1]):
                whole += walk.values[at]
            for at in range(walk.ends[rule], walk.ends[rule + 1]):
                slot = slots[walk.entities[at]]
                if slot >= 0:
                    second = min(tallies[slot, BEST], confidence)
                    tallies[slot, SECOND] = max(tallies[slot, SECOND], second)
                    tallies[slot, BEST] = max(tallies[slot, BEST], confidence)
                    tallies[slot, by_length] = max(tallies[slot, by_length], confidence)
                    tallies[slot, TOTAL] += confidence
                    tallies[slot, RULES] += 1
                    tallies[slot, SHARE] += rates[first + rule, 1] * walk.values[at] / whole
