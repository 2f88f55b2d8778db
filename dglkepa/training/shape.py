"""What recipes know of a graph."""

from typing import NamedTuple

from dglkepa.data.facts import Facts


class Shape(NamedTuple):
    entities: int
    triples: int
    """In training."""

    @classmethod
    def of(cls, facts: Facts) -> "Shape":
        return cls(len(facts.entities), len(facts.train))

    @property
    def small(self) -> bool:
        return self.entities <= 2_000

    @property
    def sparse(self) -> bool:
        """The L1 norm validates better on these graphs, and the squared L2 on the others."""
        return not self.small and self.triples < 6 * self.entities
