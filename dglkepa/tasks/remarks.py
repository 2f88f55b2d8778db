"""Added to a list of triples: reasons, and caution about entities that were never learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dglkepa.data.labels import Fact
from dglkepa.data.names import shown
from dglkepa.rules.wording import Explanation, Reason, Wording
from dglkepa.scoring.explanation import doubts_about, reasons_for
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.answers import Prediction, Predictions
from dglkepa.tasks.prediction import Predictor

_LIKELY = 0.2
"""A new fact with a lower probability is not offered as an alternative."""


def explained(found: Predictions, scorer: Scorer, for_heads: Sequence[bool | None]) -> Predictions:
    """Each answer with its reasons. `for_heads` says which end was asked for; None is both."""
    facts, words = scorer.facts, Wording(scorer.facts)

    def with_reasons(answer: Prediction, for_head: bool | None) -> Prediction:
        head, tail = facts.entities.id(answer.head), facts.entities.id(answer.tail)
        relation = facts.relations.id(answer.relation)
        ends = (head, relation, tail), (tail, relation + len(facts.relations), head)
        queries = [
            scorer.index.query(*each) for each in (ends if for_head is None else [ends[for_head]])
        ]
        return replace(
            answer,
            explanation=Explanation(words.fact(*ends[0]), reasons_for(scorer, queries, words)),
        )

    answers = [
        each if each.problem else with_reasons(each, end)
        for each, end in zip(found, for_heads, strict=True)
    ]
    return replace(found, answers=answers)


def with_doubts(found: Predictions, scorer: Scorer) -> Predictions:
    """Facts of the graph, each with what it lacks, and with what might stand in its place: the
    likeliest new tail, and its head's other tails in that relation."""
    facts, words = scorer.facts, Wording(scorer.facts)
    entity, relation = facts.entities.id, facts.relations.id
    triples = np.array(
        [(entity(each.head), relation(each.relation), entity(each.tail)) for each in found], int
    ).reshape(-1, 3)
    best, chances = Predictor(facts, scorer, 1).answers(*triples.T[:2])
    added = [doubts_about(scorer, fact, words) for fact in triples]
    for row, tail, chance in zip(best.query, best.entity, chances, strict=True):
        if chance >= _LIKELY:
            fact = words.fact(triples[row, 0], triples[row, 1], tail)
            text = f"the likeliest new fact is {words.text(fact)}"
            added[row].append(Reason("alternatives", text))
    for own, (head, number, tail) in zip(added, triples, strict=True):
        others = np.setdiff1d(scorer.index.answers_to(head, number), tail)
        if premises := [words.fact(head, number, other) for other in others[:2]]:
            more = f" and {len(others) - 2:,} more" * (len(others) > 2)
            text = f"the graph also has {words.text(*premises)}{more}"
            own.append(Reason("alternatives", text, premises))
        if rest := _other_facts(scorer, head, number, words):
            own.append(Reason("context", words.text(*rest), rest))
    answers = [
        replace(each, explanation=Explanation(words.fact(*fact), reasons))
        for each, fact, reasons in zip(found, triples, added, strict=True)
    ]
    return replace(found, answers=answers)


def _other_facts(scorer: Scorer, head: int, relation: int, words: Wording) -> list[Fact]:
    """Two facts of the head, in other relations."""
    index = scorer.index
    edges = np.arange(*index.entity_starts[head : head + 2])
    edges = edges[index.graph.edge_steps[edges] != relation][:2]
    return [words.fact(head, index.graph.edge_steps[at], index.answers[at]) for at in edges]


def with_caution(found: Predictions, unlearnt: np.ndarray) -> Predictions:
    """With no probability for the triples of `unlearnt` entities, and a note on those."""
    if not unlearnt.any() or not isinstance(found.answers, list):
        return found
    ids = found.facts.entities.ids
    ends = (name for each in found if not each.problem for name in (each.head, each.tail))
    names = dict.fromkeys(name for name in ends if unlearnt[ids[name]])
    if not names:
        return found
    answers = [
        replace(each, probability=None) if each.head in names or each.tail in names else each
        for each in found
    ]
    more = f" and {len(names) - 1:,} more" * (len(names) > 1)
    first = shown(next(iter(names)), found.facts.display_names)
    note = f"Training had no fact about {first}{more}. Those rows are guesses, with no probability."
    return replace(found, answers=answers, notes=(*found.notes, note))
