"""Two graphs and the links between them, from separate files or from a benchmark's folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa.data.alignment_folders import PairSources, folder_sources
from dglkepa.data.alignment_links import LinkReader, Links, ScoredLinks, no_links
from dglkepa.data.direction import with_undirected
from dglkepa.data.facts import Facts
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError

_SEED_SHARE = 0.3  # of a benchmark's links, where they come unsplit


@dataclass(frozen=True, eq=False)
class GraphPair:
    """All that a matcher may know. Test links travel beside it, never in it."""

    left: Facts
    right: Facts
    seeds: Links
    valid: Links
    votes: ScoredLinks = field(default_factory=lambda: ScoredLinks.certain(no_links()))
    """Another matcher's pairs."""
    notes: tuple[str, ...] = ()

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.left.entities), len(self.right.entities)

    @property
    def triples(self) -> int:
        return len(self.left.train) + len(self.right.train)

    def known(self) -> Links:
        return np.concatenate([self.seeds, self.valid])


@dataclass(frozen=True)
class PairOptions:
    """How to read the files. Columns are given by header or by position from 1, as in "1,3"."""

    fold: int = 1
    """Which of OpenEA's splits."""
    columns: str | None = None
    """Of both graphs."""
    link_columns: str | None = None
    vote_columns: str | None = None
    encoding: str = "utf-8"
    skip_unknown: bool = False
    """Leave out links with a name that its graph lacks, which are otherwise an error."""
    undirected: str | Sequence[str] | None = None
    """The relations, of either graph, that hold both ways: "knows,kennt" or a list."""


def read_pair(
    first: Any,
    second: Any = None,
    seeds: Any = None,
    valid: Any = None,
    test: Any = None,
    votes: Any = None,
    options: PairOptions | None = None,
    seed: int = 0,
) -> tuple[GraphPair, Links]:
    """Read a folder, or two graphs and their `seeds`. Returns the pair and the test links.

    A graph is whatever `dglkepa.load` takes. Links are a file, a data frame or a list of pairs.
    Ids are shuffled by `seed`: in benchmarks the order of ids, or of names, gives the answer away.
    """
    options = options or PairOptions()
    sources = _sources(first, second, options.fold)
    if options.fold not in (1, sources.fold):
        raise InputError("--fold would have no effect: only a folder with 721_5fold has folds.")
    sources = sources.overridden(seeds, valid, test)
    if sources.seeds is None and sources.unsplit is None:
        raise InputError("Give some known matches with --seeds: a file of two columns of names.")
    reading = ReadOptions(options.columns, options.encoding, split=(0, 0), seed=seed)
    shuffler, splitter = np.random.default_rng(seed).spawn(2)
    graphs = [
        read_facts(graph, replace(reading, display_names=names))
        for graph, names in zip(sources.graphs, sources.names, strict=True)
    ]
    left, right = (_shuffled(facts, shuffler) for facts in _undirected(graphs, options.undirected))
    reader = LinkReader(left, right, options.encoding, options.skip_unknown)
    notes = reader.notes
    notes += [f"First graph: {note}" for note in left.notes]
    notes += [f"Second graph: {note}" for note in right.notes]

    def read(source: Any) -> Links:
        return no_links() if source is None else reader.links(source, options.link_columns)

    seed_links, valid_links, test_links = map(read, (sources.seeds, sources.valid, sources.test))
    if sources.seeds is None:
        every = read(sources.unsplit)
        seed_links, rest = _split(every, max(1, round(_SEED_SHARE * len(every))), splitter)
        test_links = rest if sources.test is None else test_links
        notes.append(f"{sources.unsplit} is not split, so {_SEED_SHARE:.0%} of it is the seeds.")
    if not len(seed_links):
        raise InputError("None of the seeds is a true link between the two graphs.")
    if sources.valid is None:
        valid_links, seed_links = _split(seed_links, _validation_size(len(seed_links)), splitter)
    valid_links = _apart(valid_links, seed_links, "Validation", notes)
    pair = GraphPair(left, right, seed_links, valid_links)
    test_links = _apart(test_links, pair.known(), "Test", notes)
    if votes is not None:
        pair = replace(pair, votes=reader.votes(votes, options.vote_columns))
    return replace(pair, notes=tuple(notes)), test_links


def _sources(first: Any, second: Any, fold: int) -> PairSources:
    if second is not None:
        return PairSources((first, second))
    if isinstance(first, str | PathLike):
        path = Path(first).expanduser()
        if path.is_dir():
            return folder_sources(path, fold)
        if not path.exists():
            raise InputError(f"There is no file or folder {first}.")
    raise InputError("Give two graphs and --seeds, or one folder in DBP15K's or OpenEA's layout.")


def _undirected(graphs: list[Facts], named: str | Sequence[str] | None) -> list[Facts]:
    """Each graph with those of the `named` relations that it has as undirected."""
    names = [name.strip() for name in named.split(",")] if isinstance(named, str) else named or []
    own = [list(filter(Names(facts).relations, names)) for facts in graphs]
    if unknown := [name for name in names if name not in own[0] + own[1]]:
        raise InputError(f"Neither graph has a relation {unknown[0]!r} to take as undirected.")
    return [
        with_undirected(facts, ReadOptions(undirected=relations))
        for facts, relations in zip(graphs, own, strict=True)
    ]


def _shuffled(facts: Facts, generator: np.random.Generator) -> Facts:
    """The same graph with random ids, and all triples in `train`: undirected ones both ways."""

    def renumbered(names: Vocabulary) -> tuple[Vocabulary, np.ndarray]:
        order = generator.permutation(len(names))
        return Vocabulary(map(names.names.__getitem__, order), names.kind), np.argsort(order)

    entities, entity_ids = renumbered(facts.entities)
    relations, relation_ids = renumbered(facts.relations)
    heads, kinds, tails = facts.both_ways(facts.known()).T
    triples = distinct(
        np.stack([entity_ids[heads], relation_ids[kinds], entity_ids[tails]], axis=1)
    )
    return Facts(
        entities,
        relations,
        triples,
        display_names=facts.display_names,
        notes=facts.notes,
        relation_display_names=facts.relation_display_names,
        literals=facts.literals,
    )


def _validation_size(seeds: int) -> int:
    """A tenth; from few seeds a fifth, up to 100; from a handful, none."""
    return 0 if seeds < 10 else max(seeds // 10, min(seeds // 5, 100))


def _split(links: Links, count: int, generator: np.random.Generator) -> tuple[Links, Links]:
    taken = generator.permutation(len(links)) < count
    return links[taken], links[~taken]


def _apart(links: Links, known: Links, kind: str, notes: list[str]) -> Links:
    """`links` without those whose answer is given."""
    given = np.isin(links[:, 0], known[:, 0]) | np.isin(links[:, 1], known[:, 1])
    if given.any():
        notes.append(f"{kind} links left out, as a known match has their entity: {given.sum():,}.")
    return links[~given]
