"""The parts of a drawing. The templates turn them into SVG, so names stay text."""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len, set_cell_size

from dglkepa.text import printable

Point = complex
"""x + yj in pixels, with y downward."""
_GAP = 10
"""Between an entity's centre and the ends of its arrows."""


@dataclass(frozen=True)
class Label:
    at: Point
    text: str
    title: str = ""
    """The whole text, shown on hover."""
    anchor: str = "middle"
    style: str = ""


@dataclass(frozen=True)
class Line:
    path: str
    style: str = ""


@dataclass(frozen=True)
class Dot:
    at: Point
    title: str
    style: str = ""


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    description: str
    """For a reader who cannot see it."""
    lines: list[Line]
    dots: list[Dot]
    labels: list[Label]


def path(*parts: str | Point) -> str:
    """SVG path data from commands and points."""
    return " ".join(p if isinstance(p, str) else f"{p.real:.1f},{p.imag:.1f}" for p in parts)


def arc(start: Point, end: Point, bend: float) -> tuple[str, Point]:
    """A curve that bulges to the left by `bend` times its length, and its middle."""
    control = (start + end) / 2 - 1.6j * bend * (end - start)
    first, last = (at + _GAP * (control - at) / abs(control - at) for at in (start, end))
    return path("M", first, "Q", control, last), (first + 2 * control + last) / 4


def fitted(places: np.ndarray, width: float, height: float) -> np.ndarray:
    """Rows of x and y, stretched over a drawing, with room for a label at its edges."""
    low, high = places.min(axis=0), places.max(axis=0)
    centred = (places - (low + high) / 2) / np.maximum(high - low, 1e-6)
    return np.array([width, height]) / 2 + centred * [width - 200, height - 60]


def crowds(label: Label, other: Label, line_height: float) -> bool:
    apart = label.at - other.at
    width = 3.8 * (cell_len(label.text) + cell_len(other.text))
    return abs(apart.real) < width + 12 and abs(apart.imag) < line_height


def shortened(name: str, cells: int) -> str:
    """`name` within `cells` columns. An IRI or a path keeps its end, which tells it from others."""
    text = printable(name)
    if cell_len(text) <= cells:
        return text
    if "/" in text and " " not in text:
        return "…" + set_cell_size(text[::-1], cells - 1).rstrip()[::-1]
    return set_cell_size(text, cells - 1).rstrip() + "…"
