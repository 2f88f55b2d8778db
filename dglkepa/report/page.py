"""The page's text, from templates that escape every value."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from typing import Any

import jinja2

from dglkepa import __version__
from dglkepa.report.circles import draw_circle, draw_mixed_circle, draw_pattern
from dglkepa.report.schema import draw_schema, edge_type_counts
from dglkepa.report.shapes import shortened
from dglkepa.report.trees import draw_hierarchy
from dglkepa.structure import Circle, Structures
from dglkepa.structure.wording import PATTERN_TITLES, counted, hierarchy_figures
from dglkepa.text import printable


def template() -> jinja2.Template:
    script = (files("dglkepa.report") / "review.js").read_bytes()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dglkepa", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Control characters are spelled out, as in the terminal. Markup is left alone.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(number="{:,}".format, rate="{:.3f}".format, shortened=shortened)
    environment.globals.update(
        version=__version__,
        # The page's policy lets the browser run this script and no other.
        script=script.decode(),
        script_hash=b64encode(hashlib.sha256(script).digest()).decode(),
        counted=counted,
        pattern_titles=PATTERN_TITLES,
        hierarchy_figures=hierarchy_figures,
        draw_circle=draw_circle,
        draw_mixed_circle=draw_mixed_circle,
        draw_pattern=draw_pattern,
        draw_hierarchy=draw_hierarchy,
    )
    return environment.get_template("page.html")


def graph_context(found: Structures) -> dict[str, Any]:
    examples = found.multi_relation_circles.examples
    pairs, triangles = ([c for c in examples if len(c.facts) == size] for size in (2, 3))
    facts = found.selection.facts
    edge_types = edge_type_counts(facts, found.selection.triples)
    sizes = facts.schema.node_counts if facts.schema else {}
    return {
        "title": "Knowledge graph",
        "about": "The types, circles and hierarchies of a knowledge graph",
        "found": found,
        "facts": facts,
        "edge_types": edge_types,
        "schema": edge_types and draw_schema(edge_types, sizes, found.labels),
        "circles": _commonest_circles(found),
        "mixed_examples": pairs[: 3 - len(triangles[:2])] + triangles[: 3 - len(pairs[:1])],
    }


def _commonest_circles(found: Structures) -> list[tuple[Circle, str]]:
    """Examples with their captions: the commonest of each kind, then the next of each, and on."""
    kinds: list[list[tuple[int, Circle]]] = [[], [], []]
    for relation in found.relations.values():
        for circle in relation.circles:
            kind = min(len(circle.facts), 3) - 1
            count = (relation.self_loops, relation.mutual_pairs, relation.ring_triples)[kind]
            kinds[kind].append((count, circle))
    ranked = [
        (rank, circle, _caption(circle, count))
        for examples in kinds
        for rank, (count, circle) in enumerate(sorted(examples, key=lambda item: -item[0]))
    ]
    return [(circle, caption) for _, circle, caption in sorted(ranked, key=lambda item: item[0])]


def _caption(circle: Circle, count: int) -> str:
    length = len(circle.facts)
    if length < 3:
        return counted(count, "self-loop" if length == 1 else "mutual pair")
    return f"A ring of {length:,}; {counted(count, 'triple')} on rings of 3 or more"
