"""What the page shows of an alignment, or of a graph's duplicates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dglkepa.alignment.review import MOST_MATCHES, Proposal
from dglkepa.report.review import Download, Item, Listing, Review

if TYPE_CHECKING:
    from dglkepa.alignment.duplicates.result import Duplicates

_HEADER = "First", "Second", "Confidence"
_DECISIONS = {"yes": "accept", "no": "reject", None: ""}


def alignment_context(results: dict[str, Any], proposals: Sequence[Proposal]) -> dict[str, Any]:
    items = [
        Item(
            (each.first, each.second),
            (each.first_name or each.first, each.second_name or each.second),
            each.confidence,
            each.evidence,
            "below the threshold" * (each.verdict == "no match"),
            decision=_DECISIONS[each.review],
        )
        for each in proposals
    ]
    about = (
        "Accept the pairs that are the same thing. After the matches come the pairs that fell just "
        "short of the threshold."
    )
    about += f" Only the {MOST_MATCHES:,} least sure are here." * (
        results["matches"] > MOST_MATCHES
    )
    takes = {"matches accept": ["yes"], "matches reject": ["no"]}
    download = Download("reviewed.csv", ["first", "second", "label"], takes, "Every decision.")
    figures = {"new matches": f"{results['matches']:,}", "threshold": f"{results['threshold']:.2f}"}
    for key in "precision", "recall", "f1":
        if results.get(key) is not None:
            figures[f"{key.replace('f1', 'F1')} on the test links"] = f"{results[key]:.3f}"
    return {
        "about": "Matches between graphs of {:,} and {:,} entities".format(*results["entities"]),
        "figures": figures,
        "review": Review(
            [Listing("matches", "Matches", about, _HEADER, items)],
            [download],
            "dglkepa align KG1 KG2 --reviewed reviewed.csv --out RUN2",
        ),
    }


def duplicates_context(found: "Duplicates") -> dict[str, Any]:
    names = found.facts.display_names
    items = [
        Item(
            ends := (each.first, each.second),
            [names.get(end, end) for end in ends],
            each.confidence,
            each.evidence,
        )
        for each in found.duplicates[:MOST_MATCHES]
    ]
    about = "Accept the pairs that are one entity. Only those are merged."
    about += f" These are the surest {len(items):,}." * (len(found) > len(items))
    takes: dict[str, list[str]] = {"duplicates accept": []}
    return {
        "about": f"Duplicates in a graph of {len(found.facts.entities):,} entities",
        "figures": {"pairs found": f"{len(found):,}"},
        "review": Review(
            [Listing("duplicates", "Duplicates", about, _HEADER, items)],
            [Download("duplicates.csv", ["first", "second"], takes, "The accepted pairs.")],
            "dglkepa duplicates DATA --reviewed duplicates.csv --merged merged.csv",
        ),
    }
