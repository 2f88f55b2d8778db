"""How an input was read, for a person or a script."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dglkepa.data.assembly import SPLITS
from dglkepa.data.facts import Facts
from dglkepa.text import printable, table

_SHOWN_RELATIONS = 10


@dataclass(frozen=True)
class Summary:
    facts: Facts

    def to_dict(self) -> dict[str, Any]:
        facts = self.facts
        return {
            "kind": "graph",
            "entities": len(facts.entities),
            "relations": len(facts.relations),
            "triples": {split: len(getattr(facts, split)) for split in SPLITS},
            "false_triples": {"valid": len(facts.false_valid), "test": len(facts.false_test)},
            "notes": list(facts.notes),
        }

    def __str__(self) -> str:
        counts = self.to_dict()
        lines = [
            f"Entities:  {counts['entities']:,}",
            f"Relations: {counts['relations']:,}",
            f"Triples:   {_by_split(counts['triples'])}",
        ]
        if any(counts["false_triples"].values()):
            lines.append(f"False:     {_by_split(counts['false_triples'])}")
        lines += ["", self._commonest_relations()]
        if self.facts.notes:
            lines += ["", *map(printable, self.facts.notes)]
        return "\n".join(lines)

    def _commonest_relations(self) -> str:
        """With a fact of each, which shows at a glance whether the columns were taken rightly."""
        facts = self.facts
        known = facts.known()
        counts = np.bincount(known[:, 1])
        rows = []
        for relation in np.argsort(-counts, kind="stable")[:_SHOWN_RELATIONS]:
            if counts[relation]:
                ends = known[np.argmax(known[:, 1] == relation), ::2]
                names = (facts.entities[end] for end in ends)
                head, tail = (facts.display_names.get(name, name) for name in names)
                rows.append((facts.relations[relation], int(counts[relation]), head, tail))
        text = table(("relation", "triples", "a head", "its tail"), rows)
        more = len(facts.relations) - len(rows)
        return f"{text}\n... and {more:,} more" if more else text


def _by_split(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {split}" for split, count in counts.items())
