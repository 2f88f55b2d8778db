"""Added to a list of triples: reasons, and caution about entities that were never learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dglkepa.data.names import shown
from dglkepa.rules.wording import Explanation, Wording
from dglkepa.scoring.explanation import reasons_for
from dglkepa.scoring.scorer import Scorer
from dglkepa.tasks.answers import Prediction, Predictions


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
