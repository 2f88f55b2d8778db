"""Lists for a person to accept or reject, and the files that their decisions download as."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from dglkepa.data.labels import Labels
from dglkepa.report.evidence import draw_evidence
from dglkepa.report.shapes import Drawing

if TYPE_CHECKING:
    from dglkepa.tasks.answers import Predictions


@dataclass(frozen=True)
class Item:
    ids: Sequence[str]
    """What a downloaded file names it by."""
    names: Sequence[str]
    """What the page shows for each of `ids`."""
    value: float
    evidence: Sequence[str]
    remark: str = ""
    drawing: Drawing | None = None
    decision: str = ""
    """ "accept" or "reject", from an earlier review."""


@dataclass(frozen=True)
class Listing:
    id: str
    title: str
    about: str
    header: Sequence[str]
    """For an item's names, and last for its value."""
    items: Sequence[Item]


@dataclass(frozen=True)
class Download:
    name: str
    header: Sequence[str]
    takes: dict[str, list[str]]
    """For each "LISTING DECISION" whose items it holds, the cells that follow their ids."""
    about: str


@dataclass(frozen=True)
class Review:
    listings: list[Listing] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)
    command: str = ""
    """The one that takes the downloads."""

    @property
    def key(self) -> str:
        """The browser keeps decisions under it, apart from those on other pages."""
        ids = sorted([*item.ids] for each in self.listings for item in each.items)
        return hashlib.sha256(json.dumps(ids).encode()).hexdigest()[:16]

    def halved(self) -> "Review | None":
        """With the first half of each listing's open items, if that is fewer."""
        if not any(not item.decision for each in self.listings for item in each.items):
            return None
        listings = []
        for each in self.listings:
            half = sum(not item.decision for item in each.items) // 2
            kept = [item for item in each.items if not item.decision][:half]
            about = each.about.removesuffix(_CUT) + _CUT
            decided = [item for item in each.items if item.decision]
            listings.append(replace(each, items=kept + decided, about=about))
        return replace(self, listings=listings)


_CUT = " The list is cut short to keep this file small."


def review_of_facts(missing: "Predictions", doubtful: "Predictions") -> Review:
    triple = ["head", "relation", "tail"]
    listings = [
        _triples("missing", "Missing facts", missing, "Accept those that are true."),
        _triples("doubtful", "Doubtful facts", doubtful, "Reject those that are false."),
    ]
    labelled = {"missing accept": ["yes"], "missing reject": ["no"], "doubtful reject": ["no"]}
    downloads = [
        Download(
            "facts.csv",
            [*triple, "label"],
            labelled,
            "Accepted facts to add, and rejected ones, which are not offered again.",
        ),
        Download("remove.csv", triple, {"doubtful reject": []}, "Rejected facts of the graph."),
    ]
    return Review(
        listings, downloads, "dglkepa update RUN facts.csv --remove remove.csv --out RUN2"
    )


def _triples(id: str, title: str, found: "Predictions", advice: str) -> Listing:
    labels, items = Labels.of(found.facts), []
    has_probabilities = any(each.probability is not None for each in found)
    for each in found:
        value = each.probability if has_probabilities else each.score
        if value is not None and each.explanation:
            items.append(
                Item(
                    (each.head, each.relation, each.tail),
                    (
                        labels.short(each.head),
                        labels.relation(each.relation),
                        labels.short(each.tail),
                    ),
                    value,
                    [f"{reason.heading}: {reason.text}" for reason in each.explanation.evidence],
                    "few facts" * bool(each.few_facts),
                    draw_evidence(each.explanation, labels),
                )
            )
    header = ["Head", "Relation", "Tail", "Probability" if has_probabilities else "Score"]
    return Listing(id, title, " ".join([advice, *_without_options(found.notes)]), header, items)


def _without_options(notes: Iterable[str]) -> Iterable[str]:
    """A reader of the page has no command line to change."""
    return (note.partition(" --")[0] for note in notes)
