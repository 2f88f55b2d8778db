"""The facts that OWL's class expressions and RDF's lists stand for."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from dglkepa.data.io.rdf_statements import (
    OWL,
    RDF,
    SUBCLASS,
    TYPE,
    Statement,
    among,
    as_rows,
    is_link,
)

Term = tuple[str, str | None]
"""A statement's tail and tag."""

_FIRST, _REST, _ON, _AND = RDF + "first", RDF + "rest", OWL + "onProperty", OWL + "intersectionOf"
_EQUIVALENT = OWL + "equivalentClass"
_FILLERS = (OWL + "someValuesFrom", OWL + "hasValue")
_AT_LEAST = (OWL + "minQualifiedCardinality", OWL + "qualifiedCardinality")
_OTHERS = ("onClass", "unionOf", "complementOf", "oneOf", "inverseOf", "onDatatype")
_PARTS = (_FIRST, _REST, _ON, _AND, *_FILLERS, *_AT_LEAST, *(OWL + part for part in _OTHERS))


class Expressions:
    def __init__(self, statements: pa.Table) -> None:
        self._statements = statements
        self._parts: dict[str, dict[str, Term]] = defaultdict(dict)
        parts = statements.filter(among(statements["relation"], _PARTS))
        for node, part, tail, tag in as_rows(parts):
            self._parts[node][part] = tail, tag
        self.nodes = {
            node
            for node, parts in self._parts.items()
            if node.startswith("_:") or _ON in parts or _FIRST in parts
        }
        """The restrictions, list cells and classes with no name."""

    def statements(self) -> list[Statement]:
        """`hand subClassOf (part_of some arm)` gives `hand part_of arm`."""
        table = self._statements
        found: list[Statement] = []
        for head, relation, node, _ in as_rows(
            table.filter(is_link(table) & among(table["tail"], self.nodes))
        ):
            if head in self.nodes:
                continue
            if relation in (SUBCLASS, _EQUIVALENT, TYPE):
                found += self._implied(head, TYPE if relation == TYPE else SUBCLASS, [(node, None)])
            elif relation == _AND:
                found += self._implied(head, SUBCLASS, list(self._members(node)))
            elif not relation.startswith(OWL):  # `paper author (a b)` gives a fact for each
                found += [(head, relation, *member) for member in self._members(node)]
        return found

    def _implied(self, head: str, is_a: str, classes: list[Term]) -> Iterator[Statement]:
        """What holds of `head`, given that it belongs to each of `classes`."""
        for node, tag in self._conjuncts(classes):
            if node not in self.nodes:
                yield head, is_a, node, tag
                continue
            parts = self._parts[node]
            fillers = [parts[part] for part in _FILLERS if part in parts]
            if OWL + "onClass" in parts and any(parts.get(n, "0")[0] != "0" for n in _AT_LEAST):
                fillers.append(parts[OWL + "onClass"])
            if _ON in parts and (relation := parts[_ON][0]) not in self.nodes:
                for filler in self._conjuncts(fillers):
                    if filler[0] not in self.nodes:
                        yield head, relation, *filler

    def _conjuncts(self, classes: list[Term]) -> Iterator[Term]:
        """The classes, with each nameless intersection replaced by its members."""
        waiting, seen = list(classes), set()
        while waiting:
            if (term := waiting.pop()) in seen:
                continue
            seen.add(term)
            if term[0] in self.nodes and _AND in self._parts[term[0]]:
                waiting += self._members(self._parts[term[0]][_AND][0])
            else:
                yield term

    def _members(self, cell: str) -> Iterator[Term]:
        seen = set()
        while cell not in seen and _FIRST in (parts := self._parts.get(cell, {})):
            seen.add(cell)
            yield parts[_FIRST]
            cell = parts.get(_REST, (cell, None))[0]
