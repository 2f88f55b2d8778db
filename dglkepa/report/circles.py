"""Drawings of circles and patterns."""

from cmath import exp, pi

from dglkepa.data.labels import Labels
from dglkepa.report.shapes import Dot, Drawing, Label, Line, Point, arc, path, shortened
from dglkepa.structure.findings import Circle, Fact, Pattern

WIDTH, HEIGHT = 320, 190
CENTRE = complex(WIDTH / 2, HEIGHT / 2)
MAX_CORNERS = 12


def draw_circle(circle: Circle, labels: Labels) -> Drawing:
    """A circle of one relation. A long one is cut short, with a dotted arrow for the rest."""
    entities = circle.entities[:MAX_CORNERS]
    places = _corners(len(entities))
    if len(entities) == 1:
        (at,) = places
        lines = [
            Line(path("M", at - 7 - 7j, "C", at - 70 - 85j, at + 70 - 85j, at + 8 - 8j), "arrow")
        ]
    else:
        ends = zip(places, [*places[1:], places[0]], strict=True)
        lines = [Line(arc(start, end, 0.6 / len(places))[0], "arrow") for start, end in ends]
    if len(entities) < len(circle.facts):
        lines[-1] = Line(lines[-1].path, "arrow skipped")
    return Drawing(WIDTH, HEIGHT, circle.text(labels), lines, *_entities(entities, places, labels))


def draw_pattern(pattern: Pattern, labels: Labels) -> Drawing:
    """The pattern's example: its premises, and dashed, the fact that closes them."""
    conclusion = pattern.conclusion
    ends = [conclusion.head, conclusion.tail]
    via = [end for end in (pattern.premises[0].head, pattern.premises[0].tail) if end not in ends]
    styles = [(fact, "") for fact in pattern.premises] + [(conclusion, "closing")]
    return _draw_facts([ends[0], *via, ends[1]], styles, pattern.example(labels), labels)


def draw_mixed_circle(circle: Circle, labels: Labels) -> Drawing:
    styles = [(fact, "") for fact in circle.facts]
    return _draw_facts(circle.entities, styles, circle.text(labels), labels)


def _draw_facts(
    entities: list[str], facts: list[tuple[Fact, str]], description: str, labels: Labels
) -> Drawing:
    """Two or three entities, and a fact for each side, going round from the first entity."""
    pair = len(entities) == 2
    places = _corners(2) if pair else [CENTRE - 88 + 48j, CENTRE - 58j, CENTRE + 88 + 48j]
    dots, texts = _entities(entities, places, labels, below=not pair)
    lines = []
    for side, (fact, style) in enumerate(facts):
        start, end = places[side], places[(side + 1) % len(places)]
        bend = 0.3 if pair else 0
        forward = fact.head == entities[side]
        curve, middle = arc(start, end, bend) if forward else arc(end, start, -bend)
        lines.append(Line(curve, f"arrow {style}"))
        if pair:
            offset, anchor, cells = (14j if side else -14j), "middle", 40
        else:
            offset, anchor, cells = [(-9, "end", 14), (9, "start", 14), (-11j, "middle", 19)][side]
        name = shortened(labels.relation(fact.relation), cells)
        texts.append(Label(middle + offset, name, fact.relation, anchor, f"relation {style}"))
    return Drawing(WIDTH, HEIGHT, description, lines, dots, texts)


def _corners(count: int) -> list[Point]:
    """Clockwise round the centre."""
    if count == 1:
        return [CENTRE + 25j]
    if count == 2:
        return [CENTRE - 50, CENTRE + 50]
    return [CENTRE - 66j * exp(2j * pi * corner / count) for corner in range(count)]


def _entities(
    entities: list[str], places: list[Point], labels: Labels, below: bool = False
) -> tuple[list[Dot], list[Label]]:
    """Dots, with their names on the outside, or `below` the lower ones."""
    dots, texts = [], []
    for entity, at in zip(entities, places, strict=True):
        outward = (at - CENTRE) / abs(at - CENTRE)
        if abs(outward.real) < 0.1 or below:
            offset, anchor = (18j if outward.imag > 0 else -18j), "middle"
            room = 2 * min(at.real, WIDTH - at.real)
        else:
            offset, anchor = 11 * outward, "start" if outward.real > 0 else "end"
            room = min(at.real, WIDTH - at.real) - 11
        title = labels.whole(entity)
        dots.append(Dot(at, title))
        name = shortened(labels.short(entity), int(room / 6.8))
        texts.append(Label(at + offset, name, title, anchor))
    return dots, texts
