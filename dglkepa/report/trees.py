"""A drawing of the top of a hierarchy."""

import heapq

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.labels import Labels
from dglkepa.report.shapes import Dot, Drawing, Label, Line, Point, path, shortened
from dglkepa.structure.hierarchies import Order

MAX_ENTITIES, MAX_CHILDREN, MAX_LEVEL = 20, 3, 4
_COLUMN, _ROW, _MARGIN = 170, 32, complex(80, 54)


def draw_hierarchy(order: Order, facts: Facts, labels: Labels) -> Drawing:
    """The root with most below it, at the left, and its largest branches."""
    weights = order.weights()
    tree = _largest_branches(order, weights)
    places: dict[int, Point] = {}
    rows = _place(next(iter(tree)), 0, 0, tree, places)
    lines = [
        Line(_branch(places[parent], places[child]), "branch")
        for parent, children in tree.items()
        for child in children
    ]
    lines += [Line(curve, "shortcut") for curve in _shortcut(order, tree, places)]
    dots, texts = [], []
    for node, at in places.items():
        name = facts.entities[order.entities[node]]
        title, shown = labels.whole(name), labels.short(name)
        dots.append(Dot(at, title, "" if order.levels[node] else "root"))
        if tree[node]:
            texts.append(Label(at - 15j, shortened(shown, 22), title))
        else:
            hidden = f" +{weights[node] - 1:,}" if weights[node] > 1 else ""
            texts.append(Label(at + 11, shortened(shown, 20) + hidden, title, "start"))
    deepest = int(order.levels[list(tree)].max())
    texts += [
        Label(complex(_MARGIN.real + level * _COLUMN, 10), f"level {level}", style="axis")
        for level in range(deepest + 1)
    ]
    size = _MARGIN + complex(deepest * _COLUMN + 190, (rows - 0.25) * _ROW)
    description = f"The largest branches of {labels.relation(facts.relations[order.relation])}"
    return Drawing(size.real, size.imag, description, lines, dots, texts)


def _largest_branches(order: Order, weights: np.ndarray) -> dict[int, list[int]]:
    """The children of each entity that is drawn, the root first."""
    below_root = np.flatnonzero(order.levels)
    parents = order.parents[order.way_up()[below_root]]
    tree: dict[int, list[int]] = {}
    waiting = [(0, int(np.argmax(weights)), -1)]
    while waiting and len(tree) < MAX_ENTITIES:
        _, node, parent = heapq.heappop(waiting)
        tree[node] = []
        if parent >= 0:
            tree[parent].append(node)
        if order.levels[node] < MAX_LEVEL:
            children = below_root[parents == node]
            for child in children[np.argsort(-weights[children], kind="stable")[:MAX_CHILDREN]]:
                heapq.heappush(waiting, (-int(weights[child]), int(child), node))
    return tree


def _place(
    node: int, level: int, row: int, tree: dict[int, list[int]], places: dict[int, Point]
) -> int:
    """Gives each leaf a row from `row` on, and centres parents. Returns the next free row."""
    end = row if tree[node] else row + 1
    for child in tree[node]:
        end = _place(child, level + 1, end, tree, places)
    places[node] = _MARGIN + complex(level * _COLUMN, (row + end - 1) / 2 * _ROW)
    return end


def _branch(parent: Point, child: Point) -> str:
    return path("M", parent, "C", parent + _COLUMN / 2, child - _COLUMN / 2, child)


def _shortcut(order: Order, tree: dict[int, list[int]], places: dict[int, Point]) -> list[str]:
    """A triple, if there is one, from a drawn entity to a drawn ancestor above its parent."""
    ancestors: dict[int, list[int]] = {next(iter(tree)): []}
    for parent, children in tree.items():
        ancestors.update({child: [*ancestors[parent], parent] for child in children})
    rows = np.isin(order.children, list(tree)) & np.isin(order.parents, list(tree))
    pairs = zip(order.children[rows].tolist(), order.parents[rows].tolist(), strict=True)
    ends = [(places[low], places[high]) for low, high in pairs if high in ancestors[low][:-1]]
    # The lowest on the page, since its curve can sag clear of the branches.
    ends.sort(key=lambda pair: (-pair[0].imag, pair[0].real - pair[1].real))
    return [
        path("M", high, "Q", complex(high.real + 40, max(low.imag, high.imag) + _ROW), low)
        for low, high in ends[:1]
    ]
