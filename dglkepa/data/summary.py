"""How an input was read, for a person or a script."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa.data.facts import SPLITS, Facts
from dglkepa.data.io.folders import alignment_layout, graph_files, split_files
from dglkepa.data.names import shown
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.text import printable, table

_SHOWN = 10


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
            "node_types": dict(facts.schema.node_counts) if facts.schema else {},
            "undirected": [facts.relations[relation] for relation in facts.undirected],
            "literals": len(facts.literals),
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
        if counts["literals"]:
            lines.append(f"Literals:  {counts['literals']:,}")
        if types := sorted(counts["node_types"].items(), key=lambda item: -item[1]):
            more = f"\n... and {len(types) - _SHOWN:,} more" * (len(types) > _SHOWN)
            lines += ["", table(("node type", "entities"), types[:_SHOWN]) + more]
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
        for relation in np.argsort(-counts, kind="stable")[:_SHOWN]:
            if counts[relation]:
                ends = known[np.argmax(known[:, 1] == relation), ::2]
                names = (facts.entities[end] for end in ends)
                head, tail = (facts.display_names.get(name, name) for name in names)
                name = shown(facts.relations[relation], facts.relation_display_names)
                name += " (undirected)" * (int(relation) in facts.undirected)
                rows.append((name, int(counts[relation]), head, tail))
        text = table(("relation", "triples", "a head", "its tail"), rows)
        more = len(facts.relations) - len(rows)
        return f"{text}\n... and {more:,} more" if more else text


@dataclass(frozen=True)
class PairSummary:
    """A folder of two graphs to be aligned. In `to_dict`, the top-level counts are their sums."""

    layout: str
    graphs: list[Facts]

    def to_dict(self) -> dict[str, Any]:
        graphs = [Summary(facts).to_dict() for facts in self.graphs]
        return {
            "kind": "alignment",
            "layout": self.layout,
            "entities": sum(graph["entities"] for graph in graphs),
            "relations": sum(graph["relations"] for graph in graphs),
            "triples": {s: sum(graph["triples"][s] for graph in graphs) for s in SPLITS},
            "graphs": graphs,
        }

    def __str__(self) -> str:
        rows = [
            (side, len(facts.entities), len(facts.relations), len(facts.train))
            for side, facts in enumerate(self.graphs, 1)
        ]
        title = f"Two graphs in {self.layout}'s layout. `dglkepa align` matches their entities."
        notes = [printable(note) for facts in self.graphs for note in facts.notes]
        sizes = table(("graph", "entities", "relations", "triples"), rows)
        return "\n".join([title, "", sizes, *notes])


def summarize(source: str | list[str], options: ReadOptions) -> Summary | PairSummary:
    if isinstance(source, list):
        return Summary(read_facts(source, options))
    path = Path(source).expanduser()
    layout = alignment_layout(path)
    if layout is None or "train" in split_files(path):
        return Summary(read_facts(source, options))
    whole = replace(options, split=(0, 0), display_names=None)
    return PairSummary(layout, [read_facts(file, whole) for file in graph_files(path, layout)])


def _by_split(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {split}" for split, count in counts.items())
