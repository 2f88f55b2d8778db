"""What `align` returns: named matches, and how good they are."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.alignment.correspondences import Correspondence, matched_attributes, matched_relations
from dglkepa.alignment.exchange import mappings_of
from dglkepa.alignment.explanation import Explainer, MatchReason
from dglkepa.alignment.files import claimed_for_alignment, write_alignment
from dglkepa.alignment.matching import Matching
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.review import Proposal, to_review
from dglkepa.alignment.scoring import Figures, verdict_figures
from dglkepa.alignment.tables import Verdicts, relations_table
from dglkepa.data.alignment import GraphPair
from dglkepa.data.alignment_links import Links, ScoredLinks
from dglkepa.data.names import Names
from dglkepa.lexical.model import TextModel
from dglkepa.tasks.sheets import data_frame
from dglkepa.text import table

_DECODINGS = (
    "`nearest` takes the most similar entity, `csls` discounts those that are near to many, and "
    "`sinkhorn` favours one partner each."
)


class Match(NamedTuple):
    """The verdict on one entity that had no known partner."""

    graph: int
    """1 or 2: the graph that `entity` is in."""
    entity: str
    verdict: str
    """ "match" or "no match"; or "refused", in a further row for each pair refused in review."""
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
    is_complete: bool
    """Whether the test links are all the true links of their node types."""
    decodings: dict[str, Figures]
    text_model: TextModel | None

    @cached_property
    def matches(self) -> list[Match]:
        """The first graph's entities and then the second's, each by falling confidence."""
        return list(map(Match, *(self._table[name].to_pylist() for name in Match._fields)))

    def links(self) -> list[tuple[str, str]]:
        """The new matches and the reviewed ones, as pairs of names, by falling confidence."""
        left, right = self.pair.left.entities, self.pair.right.entities
        return [(left[a], right[b]) for a, b in self._links.links().tolist()]

    @cached_property
    def relations(self) -> list[Correspondence]:
        """The relations, and then the attributes, that correspond."""
        links = np.r_[self.pair.known(), self.matching.found.links()]
        values = self.matching.similarity.prior.values
        return matched_relations(self.pair, links) + (
            matched_attributes(values, links) if values else []
        )

    def explain(self, first: str, second: str) -> list[MatchReason]:
        """What an entity of the first graph has in common with one of the second."""
        link = [[Names(self.pair.left).entity(first), Names(self.pair.right).entity(second)]]
        return self._explainer.reasons(np.array(link))[0]

    @cached_property
    def proposals(self) -> list[Proposal]:
        """The pairs that the report offers for review, with their evidence."""
        found, left, right = to_review(self._table), self.pair.left, self.pair.right
        links = [(left.entities.id(each.first), right.entities.id(each.second)) for each in found]
        reasons = self._explainer.reasons(np.array(links, int).reshape(-1, 2))
        return [
            replace(each, evidence=list(map(str, own)))
            for each, own in zip(found, reasons, strict=True)
        ]

    def to_pandas(self, explain: bool = False) -> Any:
        """What matches.parquet holds."""
        return data_frame((self._explained() if explain else self._table).to_pydict())

    def to_dict(self) -> dict[str, Any]:
        pair, matching = self.pair, self.matching
        recipe, prior = matching.similarity.recipe, matching.similarity.prior
        return {
            **self.decodings[matching.decoding],
            **verdict_figures(pair, matching, self.test, self.is_complete),
            "names": recipe.names,
            "weights": {kind: round(weight, 3) for kind, weight in prior.weights.items()},
            "text_model": recipe.text_model,
            "model": recipe.model,
            "decoding": matching.decoding,
            "propagation": recipe.propagation,
            "bootstrapping": recipe.bootstrapping,
            "threshold": matching.calibration.threshold,
            "confidence_from": matching.calibration.fitted_on,
            "entities": list(pair.sizes),
            "links": {"seeds": len(pair.seeds), "valid": len(pair.valid), "test": len(self.test)},
            "reviewed": {"confirmed": len(pair.confirmed), "refused": len(pair.refused)},
            "unmatched": [int(each.sum()) for each in Pool.outside(pair.known(), pair.sizes)],
            "matches": len(matching.found),
            "decodings": self.decodings,
            "relations": [each._asdict() for each in self.relations],
            "notes": [*pair.notes, *matching.notes],
        }

    def save(
        self, folder: str | PathLike[str], overwrite: bool = False, explain: bool = False
    ) -> None:
        """Write the matches in each format, relations.csv and run.json."""
        with claimed_for_alignment(folder, overwrite):
            self.write(folder, explain)

    def write(self, folder: str | PathLike[str], explain: bool = False) -> None:
        """As `save`, for a caller that has claimed the folder."""
        details = {
            "results": self.to_dict(),
            "recipe": self.matching.similarity.recipe.model_dump(),
        }
        table = self._explained() if explain else self._table
        relations = relations_table(self.pair, self.relations)
        mappings = mappings_of(self.pair, self._links)
        write_alignment(
            Path(folder).expanduser(),
            table,
            relations,
            mappings,
            self.proposals,
            details,
            self.text_model,
        )

    @cached_property
    def _links(self) -> ScoredLinks:
        links = ScoredLinks.joined(ScoredLinks.certain(self.pair.confirmed), self.matching.found)
        names = pa.array(self.pair.left.entities.names, pa.string()).take(links.left)
        return links[np.lexsort((pc.rank(names), -links.score))]

    @cached_property
    def _verdicts(self) -> Verdicts:
        return Verdicts.of(self.pair, self.matching)

    @cached_property
    def _table(self) -> pa.Table:
        return self._verdicts.table(self.pair)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.pair, self.matching)

    def _explained(self) -> pa.Table:
        return self._table.append_column("evidence", self._verdicts.evidence(self._explainer))

    def __str__(self) -> str:
        found = self.to_dict()
        first, second = found["unmatched"]
        used = [kind for kind, weight in found["weights"].items() if weight]
        lines = [
            f"{found['matches']:,} new matches with a confidence of {found['threshold']:.2f} or "
            f"more, among {first:,} and {second:,} unmatched entities.",
            f"They rest on {', '.join(used)} and structure."
            if used
            else "They rest on structure alone.",
        ]
        if found["precision"] is not None:
            lines.append(
                f"On the {len(self.test):,} test links their precision is "
                f"{found['precision']:.3f}, their recall {found['recall']:.3f} "
                f"and F1 {found['f1']:.3f}."
            )
        if not found["confidence_from"]:
            lines.append("There are too few seeds or matches to fit on, so confidences are rough.")
        kinds = Counter(each.kind for each in self.relations)
        lines.append(
            f"Matched relations: {kinds['relation']:,}. Attributes: {kinds['attribute']:,}."
        )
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
            lines += [
                "",
                table(["Decoding", *(headers[key] for key in keys)], rows),
                "",
                _DECODINGS,
            ]
        return "\n".join(lines)

    __repr__ = __str__
