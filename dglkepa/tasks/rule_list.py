"""A run's rules as a list to read."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from dglkepa.rules.mining import Rules
from dglkepa.rules.wording import Wording
from dglkepa.tasks.sheets import Columns, data_frame, write_sheet
from dglkepa.text import table


class Rule(NamedTuple):
    relation: str
    rule: str
    confidence: float
    """`support` / `cases`, drawn toward 0 where the cases are few."""
    support: int
    cases: int


class RuleList(list[Rule]):
    """It prints as a table."""

    notes = ()

    def to_dict(self) -> dict[str, Any]:
        return {"rules": [rule._asdict() for rule in self]}

    def columns(self) -> Columns:
        return {name: [getattr(rule, name) for rule in self] for name in Rule._fields}

    def to_pandas(self) -> Any:
        return data_frame(self.columns())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write a .csv, .tsv or .parquet file."""
        write_sheet(path, [self.columns()], overwrite)

    def __repr__(self) -> str:
        rows = [(*rule[2:], rule.rule) for rule in self]
        return (
            table(["confidence", "true", "cases", "rule"], rows) if rows else "No rules were found."
        )


def listed_rules(rules: Rules, words: Wording, relation: int | None, k: int | None) -> RuleList:
    """The surest first. One that was found from both ends is listed once, with the surer counts."""
    directed, found = (
        np.repeat(np.arange(len(rules.starts) - 1), np.diff(rules.starts)),
        dict[str, Rule](),
    )
    numbers, confidences = directed % len(words.facts.relations), rules.confidences
    for at in np.argsort(-confidences, kind="stable").tolist():
        if len(found) == k:
            break
        if relation in (None, numbers[at]):
            text, (_, cases, true) = (
                words.rule(directed[at], rules.steps[at]),
                rules.counts[at].tolist(),
            )
            found.setdefault(
                text,
                Rule(words.facts.relations[numbers[at]], text, float(confidences[at]), true, cases),
            )
    return RuleList(found.values())
