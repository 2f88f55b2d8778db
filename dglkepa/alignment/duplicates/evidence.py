"""The pairs of one graph that are worth a look, and what speaks for and against each."""

from functools import cached_property

import numpy as np

from dglkepa.alignment.duplicates.spelling import Spelling
from dglkepa.alignment.duplicates.traits import Traits, by_rarity, marks, units
from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.lexical.index import Neighbours, Rows, cosines, nearest
from dglkepa.lexical.model import TextModel
from dglkepa.lexical.ngrams import NAMES, PROSE, with_length
from dglkepa.lexical.texts import descriptions_of, names_of
from dglkepa.lexical.values import values_of
from dglkepa.lexical.vectors import embed
from dglkepa.lexical.words import local_parts, words_of
from dglkepa.scoring.evidence.closeness import Closeness
from dglkepa.scoring.pairs import Pairs

Columns = dict[str, np.ndarray]

_BY_NAME, _AMONG, _BY_OTHERS = 3, 40, 2


class Evidence:
    """`types` has each entity's node type, or 0 for none."""

    def __init__(self, facts: Facts, types: np.ndarray, model: TextModel | None) -> None:
        self.facts, self.types, count = facts, types, len(facts.entities)
        self.index = index = facts.index(facts.train)
        (self.values,) = values = values_of(facts)
        names, descriptions = names_of(facts), descriptions_of(facts).joined()
        wanted = {
            "names": (names, NAMES),
            "meaning": (names, model),
            "descriptions": (descriptions, model or PROSE),
            "strings": (values[0].strings().joined(), NAMES),
        }
        self.texts = {
            kind: embed([texts], encoder)[0]
            for kind, (texts, encoder) in wanted.items()
            if encoder and len(texts)
        }
        self.spelling = Spelling(names) if len(names) else None
        owners = np.arange(count).repeat(index.degrees)
        self.traits = {"facts": Traits(owners, index.graph.edge_steps, index.answers, count)}
        if len(self.values.keys):
            own = self.values
            # Two sources put the same attribute in different namespaces.
            spelt = words_of(local_parts(own.attribute_names)).dictionary_encode()
            roles = np.asarray(spelt.indices)[own.attributes]
            self.traits["values"] = Traits(own.owners, roles, own.keys, count)
        self._near = {
            kind: each.nearest(each, 1 + (_AMONG if kind == "names" else _BY_OTHERS))
            for kind, each in self.texts.items()
        }

    def pairs(self) -> np.ndarray:
        """Each entity's nearest by each kind of text and of trait, the lower id first."""
        lists = [ids[:, : 1 + _BY_NAME] for ids, _ in self._near.values()]
        for traits in self.traits.values():
            rows = with_length(traits.rows.copy())
            lists.append(nearest(rows, rows, 1 + _BY_OTHERS, 2000).ids)
        if "names" in self._near:
            lists.append(self._blended.ids)
        ids = np.hstack(lists)
        own, places = np.nonzero(ids >= 0)
        found = np.column_stack([own, ids[own, places]])
        if self.spelling:
            found = np.concatenate([found, self.spelling.abbreviations()])
        first, second = np.sort(found).T
        first, second = np.divmod(np.unique(first * len(ids) + second), len(ids))
        types = self.types[first], self.types[second]
        fit = (types[0] == types[1]) | (np.minimum(*types) == 0)
        return np.column_stack([first, second])[fit & (first != second)]

    @cached_property
    def _blended(self) -> Neighbours:
        """Among many of a like name, the nearest by name and facts together."""
        near = self._near["names"]
        own, places = np.nonzero(near.ids >= 0)
        scores = np.zeros_like(near.cosines)
        scores[own, places] = self._blend(own, near.ids[own, places], near.cosines[own, places])
        best = np.argsort(-scores)[:, : 2 + _BY_OTHERS]
        return Neighbours(*(np.take_along_axis(each, best, 1) for each in (near.ids, scores)))

    def _blend(self, first: np.ndarray, second: np.ndarray, by_name: np.ndarray) -> np.ndarray:
        spaces = *self.traits["facts"].peers.values(), self._neighbours[1]
        return by_name + sum(cosines(rows, first, rows, second) for rows in spaces) / 4

    def columns(self, pairs: np.ndarray) -> Columns:
        """By name. A name with "+" or "-" can only count for a pair, or only against it."""
        (first, second), found = pairs.T, {}
        for kind, each in self.texts.items():
            cosine, rows, other_rows = each.compare(first, each, second)
            found[f"+{kind}"] = np.where(rows < 0, np.nan, cosine)
            if kind == "names" and self.spelling:
                named = np.flatnonzero(rows >= 0)
                for name, column in self.spelling.columns(rows[named], other_rows[named]).items():
                    found[name] = np.full(len(pairs), np.nan)
                    found[name][named] = column
                leads = (
                    cosine - self._runner_up(first, second, self._near[kind]),
                    cosine - self._runner_up(second, first, self._near[kind]),
                )
                found["+lesser lead"], found["+greater lead"] = np.sort(leads, axis=0)
        for kind, traits in self.traits.items():
            found |= {f"{name} ({kind})": v for name, v in traits.columns(first, second).items()}
        found |= self._around(first, second)
        asked, places = Pairs.of(Queries(first, 0 * first, second), self.index)
        closeness = Closeness(self.index).columns(asked)[places]
        scale = np.log1p(self.index.degrees[pairs]).sum(1) / 2
        found["-joined"] = closeness[:, :2].max(1)
        found["two steps"], found["+three steps"] = closeness[:, 2:4].T - scale
        if "names" in self.texts:
            both = self._blend(first, second, found["+names"])
            leads = (
                both - self._runner_up(first, second, self._blended),
                both - self._runner_up(second, first, self._blended),
            )
            found["+lesser lead with facts"], found["+greater lead with facts"] = np.sort(
                leads, axis=0
            )
        return found

    def _around(self, first: np.ndarray, second: np.ndarray) -> Columns:
        """By their neighbours, whatever the relations, and by those neighbours' peers."""
        near, far = self._neighbours
        return {
            "neighbours": cosines(near, first, near, second),
            "+neighbours' peers": cosines(far, first, far, second),
        }

    @cached_property
    def _neighbours(self) -> tuple[Rows, Rows]:
        index, count = self.index, len(self.types)
        near = with_length(
            by_rarity(marks(np.arange(count).repeat(index.degrees), index.answers, count))
        )
        far = near @ self.traits["facts"].peers["peers"][: near.shape[1]].astype(np.float32)
        return near, units(far - far.mean(0) * far.any(1, keepdims=True))

    def _runner_up(self, own: np.ndarray, other: np.ndarray, near: Neighbours) -> np.ndarray:
        """The cosine of the nearest name but for the `other`'s."""
        ids, scores = (each[own, :3] for each in near)
        return np.where((ids == own[:, None]) | (ids == other[:, None]), 0, scores).max(1)
