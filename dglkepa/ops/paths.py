"""Walks over a graph's steps: to find the paths that close circles, and to follow them.

A step is `relation` along a triple, or `relation + num_relations` against it. A rule is a row of
steps, padded with -1. It leads from a query's anchor to candidates, and never through the anchor.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from dglkepa.data.index import Graph
from dglkepa.ops.known import span_of
from dglkepa.ops.launch import kernel_part, serial_kernel

LONGEST = 5
WIDEST = 400
"""A rule that reaches more entities than this from an anchor says nothing about that query."""
MOST_WORK = 150_000
"""The look-ups and edges that one query may cost. Rules past that are not followed."""
ITSELF, LINKED, FREE, TAKEN, BEST, SECOND, TOTAL, SHARE, BEST_BY_LENGTH = range(9)
TALLIES = BEST_BY_LENGTH + 3
"""What is kept of a candidate that rules reach. It is `TAKEN` if it answers the relation for
another entity already: in a hierarchy, it would get a second parent."""


class Walk(NamedTuple):
    """One thread's entities at each depth of a rule, with the chance of walking to each."""

    reached: np.ndarray
    chances: np.ndarray
    sizes: np.ndarray
    places: np.ndarray


@njit
def _new_walk(graph: Graph) -> Walk:
    shape = LONGEST + 1, WIDEST
    sizes, places = np.zeros(LONGEST + 1, np.int64), np.zeros(len(graph.step_bits), np.int32)
    return Walk(np.zeros(shape, np.int32), np.zeros(shape, np.float32), sizes, places)


@kernel_part
def _advance(graph: Graph, walk: Walk, depth: int, step: int, hidden: int) -> int:
    """Fill the depth after `depth`, but for the entity `hidden`, and give the work done."""
    reached, chances, anchor = walk.reached[depth + 1], walk.chances[depth + 1], walk.reached[0, 0]
    size, work = 0, 1 + walk.sizes[depth]
    walk.sizes[depth + 1] = 0
    for at in range(walk.sizes[depth]):
        start, stop = span_of(graph, walk.reached[depth, at], step)
        if stop == start or stop - start > WIDEST:
            continue
        work += stop - start
        chance = walk.chances[depth, at] / (stop - start)
        for edge in range(start, stop):
            target = graph.targets[edge]
            place = walk.places[target]
            if place < size and reached[place] == target:
                chances[place] += chance
            elif target != anchor and target != hidden:
                if size == WIDEST:
                    return work
                reached[size], chances[size], walk.places[target] = target, chance, size
                size += 1
    walk.sizes[depth + 1] = size
    return work


@njit(error_model="numpy", _nrt=False)
def _follow(
    graph: Graph, walk: Walk, rule: np.ndarray, shared: int, relation: int, hidden: int
) -> tuple[int, int]:
    """Walk a rule whose first `shared` steps have been walked. It gives its length and the work.

    The anchor's edge of `relation` to `hidden` is left out.
    """
    depth, work = shared, 0
    while depth < LONGEST and rule[depth] >= 0:
        is_own = depth == 0 and rule[0] == relation
        work += _advance(graph, walk, depth, rule[depth], hidden if is_own else -1)
        depth += 1
    return depth, work


@kernel_part
def _start(walk: Walk, anchor: int) -> None:
    walk.reached[0, 0], walk.chances[0, 0], walk.sizes[0] = anchor, 1, 1


@kernel_part
def _random_edge(graph: Graph, entity: int, state: Any) -> tuple[int, Any]:
    """An edge of a random step, so that rare steps are tried too; and the next random state."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    bits = np.int64(state >> np.uint64(20))
    first, last = graph.groups[entity], graph.groups[entity + 1]
    group = first + ((bits >> 24) * (last - first) >> 20)
    size = graph.edges[group + 1] - graph.edges[group]
    return graph.edges[group] + ((bits & 0xFFFFFF) * size >> 24), state


@serial_kernel
def find_circles(graph: Graph, anchors: np.ndarray, answers: np.ndarray, tries: int) -> np.ndarray:
    """Rows of a query's position and a rule that leads from its anchor to its answer.

    Each try walks at random from the anchor, and looks for an edge to the answer at every stop.
    """
    found, count = np.empty((len(anchors) * tries, 1 + LONGEST), np.int32), 0
    closing = np.full(len(graph.step_bits), -1, np.int64)
    rule, visited, state = np.empty(LONGEST, np.int32), np.empty(LONGEST, np.int64), np.uint64(1)
    for query in range(len(anchors)):
        answer, room = answers[query], count + tries
        first, last = graph.edges[graph.groups[answer]], graph.edges[graph.groups[answer + 1]]
        # Of parallel edges, each query sees another.
        for turn in range(last - first):
            edge = first + (turn + query * 7919) % (last - first)
            closing[graph.targets[edge]] = edge
        for attempt in range(tries):
            entity = anchors[query]
            for depth in range(LONGEST):
                edge, visited[depth] = closing[entity], entity
                if first <= edge < last and (depth or not attempt) and count < room:
                    found[count, 0] = query
                    for at in range(LONGEST):
                        found[count, 1 + at] = rule[at] if at < depth else -1
                    found[count, 1 + depth] = graph.reverses[graph.edge_steps[edge]]
                    count += 1
                edge, state = _random_edge(graph, entity, state)
                entity, rule[depth] = graph.targets[edge], graph.edge_steps[edge]
                returns = entity == answer
                for at in range(depth + 1):
                    returns |= entity == visited[at]
                if returns:
                    break
    return found[:count]


@serial_kernel
def count_cases(
    graph: Graph,
    rules: np.ndarray,
    shared: np.ndarray,
    relation: int,
    anchors: np.ndarray,
    answers: np.ndarray,
    budget: float,
) -> np.ndarray:
    """Ask a relation's training queries, each without its own triple, until the budget is spent.

    For each rule it counts the queries in which it reaches a new candidate, those candidates, and
    the true answers among them.
    """
    walk, is_known = _new_walk(graph), np.zeros(len(graph.step_bits), np.bool_)
    counts = np.zeros((len(rules), 3), np.int64)
    for query in range(len(anchors)):
        anchor, answer, work = anchors[query], answers[query], 0
        start, stop = span_of(graph, anchor, relation)
        for edge in range(start, stop):
            is_known[graph.targets[edge]] = graph.targets[edge] != answer
        _start(walk, anchor)
        for rule in range(len(rules)):
            depth, cost = _follow(graph, walk, rules[rule], shared[rule], relation, answer)
            new = true = 0
            for at in range(walk.sizes[depth]):
                new += not is_known[walk.reached[depth, at]]
                true += walk.reached[depth, at] == answer
            counts[rule, 0] += new > 0
            counts[rule, 1] += new
            counts[rule, 2] += true
            work += cost
            if work > MOST_WORK:
                break
        for edge in range(start, stop):
            is_known[graph.targets[edge]] = False
        budget -= work + stop - start
        if budget < 0:
            break
    return counts


@kernel_part
def _row_of(entity: int, rows: np.ndarray, entities: np.ndarray, tallies: np.ndarray) -> int:
    """`rows[-1]` counts the entities that have a row."""
    row = rows[entity]
    if row >= rows[-1] or entities[row] != entity:
        row = rows[entity] = rows[-1]
        rows[-1] += 1
        entities[row] = entity
        for column in range(TALLIES):
            tallies[row, column] = 0
    return row


@serial_kernel
def tally(
    graph: Graph,
    rules: np.ndarray,
    shared: np.ndarray,
    rule_starts: np.ndarray,
    confidences: np.ndarray,
    hit_rates: np.ndarray,
    anchors: np.ndarray,
    relations: np.ndarray,
    entities: np.ndarray,
    tallies: np.ndarray,
) -> np.ndarray:
    """Fill `entities` and `tallies` with each query's candidates, and give where each one's end.

    It stops before a query for which there may be no room.
    """
    walk, rows = _new_walk(graph), np.zeros(len(graph.step_bits) + 1, np.int64)
    ends, used = np.zeros(len(anchors), np.int64), 0
    for query in range(len(anchors)):
        if used + len(graph.step_bits) > len(entities):
            return ends[:query]
        anchor, relation, work = anchors[query], relations[query], 0
        own_entities, own = entities[used:], tallies[used:]
        rows[-1] = 0
        own[_row_of(anchor, rows, own_entities, own), ITSELF] = 1
        for edge in range(graph.edges[graph.groups[anchor]], graph.edges[graph.groups[anchor + 1]]):
            own[_row_of(graph.targets[edge], rows, own_entities, own), LINKED] = 1
        _start(walk, anchor)
        for rule in range(rule_starts[relation], rule_starts[relation + 1]):
            depth, cost = _follow(graph, walk, rules[rule], shared[rule], relation, np.int64(-1))
            confidence, by_length = confidences[rule], BEST_BY_LENGTH + min(depth, 3) - 1
            whole = np.float32(0)
            for at in range(walk.sizes[depth]):
                whole += walk.chances[depth, at]
            for at in range(walk.sizes[depth]):
                row = _row_of(walk.reached[depth, at], rows, own_entities, own)
                own[row, SECOND] = max(own[row, SECOND], min(own[row, BEST], confidence))
                own[row, BEST] = max(own[row, BEST], confidence)
                own[row, by_length] = max(own[row, by_length], confidence)
                own[row, TOTAL] += confidence
                own[row, SHARE] += hit_rates[rule] * walk.chances[depth, at] / whole
            work += cost
            if work > MOST_WORK:
                break
        for row in range(rows[-1]):
            start, stop = span_of(graph, own_entities[row], graph.reverses[relation])
            own[row, TAKEN if stop > start else FREE] = 1
        used = ends[query] = used + rows[-1]
    return ends
