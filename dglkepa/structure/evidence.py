"""Support for a fact from the graph alone, with no trained model."""

from dglkepa.data.facts import Facts, Triples
from dglkepa.rules.wording import Explanation, Wording

MIN_CONFIDENCE = 0.05
"""A rule that is true less often than this is no support by itself."""


class Evidence:
    """Mines the rules of the known `triples`; `facts` gives the names."""

    def __init__(self, facts: Facts, triples: Triples) -> None:
        from dglkepa.rules.mining import mine  # here, since `analyze` needs no torch

        self.index, self.words = facts.index(triples), Wording(facts)
        self.rules = mine(self.index.graph)

    def explain(self, head: int, relation: int, tail: int, top: int = 3) -> Explanation:
        """The `top` strongest rules that lead to the triple, each with the facts of one path."""
        from dglkepa.rules.tracing import supporting_paths

        query = self.index.query(head, relation, tail)
        reasons = supporting_paths(self.rules, self.index, query, self.words, top)
        reasons = [each for each in reasons if (each.confidence or 0) >= MIN_CONFIDENCE]
        return Explanation(self.words.fact(head, relation, tail), reasons)
