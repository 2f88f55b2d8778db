"""Walks over a graph's steps: to find the paths that close circles, and to follow them.

A step is a directed relation. A rule is a row of steps, padded with -1. It leads from a query's
anchor to candidates, and never through the anchor. A path counts by the chance that a random walk
along the rule takes it, so paths through hubs count little.

A query's `hidden` answer, unless it is -1, is treated as if the graph lacked that fact.
"""

from typing import Any, NamedTuple

import numpy as np

from dglkepa.data.index import Graph
from dglkepa.ops.compiling import kernel_part, serial_kernel, subroutine
from dglkepa.ops.known import span_of

LONGEST = 5
MOST_RULES = 400
"""For one relation and direction."""
WIDEST = 4096
"""A step that has more edges than this follows an even sample of each hub's."""
MOST_WORK = 200_000
"""The look-ups and edges that one query may cost. Rules past that are not followed."""


class Walk(NamedTuple):
    """One thread's workspace."""

    reached: np.ndarray
    chances: np.ndarray
    sizes: np.ndarray
    work: np.ndarray
    """These four hold each depth of the rule that is being followed."""
    spans: np.ndarray
    places: np.ndarray
    entities: np.ndarray
    values: np.ndarray
    ends: np.ndarray
    """The query's rule `i` gave `entities[ends[i] : ends[i + 1]]`, with chances in `values`."""
    costs: np.ndarray


@subroutine(_nrt=True)
def new_walk(graph: Graph) -> Walk:
    shape, room = (LONGEST + 1, WIDEST), MOST_WORK + WIDEST
    return Walk(
        np.empty(shape, np.int32),
        np.empty(shape, np.float32),
        np.zeros(LONGEST + 1, np.int64),
        np.zeros(LONGEST + 1, np.int64),
        np.empty((WIDEST, 2), np.int64),
        np.zeros(len(graph.step_bits), np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.zeros(MOST_RULES + 1, np.int64),
        np.zeros(MOST_RULES),
    )


@kernel_part
def _advance(graph: Graph, walk: Walk, depth: int, step: int, relation: int, hidden: int) -> int:
    """Fill the depth after `depth`, and give the work done."""
    reached, chances, anchor = walk.reached[depth + 1], walk.chances[depth + 1], walk.reached[0, 0]
    edges = sources = size = 0
    for at in range(walk.sizes[depth]):
        start, stop = span_of(graph, walk.reached[depth, at], step)
        walk.spans[at, 0], walk.spans[at, 1] = start, stop
        edges, sources = edges + stop - start, sources + (stop > start)
    quota = WIDEST if edges <= WIDEST else WIDEST // sources
    skipped = hidden if depth == 0 and step == relation else -1
    leads_back = hidden if step == graph.reverses[relation] else -1
    work = 1 + 2 * walk.sizes[depth]
    for at in range(walk.sizes[depth]):
        start, stop = walk.spans[at, 0], walk.spans[at, 1]
        degree = stop - start - (skipped >= 0 or walk.reached[depth, at] == leads_back)
        if degree <= 0:
            continue
        stride = 1 if stop - start <= quota else -(-(stop - start) // quota)
        chance = walk.chances[depth, at] * np.float32(stride) / np.float32(degree)
        work += min(degree, quota)
        for edge in range(start + (at % stride if stride > 1 else 0), stop, stride):
            target = graph.targets[edge]
            place = walk.places[target]
            if place < size and reached[place] == target:
                chances[place] += chance
            elif target != anchor and target != skipped:
                reached[size], chances[size], walk.places[target] = target, chance, size
                size += 1
    walk.sizes[depth + 1], walk.work[depth] = size, work
    return work


@subroutine
def follow(
    graph: Graph, walk: Walk, rules: np.ndarray, anchor: int, relation: int, hidden: int, most: int
) -> tuple[int, int]:
    """Follow one relation's sorted rules, for at `most` this work. Gives how many, and the work."""
    walk.reached[0, 0], walk.chances[0, 0], walk.sizes[0] = anchor, 1, 1
    work = 0
    for rule in range(len(rules)):
        depth = 0
        while rule and depth < LONGEST - 1 and rules[rule, depth] == rules[rule - 1, depth]:
            depth += 1  # the rule before has walked this far
        while depth < LONGEST and rules[rule, depth] >= 0:
            work += _advance(graph, walk, depth, rules[rule, depth], relation, hidden)
            depth += 1
        first, size = walk.ends[rule], walk.sizes[depth]
        for at in range(size):
            walk.entities[first + at] = walk.reached[depth, at]
            walk.values[first + at] = walk.chances[depth, at]
        walk.ends[rule + 1] = first + size
        # Other rules may share the first steps, and their cost.
        walk.costs[rule] = size + walk.work[depth - 1]
        for at in range(depth - 1):
            walk.costs[rule] += walk.work[at] / 3
        work += size
        if work > most:
            return rule + 1, work
    return len(rules), work


@serial_kernel
def mean_costs(graph: Graph, rules: np.ndarray, relation: int, anchors: np.ndarray) -> np.ndarray:
    """The work that each rule adds to a query."""
    walk, costs = new_walk(graph), np.zeros(len(rules))
    for anchor in anchors:
        done = 0
        while done < len(rules):
            count, _ = follow(
                graph, walk, rules[done:], anchor, relation, np.int64(-1), np.int64(MOST_WORK)
            )
            for rule in range(count):
                costs[done + rule] += walk.costs[rule] / len(anchors)
            done += count
    return costs


@serial_kernel
def chances_of(
    graph: Graph, rules: np.ndarray, anchor: int, relation: int, answer: int, hidden: int
) -> np.ndarray:
    """For each rule, the chance of walking to this one answer."""
    walk, chances = new_walk(graph), np.zeros(len(rules))
    for rule in range(follow(graph, walk, rules, anchor, relation, hidden, np.int64(MOST_WORK))[0]):
        for at in range(walk.ends[rule], walk.ends[rule + 1]):
            chances[rule] += walk.values[at] * (walk.entities[at] == answer)
    return chances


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
        # Of parallel edges, and of a hub's, each query sees others.
        for turn in range(min(last - first, WIDEST // 4)):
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
