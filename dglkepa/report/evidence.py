"""A triple's evidence as a small graph."""

from itertools import product

import networkx as nx

from dglkepa.data.labels import Fact, Labels
from dglkepa.report.shapes import Dot, Drawing, Label, Line, Point, arc, shortened
from dglkepa.rules.wording import Explanation

WIDTH = 780
_LEFT, _RIGHT, _ROW, _MARGIN = 160, WIDTH - 160, 84, 30


def draw_evidence(explanation: Explanation, labels: Labels) -> Drawing:
    """The triple as a dashed arrow from left to right. The facts of one reason lie above it and
    those of another below; up to two that join its own ends run beside it."""
    claim = explanation.fact
    places, bends = _layout(explanation)
    top = min([-_MARGIN / 2 - 20 * any(bends.values()), *(at.imag for at in places.values())])
    places = {entity: at + (_MARGIN - top) * 1j for entity, at in places.items()}
    lines, dots, texts = [], [], []
    for fact, bend in bends.items():
        start, end = places[fact.head], places[fact.tail]
        style = "closing" if fact == claim else ""
        if start == end:
            continue
        curve, middle = arc(start, end, bend if start.real < end.real else -bend)
        lines.append(Line(curve, f"arrow {style}"))
        name = shortened(labels.relation(fact.relation), int(min(40, abs(end - start) / 8.5)))
        texts.append(Label(middle - 9j, name, fact.relation, style=f"relation {style}"))
    level = places[claim.head].imag
    for entity, at in places.items():
        title, is_end = labels.whole(entity), at.imag == level
        dots.append(Dot(at, title, "root" * is_end))
        if is_end:
            offset, anchor = (-11, "end") if entity == claim.head else (11, "start")
            texts.append(Label(at + offset, shortened(labels.short(entity), 20), title, anchor))
        else:
            name = shortened(labels.short(entity), 20 if len(places) < 7 else 14)
            texts.append(Label(at + (17j if at.imag > level else -17j), name, title))
    height = max(level + 24 * any(bends.values()), *(at.imag for at in places.values())) + _MARGIN
    description = "; ".join(fact.text(labels) for fact in bends)
    return Drawing(WIDTH, height, description, lines, dots, texts)


def _layout(explanation: Explanation) -> tuple[dict[str, Point], dict[Fact, float]]:
    """Where the entities lie, and how far each fact that is drawn bends."""
    claim = explanation.fact
    places = {claim.tail: complex(_RIGHT), claim.head: complex(_LEFT)}
    bends, rows, taken = {claim: 0.0}, [-_ROW, _ROW], {(frozenset([claim.head, claim.tail]), 0.0)}
    for reason in explanation.evidence:
        graph = nx.Graph((fact.head, fact.tail) for fact in reason.premises)
        if new := [entity for entity in graph if entity not in places]:
            # A path through an entity of the other row would cross the triple.
            if not rows or any(places[each].imag for each in graph if each in places):
                continue
            steps = nx.shortest_path_length(graph, claim.head) if claim.head in graph else {}
            new.sort(key=lambda entity: steps.get(entity, 0))
            # Entities that only hang on the head take a row each, so that no arrow hides another.
            apart = len(new) > 1 and all(steps.get(entity) == 1 for entity in new)
            for group in ([[each] for each in new] if apart else [new])[: len(rows)]:
                row, gap = rows.pop(0), (_RIGHT - _LEFT) / (len(group) + 1)
                places |= {e: complex(_LEFT + gap * at, row) for at, e in enumerate(group, 1)}
        for fact, bend in product(reason.premises, (0.0, 0.06, -0.08)):
            slot = frozenset([fact.head, fact.tail]), bend
            if fact not in bends and slot not in taken and slot[0] <= places.keys():
                bends[fact] = bend
                taken.add(slot)
    return places, bends
