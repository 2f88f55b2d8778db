"""What `align` returns: named matches, and how good they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dglkepa.alignment.files import claimed_for_alignment, write_alignment
from dglkepa.alignment.matching import Matching
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.scoring import Figures, decoding_figures, verdict_figures
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links
from dglkepa.text import table


class Match(NamedTuple):
    """The verdict on one entity that had no known partner."""

    graph: int
    """1 or 2: the graph that `entity` is in."""
    entity: str
    verdict: str
    """ "match" or "no match"."""
    match: str | None
    confidence: float
    """The chance that `best_candidate` is the same thing as `entity`."""
    best_candidate: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """`matches` has every unmatched entity; `to_dict()` is what `align --json` prints."""

    pair: GraphPair
    matching: Matching
    test: Links
    decodings: dict[str, Figures]

    @classmethod
    def tested(cls, pair: GraphPair, matching: Matching, test: Links) -> Self:
        return cls(pair, matching, test, decoding_figures(pair, matching, test))

    @cached_property
    def matches(self) -> list[Match]:
        """The first graph's entities and then the second's, each by falling confidence."""
        return sorted(self._matches(), key=lambda row: (row.graph, -row.confidence, row.entity))

    def links(self) -> list[tuple[str, str]]:
        """The new matches, as pairs of names."""
        return [(row.entity, row.match) for row in self.matches if row.graph == 1 and row.match]

    def to_dict(self) -> dict[str, Any]:
        pair, matching = self.pair, self.matching
        recipe, known = matching.similarity.recipe, len(pair.known())
        return {
            **self.decodings[matching.decoding],
            **verdict_figures(pair, matching, self.test),
            "model": recipe.model,
            "decoding": matching.decoding,
            "propagation": recipe.propagation,
            "bootstrapping": recipe.bootstrapping,
            "threshold": matching.calibration.threshold,
            "entities": list(pair.sizes),
            "links": {"seeds": len(pair.seeds), "valid": len(pair.valid), "test": len(self.test)},
            "unmatched": [size - known for size in pair.sizes],
            "matches": len(self.links()),
            "decodings": self.decodings,
            "notes": list(pair.notes),
        }

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write matches.csv, matches.parquet and run.json."""
        with claimed_for_alignment(folder, overwrite):
            self.write(folder)

    def write(self, folder: str | PathLike[str]) -> None:
        """As `save`, for a caller that has claimed the folder."""
        columns = {name: [getattr(row, name) for row in self.matches] for name in Match._fields}
        shown = self.pair.left.display_names, self.pair.right.display_names
        if any(shown):
            columns["entity_name"] = [shown[row.graph - 1].get(row.entity) for row in self.matches]
            columns["best_candidate_name"] = [
                shown[2 - row.graph].get(row.best_candidate or "") for row in self.matches
            ]
        details = {
            "results": self.to_dict(),
            "recipe": self.matching.similarity.recipe.model_dump(),
        }
        write_alignment(Path(folder).expanduser(), columns, details)

    def __str__(self) -> str:
        found = self.to_dict()
        first, second = found["unmatched"]
        lines = [
            f"{found['matches']:,} new matches with a confidence of {found['threshold']:.2f} or "
            f"more, among {first:,} and {second:,} unmatched entities."
        ]
        if found["precision"] is not None:
            lines.append(
                f"On the {len(self.test):,} test links their precision is "
                f"{found['precision']:.3f} and their recall {found['recall']:.3f}."
            )
        if not len(self.pair.valid):
            lines.append("There are too few seeds to validate on, so confidences are rough.")
        headers = {
            "validation_hits@1": "Validation Hits@1",
            "hits@1": "Test Hits@1",
            "hits@10": "Hits@10",
            "mrr": "MRR",
            "hits@1_among_all": "Hits@1 among all",
        }
        keys = [key for key in headers if found[key] is not None]
        if keys:
            rows = (
                [name + " (used)" * (name == found["decoding"]), *map(figures.get, keys)]
                for name, figures in self.decodings.items()
            )
            lines += ["", table(["Decoding", *(headers[key] for key in keys)], rows)]
        return "\n".join(lines)

    __repr__ = __str__

    def _matches(self) -> Iterator[Match]:
        pair, matching = self.pair, self.matching
        names, accepted = (pair.left.entities, pair.right.entities), matching.accepted
        for side, is_open in enumerate(Pool.outside(pair.known(), pair.sizes)):
            for entity in np.flatnonzero(is_open):
                row = side * pair.sizes[0] + entity
                partner = matching.partner[row]
                best = names[1 - side][partner] if partner >= 0 else None
                verdict, match = ("match", best) if accepted[row] else ("no match", None)
                confidence = float(matching.confidence[row])
                yield Match(side + 1, names[side][int(entity)], verdict, match, confidence, best)
