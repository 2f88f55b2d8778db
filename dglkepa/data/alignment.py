"""Two graphs and the links between them, from separate files or from a benchmark's folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dglkepa.data.alignment_folders import PairSources, folder_sources
from dglkepa.data.alignment_formats import BASES, as_iri
from dglkepa.data.alignment_graphs import EntityTypes, shuffled, with_texts
from dglkepa.data.alignment_links import (
    LinkReader,
    Links,
    ScoredLinks,
    is_among,
    is_one_to_one,
    no_links,
)
from dglkepa.data.direction import with_undirected
from dglkepa.data.facts import Facts
from dglkepa.data.names import Names
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError

_SEED_SHARE = 0.3  # of a benchmark's links, where they come unsplit


@dataclass(frozen=True, eq=False)
class GraphPair:
    """All that a matcher may know. Test links travel beside it, never in it."""

    left: Facts
    right: Facts
    types: tuple[EntityTypes, EntityTypes]
    seeds: Links
    valid: Links
    confirmed: Links = field(default_factory=no_links)
    """Matches that a reviewer accepted. They are no random sample, so nothing is fitted on them."""
    refused: Links = field(default_factory=no_links)
    votes: ScoredLinks = field(default_factory=lambda: ScoredLinks.certain(no_links()))
    """Another matcher's pairs."""
    notes: tuple[str, ...] = ()
    bases: tuple[str, str] = BASES

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.left.entities), len(self.right.entities)

    @property
    def triples(self) -> int:
        return len(self.left.train) + len(self.right.train)

    def given(self) -> Links:
        """The known matches, without those that validate."""
        return np.concatenate([self.seeds, self.confirmed])

    def known(self) -> Links:
        return np.concatenate([self.given(), self.valid])


@dataclass(frozen=True)
class PairOptions:
    """How to read the files. Columns are given by header or by position from 1, as in "1,3"."""

    fold: int = 1
    """Which of OpenEA's splits."""
    columns: str | None = None
    """Of both graphs."""
    link_columns: str | None = None
    """The two columns of seeds, validation and test links."""
    vote_columns: str | None = None
    """The two columns of names in the votes, and the score's."""
    encoding: str = "utf-8"
    skip_unknown: bool = False
    """Leave out links with a name that its graph lacks, which are otherwise an error."""
    undirected: str | Sequence[str] | None = None
    """The relations, of either graph, that hold both ways: "knows,kennt" or a list."""
    nodes_1: Any = None
    """A node table of the first graph, or a list of them."""
    nodes_2: Any = None
    types: bool = True
    """Whether to take node types from the data, so that the types of a match must agree."""
    skip_bad_lines: bool = False
    base_1: str = BASES[0]
    """What is put before those names of the first graph that are no IRIs, to make IRIs of them."""
    base_2: str = BASES[1]

    def __post_init__(self) -> None:
        for base in self.bases:
            if as_iri(base, "?") != base:
                raise InputError(f"A base is an IRI such as https://example.org/, not {base!r}.")

    @property
    def bases(self) -> tuple[str, str]:
        return self.base_1, self.base_2


def read_pair(
    first: Any,
    second: Any = None,
    seeds: Any = None,
    valid: Any = None,
    test: Any = None,
    votes: Any = None,
    options: PairOptions | None = None,
    seed: int = 0,
    reviewed: Any = None,
) -> tuple[GraphPair, Links]:
    """Read a folder, or two graphs and any known links. Returns the pair and the test links.

    A graph is whatever `dglkepa.load` takes. Links are a file, a data frame or a list of pairs.
    Ids are shuffled by `seed`: in benchmarks the order of ids, or of names, gives the answer away.
    """
    options = options or PairOptions()
    sources = _sources(first, second, options.fold)
    if options.fold not in (1, sources.fold):
        raise InputError("--fold would have no effect: only a folder with 721_5fold has folds.")
    sources = sources.overridden(seeds, valid, test)
    shuffler, splitter = np.random.default_rng(seed).spawn(2)
    graphs = _undirected([_graph(sources, side, options, seed) for side in (0, 1)], options)
    (left, left_types), (right, right_types) = (shuffled(facts, shuffler) for facts in graphs)
    del graphs
    reader = LinkReader(left, right, options.encoding, options.skip_unknown, options.bases)
    notes = reader.notes
    notes += [f"First graph: {note}" for note in left.notes]
    notes += [f"Second graph: {note}" for note in right.notes]

    def read(source: Any) -> tuple[Links, Links]:
        """The true links and the false."""
        if source is None:
            return no_links(), no_links()
        return reader.links(source, options.link_columns)

    seed_links, refused = read(sources.seeds)
    (valid_links, _), (test_links, _) = read(sources.valid), read(sources.test)
    if sources.seeds is None and sources.unsplit is not None:
        every, _ = read(sources.unsplit)
        seed_links, rest = _split(every, max(1, round(_SEED_SHARE * len(every))), splitter)
        test_links = rest if sources.test is None else test_links
        notes.append(f"{sources.unsplit} is not split, so {_SEED_SHARE:.0%} of it is the seeds.")
    if sources.seeds is not None and not len(seed_links):
        raise InputError("None of the seeds is a true link between the two graphs.")
    if sources.valid is None:
        valid_links, seed_links = _split(seed_links, _validation_size(len(seed_links)), splitter)
    pair = GraphPair(left, right, (left_types, right_types), seed_links, valid_links)
    confirmed, denied = read(None) if reviewed is None else reader.links(reviewed, None)
    pair = replace(
        pair,
        confirmed=confirmed[~is_among(confirmed, pair.known())],
        refused=np.unique(np.concatenate([refused, denied]), axis=0),
    )
    _refuse_contradictions(pair)
    pair = replace(pair, valid=_apart(valid_links, seed_links, "Validation", notes))
    test_links = _apart(test_links, pair.known(), "Test", notes)
    if votes is not None:
        pair = replace(pair, votes=reader.votes(votes, options.vote_columns))
    return replace(pair, notes=tuple(notes), bases=options.bases), test_links


def _graph(sources: PairSources, side: int, options: PairOptions, seed: int) -> Facts:
    reading = ReadOptions(
        options.columns,
        options.encoding,
        sources.names[side],
        split=(0, 0),
        seed=seed,
        nodes=(options.nodes_1, options.nodes_2)[side],
        types=options.types,
        skip_bad_lines=options.skip_bad_lines,
    )
    return with_texts(read_facts(sources.graphs[side], reading), sources.texts[side], reading)


def _refuse_contradictions(pair: GraphPair) -> None:
    for left, right in pair.refused[is_among(pair.refused, pair.known())][:1]:
        raise InputError(
            f"{pair.left.entities[left]!r} and {pair.right.entities[right]!r} are given both as a "
            "match and as no match. Keep one of the two."
        )


def _sources(first: Any, second: Any, fold: int) -> PairSources:
    if second is not None:
        return PairSources((first, second))
    if isinstance(first, str | PathLike):
        path = Path(first).expanduser()
        if path.is_dir():
            return folder_sources(path, fold)
        if not path.exists():
            raise InputError(f"There is no file or folder {first}.")
    raise InputError("Give two graphs, or one folder in DBP15K's or OpenEA's layout.")


def _undirected(graphs: list[Facts], options: PairOptions) -> list[Facts]:
    """Each graph with those of the named relations that it has as undirected."""
    named = options.undirected
    names = [name.strip() for name in named.split(",")] if isinstance(named, str) else named or []
    own = [list(filter(Names(facts).relations, names)) for facts in graphs]
    if unknown := [name for name in names if name not in own[0] + own[1]]:
        raise InputError(f"Neither graph has a relation {unknown[0]!r} to take as undirected.")
    return [
        with_undirected(facts, ReadOptions(undirected=relations))
        for facts, relations in zip(graphs, own, strict=True)
    ]


def _validation_size(seeds: int) -> int:
    """A tenth; from few seeds a fifth, up to 100; from a handful, none."""
    return 0 if seeds < 10 else max(seeds // 10, min(seeds // 5, 100))


def _split(links: Links, count: int, generator: np.random.Generator) -> tuple[Links, Links]:
    """Some links and the rest. Links that share an entity all stay in the rest."""
    taken = (generator.permutation(len(links)) < count) & is_one_to_one(links)
    return links[taken], links[~taken]


def _apart(links: Links, known: Links, kind: str, notes: list[str]) -> Links:
    """`links` without those whose answer is given."""
    given = np.isin(links[:, 0], known[:, 0]) | np.isin(links[:, 1], known[:, 1])
    if given.any():
        notes.append(f"{kind} links left out, as a known match has their entity: {given.sum():,}.")
    return links[~given]
