"""An analysis as plain text."""

from collections.abc import Callable, Iterator, Sequence
from textwrap import fill, indent

from dglkepa.data.labels import Labels
from dglkepa.structure.findings import (
    Findings,
    Hierarchy,
)
from dglkepa.text import printable, table

PATTERN_TITLES = {
    "inverse_pairs": "Inverse pairs",
    "shared_pairs": "Relations that share their pairs",
    "triangles": "Triangles",
}
_SHAPES = {"chain": "a chain", "tree": "a tree", "dag": "a many-parent hierarchy"}
_NAMES_SHOWN = 5


def counted(count: int, noun: str, plural: str = "", sampled: bool = False) -> str:
    about = "about " if sampled else ""
    return f"{about}{count:,} {noun if count == 1 else plural or noun + 's'}"


def summary(found: Findings, top: int) -> str:
    sizes = (
        f"{counted(found.triples, 'triple')}, {counted(found.entities, 'entity', 'entities')}, "
        f"{counted(len(found.relations), 'relation')}"
    )
    sections = {
        "Relations": _relations(found, 2 * top),
        "One-relation circles": _one_relation_circles(found, top),
        "Multi-relation circles": _multi_relation_circles(found, top),
        "Hierarchies": _hierarchies(found, top),
        "Advice": _advice(found),
    }
    parts = [f"{title}\n" + indent("\n".join(lines), "  ") for title, lines in sections.items()]
    return "\n\n".join(["\n".join([sizes, *map(printable, found.notes)]), *parts])


def _more(total: int, shown: int) -> list[str]:
    return [f"... and {total - shown:,} more"] if total > shown else []


def _first(names: Sequence[str], show: Callable[[str], str]) -> str:
    shown = ", ".join(map(show, names[:_NAMES_SHOWN]))
    return " ".join([shown, *_more(len(names), _NAMES_SHOWN)])


def _relations(found: Findings, top: int) -> Iterator[str]:
    header = ("triples", "cardinality", "symmetry", "on circles", "kind", "relation")
    yield table(
        header,
        (
            (
                r.triples,
                r.cardinality,
                r.symmetry,
                r.triples_on_circles,
                r.kind or None,
                found.labels.relation(name),
            )
            for name, r in list(found.relations.items())[:top]
        ),
    )
    yield from _more(len(found.relations), top)


def _one_relation_circles(found: Findings, top: int) -> Iterator[str]:
    circular = [item for item in found.relations.items() if item[1].triples_on_circles]
    if not circular:
        yield "None."
        return
    yield (
        f"{counted(found.triples_on_circles, 'triple')} on circles, "
        f"with {counted(found.self_loops, 'self-loop')}."
    )
    circular.sort(key=lambda item: -item[1].triples_on_circles)
    for name, relation in circular[:top]:
        counts = (
            (relation.self_loops, "self-loop", ""),
            (relation.mutual_pairs, "mutual pair", ""),
            (relation.ring_triples, "triple on a longer ring", "triples on longer rings"),
        )
        listed = ", ".join(counted(*count) for count in counts if count[0])
        yield f"{found.labels.relation(name)}: {listed}"
        yield from (f"    {circle.text(found.labels)}" for circle in relation.circles)
    yield from _more(len(circular), top)


def _multi_relation_circles(found: Findings, top: int) -> Iterator[str]:
    circles = found.multi_relation_circles
    if not circles.examples and not any(found.pattern_totals.values()):
        yield "None."
        return
    yield (
        f"{counted(circles.pairs, 'directed circle')} of two entities, and "
        f"{'about ' * circles.sampled}{circles.triangles:,} of three."
    )
    for length in 2, 3:
        examples = [circle for circle in circles.examples if len(circle.facts) == length]
        yield from (f"    {circle.text(found.labels)}" for circle in examples[: min(top, 3)])
    for kind, total in found.pattern_totals.items():
        if total:
            yield f"{PATTERN_TITLES[kind]}: {total:,}"
            shown = getattr(found, kind)[:top]
            for pattern in shown:
                yield f"    {pattern.rule_text(found.labels)}; {pattern.frequency}"
                yield f"        e.g. {pattern.example(found.labels)}"
            yield from (f"    {line}" for line in _more(total, len(shown)))


def _hierarchies(found: Findings, top: int) -> Iterator[str]:
    if not found.hierarchies:
        yield "None."
    for name, hierarchy in list(found.hierarchies.items())[:top]:
        yield f"{found.labels.relation(name)}: {hierarchy_figures(hierarchy)}"
        yield from (f"    {line}" for line in _hierarchy(hierarchy, found.labels, top))
    yield from _more(len(found.hierarchies), top)


def hierarchy_figures(hierarchy: Hierarchy) -> str:
    return (
        f"{_SHAPES[hierarchy.shape]} of {counted(len(hierarchy.levels), 'entity', 'entities')} "
        f"and depth {hierarchy.depth:,}, with {counted(len(hierarchy.roots), 'root')} and "
        f"{counted(hierarchy.shortcuts, 'shortcut', sampled=hierarchy.sampled)} "
        f"(transitivity {'about ' * hierarchy.sampled}{hierarchy.transitivity:.3f})"
    )


def _hierarchy(hierarchy: Hierarchy, labels: Labels, top: int) -> Iterator[str]:
    yield f"roots: {_first(hierarchy.roots, labels.entity)}"
    ends = {end for fact in hierarchy.longest_chain for end in (fact.head, fact.tail)}
    chain = [labels.entity(end) for end in sorted(ends, key=hierarchy.levels.__getitem__)]
    if len(chain) > 2 * _NAMES_SHOWN:
        chain[_NAMES_SHOWN:-2] = ["..."]
    yield f"longest chain, from its root: {' > '.join(chain)}"
    for fact in hierarchy.shortcut_examples[:1]:
        yield f"a shortcut: {fact.text(labels)}"
    yield from (f"breaks the order: {fact.text(labels)}" for fact in hierarchy.order_breakers[:top])
    yield from _more(len(hierarchy.order_breakers), top)


def _advice(found: Findings) -> Iterator[str]:
    for advice in found.advice:
        yield f"{advice.topic}: {_first(advice.relations, found.labels.relation)}".removesuffix(
            ": "
        )
        text = fill(printable(advice.text), 90, break_long_words=False, break_on_hyphens=False)
        yield indent(text, "    ")
