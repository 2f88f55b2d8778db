"""The result of `analyze_structures`."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from dglkepa.structure.findings import (
    Findings,
    Hierarchy,
)
from dglkepa.structure.locator import Finding, Locator
from dglkepa.structure.naming import named_facts
from dglkepa.structure.selection import EdgeType
from dglkepa.structure.wording import summary

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class Structures(Findings):
    """A graph's circles and hierarchies. Counts are of distinct facts."""

    locator: Locator = field(kw_only=True)

    @property
    def graph(self) -> Any:
        """The heterograph that `edge_masks` is for: the one given, or one made from the source."""
        return self.selection.graph

    def edge_masks(self, finding: Finding) -> dict[EdgeType, Any]:
        """A boolean tensor for each canonical edge type of `graph`, true on the finding's edges.

        A finding is a circle, a pattern or a hierarchy of this result, or the name of a kind:

            dgl.edge_subgraph(graph, found.edge_masks("one_relation_circle"))
        """
        return self.selection.edge_masks(self.locator.locate(finding))

    def to_networkx(self, finding: Finding) -> "nx.MultiDiGraph":
        """The finding's triples between named nodes. An edge's key and `relation` are its
        relation's name, and the nodes of a hierarchy have their `level`."""
        import networkx as nx

        graph, facts = nx.MultiDiGraph(), self.selection.facts
        for fact in named_facts(facts, facts.canonical(self.locator.locate(finding))):
            graph.add_edge(fact.head, fact.tail, key=fact.relation, relation=fact.relation)
        if isinstance(finding, Hierarchy):
            nx.set_node_attributes(graph, finding.levels, "level")
        return graph

    def to_dict(self) -> dict[str, Any]:
        return {
            "entities": self.entities,
            "triples": self.triples,
            "self_loops": self.self_loops,
            "triples_on_circles": self.triples_on_circles,
            "relations": {name: asdict(relation) for name, relation in self.relations.items()},
            "multi_relation_circles": asdict(self.multi_relation_circles),
            **{
                kind: [{"rule": pattern.rule, **asdict(pattern)} for pattern in getattr(self, kind)]
                for kind in self.pattern_totals
            },
            "pattern_totals": dict(self.pattern_totals),
            "hierarchies": {name: found.to_dict() for name, found in self.hierarchies.items()},
            "advice": [asdict(advice) for advice in self.advice],
            "notes": list(self.notes),
        }

    def text(self, top: int = 10) -> str:
        """The findings for a reader, with up to `top` lines in each list."""
        return summary(self, top)

    def __repr__(self) -> str:
        return self.text()
