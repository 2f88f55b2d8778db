"""Which of a graph's texts and attributes a scorer reads. Fitting settles that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.index import TripleIndex
from dglkepa.data.literals import DESCRIPTION
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.values import STRING
from dglkepa.scoring.evidence.attributes import RelatedNumbers, SharedValues
from dglkepa.scoring.evidence.base import Evidence
from dglkepa.scoring.evidence.meaning import Meaning
from dglkepa.scoring.evidence.text import NeighboursText, SharedWords, Text
from dglkepa.scoring.said import Said
from dglkepa.scoring.text_map import TextMap
from dglkepa.training.recipe import Recipe

SOURCES = ("names", "descriptions", "attributes", "numbers")
_LEAST_SHARE = 0.02
"""Of the entities must have a source for it to be read."""


@dataclass(frozen=True, eq=False)
class Reading:
    sources: tuple[str, ...] = ()
    """Of `SOURCES`."""
    model: TextModel | None = None
    """With the vectors of the graph's texts."""
    text_map: TextMap | None = None
    _last: list[Said] = field(default_factory=list, repr=False)

    @classmethod
    def fit(cls, facts: Facts, recipe: Recipe, model: TextModel | None = None) -> "Reading":
        """`model` is the recipe's, if that is loaded already."""
        if not recipe.names:
            return cls()
        model = model or (TextModel(recipe.text_model) if recipe.text_model else None)
        said = Said(facts, model)
        values = said.values
        counts = (
            len(said.texts),
            len(said.every.only(DESCRIPTION).joined()),
            len(np.unique(values.owners)),
            len(np.unique(values.owners[values.kinds != STRING])),
        )
        least = _LEAST_SHARE * len(facts.entities)
        sources = tuple(name for name, n in zip(SOURCES, counts, strict=True) if n >= least)
        return cls(sources, model and model.of_only(said.texts), _last=[said])

    def with_text_map(self, facts: Facts, triples: Triples) -> "Reading":
        """Fitted on `triples`, if there is a text model."""
        if self.model is None:
            return self
        vectors = self.said(facts).meanings.texts
        return replace(self, text_map=TextMap.fit(vectors, triples, len(facts.relations)))

    def evidence(self, facts: Facts, index: TripleIndex) -> list[Evidence]:
        said, found = self.said(facts), list[Evidence]()
        if "names" in self.sources:
            found += [Text(index, said, "descriptions" in self.sources), SharedWords(index, said)]
        if "descriptions" in self.sources:
            found.append(NeighboursText(index, said))
        if self.text_map:
            found.append(Meaning(index, said, self.text_map))
        if "attributes" in self.sources:
            found.append(SharedValues(index, said))
        if "numbers" in self.sources:
            found.append(RelatedNumbers(index, said))
        return found

    def of(self, facts: Facts) -> "Reading":
        """For a graph that has changed: it encodes new texts, and forgets those that are gone."""
        model = self.model and self.model.of_only(self.said(facts).texts)
        return replace(self, model=model, _last=self._last.copy())

    def said(self, facts: Facts) -> Said:
        """A run's scorers differ in their facts alone, and share this."""
        if not (self._last and self._last[0].is_of(facts)):
            self._last[:] = [Said(facts, self.model)]
        return self._last[0]

    def __str__(self) -> str:
        *first, last = [source for source in self.sources if source != "numbers"] or [""]
        read = f"{', '.join(first)} and {last}" if first else last
        return f"{read}, with {self.model.name}" if self.model else read

    def to_tensors(self) -> dict[str, Tensor]:
        tensors = {f"reads:{name}": torch.tensor(True) for name in self.sources}
        if self.model and self.text_map:
            tensors["text model:name"] = torch.tensor(list(self.model.name.encode()))
            tensors |= {f"text model:{key}": each for key, each in self.model.to_tensors().items()}
            tensors |= self.text_map.state_dict(prefix="text map:")
        return tensors

    @classmethod
    def from_parts(cls, part: Callable[[str], Mapping[str, Tensor]]) -> "Reading":
        """`part` gives those of `to_tensors` whose key has that before its colon."""
        sources = tuple(name for name in SOURCES if name in part("reads"))
        if not (kept := part("text model")):
            return cls(sources)
        model = TextModel(bytes(kept["name"].tolist()).decode(), kept)
        return cls(sources, model, TextMap.load(part("text map")))
