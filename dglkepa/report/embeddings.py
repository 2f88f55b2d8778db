"""A map of the entities, on which those with similar vectors lie together."""

from collections import Counter

import numpy as np
from scipy.spatial.distance import cdist

from dglkepa.data.facts import Facts
from dglkepa.data.labels import Labels
from dglkepa.report.shapes import Dot, Drawing, Label, crowds, fitted, shortened
from dglkepa.structure.arrays import Floats, Ids, incidence

WIDTH, HEIGHT = 1040, 560
MAX_POINTS, MAX_LABELS, COLOURS = 800, 70, 6
_NEIGHBOURS, _STEPS, _DOT = 10, 400, 8


def draw_map(facts: Facts, vectors: np.ndarray) -> tuple[Drawing, list[tuple[str, str]]]:
    """The best-connected entities, coloured by type or role; and the styles' meanings."""
    degrees = np.bincount(facts.train[:, ::2].ravel())
    shown = np.argsort(-degrees, kind="stable")[: min(MAX_POINTS, np.count_nonzero(degrees))]
    places = fitted(_apart(fitted(flatten(vectors[shown]), WIDTH, HEIGHT)), WIDTH, HEIGHT) @ [1, 1j]

    names = Labels.of(facts)
    roles = _roles(facts, shown, names)
    commonest = [role for role, _ in Counter(roles).most_common(COLOURS)]
    styles = {role: f"group{position}" for position, role in enumerate(commonest)}
    dots, labels = [], list[Label]()
    for entity, at, role in zip(shown, places.tolist(), roles, strict=True):
        name = facts.entities[entity]
        style = styles.get(role, f"group{COLOURS}")
        dots.append(Dot(at, f"{names.whole(name)}: {role}", f"point {style}"))
        label = Label(at - 11j, shortened(names.short(name), 22))
        if len(labels) < MAX_LABELS and not any(crowds(label, other, 34) for other in labels):
            labels.append(label)
    legend = [(style, role) for role, style in styles.items()]
    legend += [(f"group{COLOURS}", "other")] * (len(set(roles)) > COLOURS)
    return Drawing(WIDTH, HEIGHT, "A map of the entities' vectors", [], dots, labels), legend


def flatten(vectors: np.ndarray) -> Floats:
    """t-SNE into two dimensions, where each vector is drawn equally to its nearest by cosine."""
    count = len(vectors)
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    similarity = unit @ unit.T
    np.fill_diagonal(similarity, -np.inf)
    nearest = np.argsort(-similarity, axis=1)[:, : min(_NEIGHBOURS, 1 + count // 8)]
    near = np.zeros((count, count))
    np.put_along_axis(near, nearest, 1, axis=1)
    near = (near + near.T) / (2 * near.sum())

    places, speed = np.random.default_rng(0).normal(0, 1e-3, (count, 2)), np.zeros((count, 2))
    for step in range(_STEPS):
        kernel = 1 / (1 + cdist(places, places, "sqeuclidean"))
        # A stronger pull at first lets groups form before they are fenced in.
        pull = 4 if step < _STEPS // 4 else 1
        force = (pull * near - kernel / kernel.sum()) * kernel
        speed = 0.8 * speed + count / pull * (force @ places - force.sum(axis=1)[:, None] * places)
        places += speed
    return places


def _apart(places: Floats) -> Floats:
    """Nudges dots off each other, so that each can be seen and pointed at."""
    for _ in range(30):
        push = np.maximum(_DOT / np.maximum(cdist(places, places), 1) - 1, 0) / 4
        places = places + push.sum(axis=1)[:, None] * places - push @ places
    return places


def _roles(facts: Facts, entities: Ids, labels: Labels) -> list[str]:
    """Each entity's node type, or without types, its commonest place in a relation."""
    if facts.schema and not facts.candidates.is_everyone:
        node_types = list(facts.schema.node_counts)
        return [node_types[number] for number in facts.candidates.types[entities]]
    index = facts.index(facts.train)
    anchors, directed, sizes = index.queries()
    shape = len(facts.entities), 2 * len(facts.relations)
    counts = incidence(anchors.repeat(sizes), directed.repeat(sizes), shape)
    is_tail, relations = np.divmod(counts[entities].argmax(axis=1), len(facts.relations))
    return [
        f"{'end' if relation in facts.undirected else 'tail' if tail else 'head'} of "
        + labels.relation(facts.relations[relation])
        for tail, relation in zip(is_tail, relations, strict=True)
    ]
