"""The parts of a drawing. The templates turn them into SVG, so names stay text."""

from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from dglkepa.text import printable

Point = complex
"""x + yj in pixels, with y downward."""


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


def shortened(name: str, cells: int) -> str:
    """`name` within `cells` columns. An IRI or a path keeps its end, which tells it from others."""
    text = printable(name)
    if cell_len(text) <= cells:
        return text
    if "/" in text and " " not in text:
        return "…" + set_cell_size(text[::-1], cells - 1).rstrip()[::-1]
    return set_cell_size(text, cells - 1).rstrip() + "…"
