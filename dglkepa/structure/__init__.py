"""Circles and hierarchies: find them, use them, explain with them."""

from dglkepa.rules.wording import Explanation
from dglkepa.structure.analysis import analyze_structures
from dglkepa.structure.evidence import Evidence
from dglkepa.structure.findings import Circle, Fact, Hierarchy, Pattern, Relation
from dglkepa.structure.kinds import structure_of
from dglkepa.structure.result import Structures

__all__ = [
    "Circle",
    "Evidence",
    "Explanation",
    "Fact",
    "Hierarchy",
    "Pattern",
    "Relation",
    "Structures",
    "analyze_structures",
    "structure_of",
]
