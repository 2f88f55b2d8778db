"""What the findings do to a model that needs h + r = t, and what helps.

A model is recommended only for what docs/results.md shows of it.
"""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from dglkepa.structure.findings import Advice, Hierarchy, Pattern, Relation
from dglkepa.structure.relations import SYMMETRIC

NOTABLE = 0.05
"""The share of a relation's triples from which its circles or shortcuts are worth a warning."""


def advise(
    relations: Mapping[str, Relation],
    hierarchies: Mapping[str, Hierarchy],
    patterns: Mapping[str, list[Pattern]],
) -> list[Advice]:
    advice = []
    for topic, names, text in _candidates(relations, hierarchies, patterns):
        concerned = set(names)
        if concerned:
            advice.append(Advice(topic, [name for name in relations if name in concerned], text))
    nothing = "Nothing found here forces plain translation to collapse. Try transe as a baseline."
    return advice or [Advice("No obstacles", [], nothing)]


def _candidates(
    relations: Mapping[str, Relation],
    hierarchies: Mapping[str, Hierarchy],
    patterns: Mapping[str, list[Pattern]],
) -> Iterator[tuple[str, Iterable[str], str]]:
    stored_once = [name for name, relation in relations.items() if relation.looks_undirected]
    yield (
        "Relations that look undirected",
        stored_once,
        "Each pair is stored once, and its direction seems only to follow the order of some list "
        "of ids. A model would learn that order. If these hold both ways, add "
        f"--undirected {shlex.quote(','.join(stored_once))}",
    )
    symmetric = {
        name
        for name, relation in relations.items()
        if relation.triples
        and (relation.undirected or 2 * relation.mutual_pairs >= SYMMETRIC * relation.triples)
    }
    yield (
        "Symmetric relations",
        symmetric,
        "Plain translation collapses these: a fact and its reverse force r = 0 and make their two "
        "entities equal. The default model, transr-pa, can start them as reflections, which helps "
        "where they hold many of the facts. The other -pa models cannot, and gain less or nothing.",
    )
    yield (
        "Circles within a relation",
        (
            name
            for name, relation in relations.items()
            if name not in symmetric and relation.triples_on_circles > NOTABLE * relation.triples
        ),
        "Plain translation collapses these: the steps round a self-loop, a mutual pair or a ring "
        "must add up to nothing, which forces r = 0. A -pa model can hold such circles, but has "
        "not been seen to predict them better.",
    )
    yield (
        "Hierarchies with shortcuts",
        (
            name
            for name, hierarchy in hierarchies.items()
            if hierarchy.shortcuts > NOTABLE * relations[name].triples
        ),
        "Plain translation collapses these: one step must go as far as two, which forces r = 0. "
        "In practice a -pa model predicts them only a little better. The scorer's rules can follow "
        "the two steps.",
    )
    inverses = [_relations(pattern) for pattern in patterns["inverse_pairs"]]
    partners = Counter(name for pair in inverses for name in pair)
    yield (
        "Relations with the same inverse",
        (name for pair in inverses for name, other in (pair, pair[::-1]) if partners[other] > 1),
        "Plain translation makes a relation the negative of its inverse, so it cannot tell apart "
        "two that have the same one. A matrix for each relation, as in transr and transr-pa, "
        "can.",
    )
    yield (
        "Inverse pairs",
        partners,
        "A held-out fact of these can often be read off its inverse in the training set, so high "
        "test scores on them say little about a model.",
    )
    yield (
        "Relations that share their pairs",
        (name for pattern in patterns["shared_pairs"] for name in _relations(pattern)),
        "Plain translation forces two relations between the same pair to be equal. The default "
        "model does not, since it maps entities for each relation. Nor does TransEdge, which makes "
        "a translation for each edge.",
    )
    yield (
        "Triangles",
        (name for pattern in patterns["triangles"] for name in _relations(pattern)),
        "Plain translation makes each side of a triangle the sum of the other two. That predicts "
        "a missing side, but a relation that is in several triangles, or twice in one, is pulled "
        "toward another relation or toward 0. The default model, transr-pa, does better on these, "
        "and the scorer's rules can follow the other two sides.",
    )
    yield (
        "To-many relations",
        (name for name, relation in relations.items() if relation.cardinality != "1-1"),
        "TransE pulls all the answers to one query onto one point. TransH, TransR and TransD need "
        "not, since they map entities for each relation.",
    )
    yield (
        "Possible errors",
        (name for name, hierarchy in hierarchies.items() if hierarchy.order_breakers),
        "A few triples run against the order of these hierarchies. Check them before you train: "
        "each, or another triple on its circle, is likely to be wrong.",
    )


def _relations(pattern: Pattern) -> list[str]:
    return [pattern.relation, *(step.relation for step in pattern.steps)]
