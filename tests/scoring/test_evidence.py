"""What every kind of evidence must do, and each kind against brute force."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.data.literals import LITERALS
from dglkepa.data.triples import Queries
from dglkepa.nn import TransD
from dglkepa.rules.mining import mine
from dglkepa.rules.wording import Wording
from dglkepa.scoring.evidence.base import log_scale
from dglkepa.scoring.learnt import Learnt
from dglkepa.scoring.pairs import Pairs
from dglkepa.scoring.reading import SOURCES, Reading
from dglkepa.scoring.scorer import Scorer
from tests.graphs import numbered

SIZE = 9
OF_THE_RELATION = ("usual answers", "anchors")
"""Columns that count all facts of a relation, and so say nothing of one."""


def literals(random):
    words = np.array(["red", "green", "round", "flat", "stone", "wooden"])
    rows = [
        (f"e{entity}", role, " ".join(random.choice(values, count)), role, "")
        for entity in range(1, SIZE)
        for role, values, count in [
            ("name", words, 1),
            ("description", words, 3),
            ("attribute", ["1", "2", "x"], 1),
        ]
    ]
    return pa.table(list(zip(*rows, strict=True)), schema=LITERALS)


@cache
def example(seed):
    """A fact, and a scorer with it and one without. No two facts join the same entities."""
    random = np.random.default_rng(seed)
    pairs = random.permutation(np.column_stack(np.triu_indices(SIZE, 1)))[:20]
    pairs = random.permuted(pairs, axis=1)
    facts = numbered(SIZE, 2, np.insert(pairs, 1, random.integers(2, size=20), axis=1))
    facts = replace(facts, literals=literals(random))
    torch.manual_seed(0)
    rules = mine(facts.index(facts.train).graph, 100)
    model, learnt = TransD(SIZE, 2, 4), Learnt(rules, reading=Reading(SOURCES))
    scorers = (Scorer(model, facts, facts.index(facts.train[skip:]), learnt) for skip in (0, 1))
    return facts.train[0].tolist(), *scorers


KINDS = [kind.name for kind in example(0)[1].evidence]


def columns(scorer, name, *query):
    (kind,) = (kind for kind in scorer.evidence if kind.name == name)
    asked = Queries(*np.array([query]).T)
    (row,) = kind.columns(Pairs.of(asked, scorer.index, scorer.index.has(asked))[0])
    return dict(zip(kind.names, row.tolist(), strict=True))


@pytest.mark.parametrize("name", KINDS)
@given(st.integers(0, 29), st.booleans())
def test_a_fact_is_no_evidence_for_itself(name, seed, for_head):
    (head, relation, tail), knowing, unaware = example(seed)
    query = (tail, relation + 2, head) if for_head else (head, relation, tail)
    if name == "roles" and not unaware.index.answers_to(*query[:2]).size:
        return  # the anchor's own role then counts toward the relation's, as one of many
    found, expected = (columns(each, name, *query) for each in (knowing, unaware))
    if name == "model":
        assert found["distance"] == expected["distance"]
        return  # the scorer keeps the model from known facts
    for column in found.keys() - OF_THE_RELATION:
        assert found[column] == pytest.approx(expected[column], abs=1e-4), column


@pytest.mark.parametrize("name", KINDS)
@given(st.integers(0, 29))
def test_reasons_rest_on_other_known_facts(name, seed):
    fact, scorer, _ = example(seed)
    (kind,), words = (kind for kind in scorer.evidence if kind.name == name), Wording(scorer.facts)
    others = {words.fact(*triple) for triple in scorer.facts.train[1:]}
    for reason in kind.reasons(scorer.index.query(*fact), words):
        assert reason.kind == name and reason.text and others.issuperset(reason.premises)


@given(st.integers(0, 29))
def test_who_is_joined_to_the_anchor_and_who_has_the_relation_already(seed):
    (anchor, relation, _), _, scorer = example(seed)
    known = scorer.facts.train[1:].tolist()
    linked, heads = set(), set()
    for entity in set(range(SIZE)) - {anchor}:
        near = columns(scorer, "common neighbours", anchor, relation, entity)
        if near["joined"] or near["joined the other way"]:
            linked.add(entity)
        if not columns(scorer, "popularity", entity, relation, anchor)["no answers"]:
            heads.add(entity)
    # The fact asked about is no evidence for itself.
    others = [fact for fact in known if fact[:2] != [anchor, relation]]
    assert linked == {t if h == anchor else h for h, _, t in others if anchor in (h, t)}
    assert heads == {h for h, r, t in known if r == relation and anchor not in (h, t)}


@given(st.integers(0, 29))
def test_columns_against_brute_force(seed):
    (head, relation, tail), _, scorer = example(seed)
    known = scorer.facts.train[1:].tolist()
    answers = [t for h, r, t in known if (h, r) == (head, relation)]

    def found(name):
        return columns(scorer, name, head, relation, tail)

    def traits(entity):
        return {("to", r, t) for h, r, t in known if h == entity} | {
            ("from", r, h) for h, r, t in known if t == entity
        }

    new = [(head, relation, t) for t in range(SIZE) if t not in answers]
    own, *field = scorer.model.triple_distances(
        torch.tensor([(head, relation, tail), *new])
    ).tolist()
    assert found("model")["gap to the best"] == pytest.approx(own - min(field), abs=1e-4)
    assert np.expm1(found("popularity")["answers"]) == pytest.approx(len(answers))

    holders = [[e for e in range(SIZE) if e != tail and each in traits(e)] for each in traits(tail)]
    confidences = [len(set(each) & set(answers)) / (len(each) + 5) for each in holders]
    assert found("shared facts")["total confidence"] == pytest.approx(
        log_scale(sum(confidences)), abs=1e-4
    )

    common = {e for *_, e in traits(head)} & {e for *_, e in traits(tail)}
    damped = sum(len(traits(each)) ** -0.5 for each in common)
    assert found("common neighbours")["two steps"] == pytest.approx(log_scale(damped), abs=1e-4)

    vectors = scorer.model.entities["embedding"]
    cosines = torch.cosine_similarity(vectors[answers], vectors[[tail]]).tolist()
    assert found("similar entities")["best cosine"] == pytest.approx(
        max(cosines, default=0), abs=1e-4
    )

    rows = scorer.evidence[-1].said.words.texts.toarray()
    like = rows[answers] @ rows[tail]
    assert found("shared words")["best cosine"] == pytest.approx(like.max(initial=0), abs=1e-4)
    around = [e for *_, e in traits(head)]
    assert found("neighbours' text")["mean cosine"] == pytest.approx(
        (rows[around] @ rows[tail]).sum() / max(1, len(around)), abs=1e-4
    )
    holders = [set(np.flatnonzero(rows[:, word])) - {tail} for word in np.flatnonzero(rows[tail])]
    confidence = sum(len(each & set(answers)) / (len(each) + 5) for each in holders)
    assert found("shared words")["total confidence"] == pytest.approx(
        log_scale(confidence), abs=1e-4
    )
