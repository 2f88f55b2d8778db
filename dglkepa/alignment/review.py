"""The pairs of an alignment that a person should look at."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

MOST_MATCHES, MOST_NEAR_MISSES = 2000, 300


@dataclass(frozen=True)
class Proposal:
    first: str
    second: str
    first_name: str | None
    second_name: str | None
    confidence: float
    verdict: str
    """As in matches.csv."""
    review: str | None
    """ "yes" or "no", from an earlier review."""
    evidence: list[str] = field(default_factory=list)


def to_review(matches: pa.Table) -> list[Proposal]:
    """From the table of matches: the least sure matches, the pairs that came nearest to being
    one, and every pair that is reviewed already. The surest come first."""
    matches = matches.filter(pc.field("best_candidate").is_valid())
    is_open = pc.field("review").is_null() if "review" in matches.schema.names else pc.scalar(True)
    is_match = pc.field("verdict") == "match"
    parts = (
        (matches.filter(~is_open), len(matches)),
        (matches.filter(is_open & is_match).sort_by("confidence"), MOST_MATCHES),
        (
            matches.filter(is_open & ~is_match).sort_by([("confidence", "descending")]),
            MOST_NEAR_MISSES,
        ),
    )
    found: dict[tuple[str, str], Proposal] = {}
    for table, most in parts:
        most += len(found)
        for row in table.slice(0, 2 * most).to_pylist():  # a pair may stand once for each graph
            ends = ("entity", "best_candidate")[:: 1 if row["graph"] == 1 else -1]
            pair, names = (row[ends[0]], row[ends[1]]), [row.get(f"{end}_name") for end in ends]
            if pair not in found and len(found) < most:
                verdict = row["confidence"], row["verdict"], row.get("review")
                found[pair] = Proposal(*pair, names[0], names[1], *verdict)
    return sorted(found.values(), key=lambda each: -each.confidence)
