"""Random multigraphs, against networkx and brute force."""

from collections import Counter, defaultdict
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dglkepa import analyze_structures
from dglkepa.data.facts import Facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.structure import adjacency, dag, patterns, structure_of
from dglkepa.structure.breakers import order_breakers
from dglkepa.structure.patterns import NO_STEP, Patterns

ENTITIES, RELATIONS = 7, 3
entity = st.integers(0, ENTITIES - 1)
triple = st.tuples(entity, st.integers(0, RELATIONS - 1), entity)
multigraphs = st.integers(1, 40).flatmap(lambda n: st.lists(triple, min_size=n, max_size=n))


@pytest.fixture(autouse=True, scope="module")
def tiny_batches():
    """So that these small graphs cross every batch boundary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adjacency, "BATCH", 20)
        patch.setattr(dag, "TARGETS_PER_PASS", 2)
        patch.setattr(patterns, "STEPS_PER_BLOCK", 4)
        yield


def facts_of(triples, entities=ENTITIES):
    names = Vocabulary(map(str, range(entities)), "entity")
    return Facts(names, Vocabulary(map(str, range(RELATIONS)), "relation"), np.array(triples))


def ids(fact):
    return int(fact.head), int(fact.relation), int(fact.tail)


def located(found, finding):
    return {(int(h), int(r), int(t)) for h, t, r in found.to_networkx(finding).edges}


def on_circle(edge, triples):
    graph = nx.DiGraph([(h, t) for h, r, t in [*triples, edge] if r == edge[1]])
    return nx.has_path(graph, edge[2], edge[0])


def all_paths(triples):
    """For each (first step, second step), the ends of its paths and their triples."""
    steps = [
        step
        for h, r, t in set(triples)
        if h != t
        for step in ((h, 2 * r, t, (h, r, t)), (t, 2 * r + 1, h, (h, r, t)))
    ]
    paths = defaultdict(list)
    for x, first, z, fact in steps:
        paths[first, NO_STEP].append((x, z, {fact}))
        for start, second, y, other in steps:
            if start == z and y != x:
                paths[first, second].append((x, y, {fact, other}))
    return paths


def closed_cases(triples):
    """For each pattern, its number of cases, and the triples of each closed one."""
    return {
        (r, *steps): (len(paths), [{(x, r, y), *on} for x, y, on in paths if (x, r, y) in triples])
        for steps, paths in all_paths(triples).items()
        for r in range(RELATIONS)
        if steps != (2 * r, NO_STEP)
    }


def mixes(relation, *steps):
    return any(step != NO_STEP and step // 2 != relation for step in steps)


def key_of(pattern):
    steps = [2 * int(step.relation) + step.reversed for step in pattern.steps]
    return (int(pattern.relation), *steps, NO_STEP)[:3]


@given(multigraphs)
def test_one_relation_circles(triples):
    found, held = analyze_structures(facts_of(triples)), set(triples)
    circular = {edge for edge in held if on_circle(edge, held)}
    assert located(found, "one_relation_circle") == circular
    assert found.self_loops == sum(h == t for h, _, t in held)
    for name, relation in found.relations.items():
        own = {(h, t) for h, r, t in held if r == int(name)}
        assert relation.triples == len(own)
        assert relation.symmetry == sum((t, h) in own for h, t in own) / max(len(own), 1)
        assert relation.triples_on_circles == sum(r == int(name) for _, r, _ in circular)
        cycles = [set(cycle) for cycle in nx.simple_cycles(nx.DiGraph(list(own)))]
        assert relation.mutual_pairs == sum(len(cycle) == 2 for cycle in cycles)
        assert bool(relation.circles) == bool(cycles)
        for circle in relation.circles:
            assert set(map(int, circle.entities)) in cycles
            assert located(found, circle) <= held


@given(multigraphs)
def test_multi_relation_circles(triples):
    graph = nx.MultiDiGraph([(h, t, r) for h, r, t in set(triples) if h != t])
    ways = Counter(
        frozenset(cycle)
        for cycle in nx.simple_cycles(nx.DiGraph(graph), length_bound=3)
        if any(
            len(set(choice)) > 1
            for choice in product(*(graph[h][t] for h, t in nx.utils.pairwise(cycle, cyclic=True)))
        )
    )
    circles = analyze_structures(facts_of(triples)).multi_relation_circles
    lengths = Counter(map(len, ways))
    assert (circles.pairs, circles.triangles) == (lengths[2], lengths[3])
    for circle in circles.examples:
        assert ways[frozenset(map(int, circle.entities))] == 1 + circle.both_ways
        assert {ids(fact) for fact in circle.facts} <= set(triples)
        assert len({fact.relation for fact in circle.facts}) > 1


@given(multigraphs)
def test_pattern_counts(triples):
    index = Patterns(np.array(triples), ENTITIES, RELATIONS)
    counts = index.count(range(RELATIONS))
    keys = zip(*index.parts(counts.keys), strict=True)
    assert dict(zip(keys, zip(counts.cases, counts.support, strict=True), strict=True)) == {
        key: (cases, len(closed))
        for key, (cases, closed) in closed_cases(triples).items()
        if closed
    }


@given(multigraphs)
def test_listed_patterns_and_their_triples(triples):
    found, truth = analyze_structures(facts_of(triples)), closed_cases(triples)
    for pattern in found.inverse_pairs + found.shared_pairs + found.triangles[:5]:
        cases, closed = truth[key_of(pattern)]
        assert (pattern.support, pattern.cases) == (len(closed), cases)
        assert set(map(ids, [*pattern.premises, pattern.conclusion])) in closed
        assert located(found, pattern) == set().union(*closed)
    assert located(found, "multi_relation_circle") == {
        edge
        for key, (cases, closed) in truth.items()
        if mixes(*key) and 2 * len(closed) >= cases
        for edge in set().union(*closed)
    }


@given(multigraphs, st.lists(triple, min_size=5, max_size=10))
def test_each_held_out_triple_lies_where_it_would_if_added(train, held_out):
    groups = structure_of(np.array(held_out), np.array(train), ENTITIES, RELATIONS)
    assert (sum(groups.values()) == 1).all()
    truth, paths = closed_cases(train), all_paths(train)
    for row, (head, relation, tail) in enumerate(held_out):
        one = on_circle(held_out[row], train)
        multi = any(
            mixes(*key)
            and key[0] == relation
            and 2 * (len(closed) + 1) >= cases
            and any((x, y) == (head, tail) for x, y, _ in paths[key[1:]])
            for key, (cases, closed) in truth.items()
        )
        assert groups["one_relation_circle"][row] == one
        assert groups["multi_relation_circle"][row] == (multi and not one)


@given(st.sets(st.sampled_from([*permutations(range(8), 2), (0, 0)]), min_size=1, max_size=25))
@settings(max_examples=100)
def test_breakers_are_enough_and_each_is_needed(edges):
    edges = np.array(sorted(edges))
    breaks = order_breakers(*edges.T, 8)
    kept = edges[~breaks].tolist()
    assert nx.is_directed_acyclic_graph(nx.DiGraph(kept))
    for edge in edges[breaks].tolist():
        assert not nx.is_directed_acyclic_graph(nx.DiGraph([*kept, edge]))


@given(
    st.sets(st.sampled_from(list(combinations(range(10), 2))), max_size=16),
    st.permutations(range(10)),
)
def test_levels_and_shortcuts(edges, names):
    edges = {(names[low], names[high]) for low, high in edges | {(0, 1), (1, 2)}}
    found = analyze_structures(facts_of([(h, 0, t) for h, t in edges], 10))
    hierarchy, graph = found.hierarchies["0"], nx.DiGraph(list(edges))
    shortcuts = edges - set(nx.transitive_reduction(graph).edges)
    assert {(h, t) for h, _, t in located(found, "shortcut")} == shortcuts
    assert (hierarchy.shortcuts, hierarchy.depth) == (
        len(shortcuts),
        nx.dag_longest_path_length(graph),
    )
    downward = graph.reverse() if hierarchy.parent == "tail" else graph
    generations = list(nx.topological_generations(downward))
    assert hierarchy.levels == {str(n): i for i, nodes in enumerate(generations) for n in nodes}
    assert set(hierarchy.roots) == set(map(str, generations[0]))
