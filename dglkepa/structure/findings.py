"""What an analysis finds, by name. `labels` are a graph's display names, where it has any."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from dglkepa.data.labels import NO_LABELS, Fact, Labels
from dglkepa.structure.selection import Selection

_CIRCLE_STEPS_SHOWN = 8


@dataclass(frozen=True)
class Circle:
    """One way round a directed circle: each fact starts where the one before it ends."""

    facts: list[Fact]
    both_ways: bool = False
    """For three entities and several relations: another such circle runs the other way."""

    @property
    def entities(self) -> list[str]:
        return [fact.head for fact in self.facts]

    def text(self, labels: Labels = NO_LABELS) -> str:
        steps = [
            f"-{labels.relation(fact.relation)}-> {labels.entity(fact.tail)}"
            for fact in self.facts[:_CIRCLE_STEPS_SHOWN]
        ]
        if len(steps) < len(self.facts):
            steps.append(f"... ({len(self.facts):,} steps in all)")
        if self.both_ways:
            steps.append("(and the other way round)")
        return " ".join([labels.entity(self.facts[0].head), *steps])

    __str__ = text


@dataclass(frozen=True)
class Relation:
    triples: int
    """An undirected fact counts once."""
    cardinality: str
    """1-1, 1-N (a head has many tails), N-1 or N-N. Many is a mean of 1.5 or more."""
    tails_per_head: float
    heads_per_tail: float
    symmetry: float
    """The share of its triples whose reverse it also holds. A self-loop is its own reverse."""
    triples_on_circles: int
    """On a directed circle of this relation alone, of any length."""
    self_loops: int
    mutual_pairs: int
    ring_triples: int
    """The triples whose shortest circle has three steps or more."""
    is_hierarchy: bool
    undirected: bool
    looks_undirected: bool
    """It was read as directed, but its direction seems to be only how its pairs were stored."""
    circles: list[Circle]
    """Examples: a self-loop, a mutual pair and a ring, as far as it has them."""

    @property
    def kind(self) -> str:
        """In a word or two, what its direction is like, if there is anything to say."""
        kinds = {
            "hierarchy": self.is_hierarchy,
            "undirected": self.undirected,
            "looks undirected": self.looks_undirected,
        }
        return next((kind for kind, holds in kinds.items() if holds), "")


@dataclass(frozen=True)
class MultiRelationCircles:
    """Directed circles that use several relations, counted by their sets of entities."""

    pairs: int
    triangles: int
    sampled: bool
    """Whether `triangles` is an estimate."""
    examples: list[Circle]


@dataclass(frozen=True)
class Step:
    relation: str
    reversed: bool
    """Whether the step goes from a triple's tail to its head."""


@dataclass(frozen=True)
class Pattern:
    """Where `steps` lead from ?x to ?y, `?x relation ?y` is true in `support` of `cases` cases."""

    kind: Literal["symmetry", "inverse", "shared_pair", "triangle"]
    relation: str
    steps: list[Step]
    support: int
    cases: int
    confidence: float
    sampled: bool
    """Whether `support`, and so `confidence`, is estimated from a sample."""
    premises: list[Fact]
    conclusion: Fact
    """One case: a fact for each step, and the fact that closes them."""

    @property
    def atoms(self) -> list[Fact]:
        """The pattern with variables for entities: its premises, and last its conclusion."""
        places = ["?x", "?y"] if len(self.steps) == 1 else ["?x", "?z", "?y"]
        premises = [
            Fact(end, step.relation, start) if step.reversed else Fact(start, step.relation, end)
            for step, start, end in zip(self.steps, places, places[1:], strict=False)
        ]
        return [*premises, Fact("?x", self.relation, "?y")]

    @property
    def rule(self) -> str:
        return self.rule_text(NO_LABELS)

    def rule_text(self, labels: Labels) -> str:
        *premises, conclusion = (
            f"{atom.head} {labels.relation(atom.relation)} {atom.tail}" for atom in self.atoms
        )
        return f"{' and '.join(premises)} => {conclusion}"

    @property
    def frequency(self) -> str:
        about, how = ("about ", " (estimated from a sample)") if self.sampled else ("", "")
        noun = "case" if self.cases == 1 else "cases"
        return f"true in {about}{self.support:,} of {self.cases:,} such {noun}{how}"

    def example(self, labels: Labels = NO_LABELS) -> str:
        premises = " and ".join(fact.text(labels) for fact in self.premises)
        return f"{self.conclusion.text(labels)}, since {premises}"

    def text(self, labels: Labels = NO_LABELS) -> str:
        return f"{self.example(labels)}; {self.frequency}"

    __str__ = text


@dataclass(frozen=True)
class Hierarchy:
    relation: str
    parent: Literal["head", "tail"]
    """The end of a triple that is nearer to a root: the tail for `part_of`."""
    shape: Literal["chain", "tree", "dag"]
    """What nine entities in ten fit, shortcuts aside. In a dag, entities have several parents."""
    depth: int
    shortcuts: int
    """Triples whose ends a longer path joins too."""
    transitivity: float
    """The share of two-step paths that have their shortcut."""
    sampled: bool
    """Whether `shortcuts` or `transitivity` is an estimate."""
    longest_chain: list[Fact]
    """From a deepest entity up to its root."""
    shortcut_examples: list[Fact]
    order_breakers: list[Fact]
    """Without these triples there is no circle. They are often errors."""
    roots: list[str] = field(repr=False)
    """Those with the most entities below them first."""
    levels: dict[str, int] = field(repr=False)
    """0 for a root, else one more than the entity's lowest parent."""

    def to_dict(self) -> dict[str, Any]:
        # asdict takes microseconds an item, and these two can have millions.
        lean = asdict(replace(self, roots=[], levels={}))
        return lean | {"roots": list(self.roots), "levels": dict(self.levels)}


@dataclass(frozen=True)
class Advice:
    topic: str
    relations: list[str]
    """The relations that it is about, largest first."""
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """What an analysis found."""

    entities: int
    """Those that occur in the analysed triples."""
    triples: int
    relations: dict[str, Relation]
    multi_relation_circles: MultiRelationCircles
    inverse_pairs: list[Pattern]
    shared_pairs: list[Pattern]
    triangles: list[Pattern]
    pattern_totals: dict[str, int]
    """How many patterns hold of each of those three kinds. The lists keep the 1,000 strongest."""
    hierarchies: dict[str, Hierarchy]
    advice: list[Advice]
    notes: list[str]
    selection: Selection = field(kw_only=True)

    @property
    def self_loops(self) -> int:
        return sum(relation.self_loops for relation in self.relations.values())

    @property
    def triples_on_circles(self) -> int:
        """The triples on a directed circle of one relation."""
        return sum(relation.triples_on_circles for relation in self.relations.values())

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.selection.facts)
