"""The node types, and the relations between them."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.labels import Labels
from dglkepa.report.shapes import Dot, Drawing, Label, Line, arc, crowds, fitted, shortened

WIDTH, MAX_TYPES, MAX_JOINS = 1040, 14, 30
EdgeType = tuple[str, str, str]


def edge_type_counts(facts: Facts, triples: Triples) -> dict[EdgeType, int]:
    """How many `triples` each (head type, relation, tail type) has, the largest first. It is empty
    for a graph without types."""
    if facts.schema is None or facts.candidates.is_everyone:
        return {}
    names, types = list(facts.schema.node_counts), facts.candidates.types
    shape = len(names), len(facts.relations), len(names)
    codes = np.ravel_multi_index((types[triples[:, 0]], triples[:, 1], types[triples[:, 2]]), shape)
    codes, counts = np.unique(codes, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return {
        (names[head], facts.relations[relation], names[tail]): int(count)
        for head, relation, tail, count in zip(
            *np.unravel_index(codes[order], shape), counts[order], strict=True
        )
    }


def draw_schema(counts: dict[EdgeType, int], sizes: dict[str, int], labels: Labels) -> Drawing:
    """The busiest types, with an arrow for each pair that relations join. Relations within a type
    stand beside its dot."""
    uses = Counter[str]()
    for (head, _, tail), count in counts.items():
        uses.update({head: count, tail: count})
    types, joins = [name for name, _ in uses.most_common(MAX_TYPES)], dict[tuple, list[str]]()
    for head, relation, tail in counts:
        if {head, tail} <= {*types} and ((head, tail) in joins or len(joins) < MAX_JOINS):
            joins.setdefault((head, tail), []).append(labels.relation(relation))
    height = min(620, 110 + 60 * len(types))
    places = dict(zip(types, fitted(_layout(types, joins), WIDTH, height) @ [1, 1j], strict=True))
    lines, dots, texts = [], [], []
    for name, at in places.items():
        dots.append(Dot(at, name))
        # The name goes on the side that has fewer arrows.
        ends = [places[end].imag - at.imag for pair in joins if name in pair for end in pair]
        side = 17j if sum(ends) < 0 else -17j
        texts.append(
            Label(at + side, f"{shortened(name, 16)} ({sizes[name]:,})", name, style="type")
        )
        if within := ", ".join(joins.pop((name, name), ())):
            texts.append(Label(at - side, "↻ " + shortened(within, 24), within, style="relation"))
    for (head, tail), relations in joins.items():
        start, end, text = places[head], places[tail], ", ".join(relations)
        curve, middle = arc(start, end, 0.07 * ((tail, head) in joins))
        lines.append(Line(curve, "arrow"))
        tries = [
            Label(middle + shift * (end - start), shortened(text, 30), text, style="relation")
            for shift in (0, 0.12, -0.12, 0.24, -0.24)
        ]
        texts.append(min(tries, key=lambda own: sum(crowds(own, other, 15) for other in texts)))
    return Drawing(WIDTH, height, "The node types and their relations", lines, dots, texts)


def _layout(types: list[str], joins: dict[tuple, list[str]]) -> np.ndarray:
    graph = nx.Graph(list(joins))
    graph.add_nodes_from(types)
    steps = dict(nx.shortest_path_length(graph))
    for first, second in combinations(types, 2):  # types that nothing joins still need a distance
        steps[first][second] = steps[second][first] = steps[first].get(second, 3)
    found = nx.kamada_kawai_layout(graph, steps) if len(types) > 1 else {types[0]: (0, 0)}
    return np.array([found[name] for name in types], float)
