"""Facts from whatever a user has."""

from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.assembly import settle
from dglkepa.data.benchmarks import BENCHMARKS, benchmark_folder, benchmark_name
from dglkepa.data.direction import with_undirected
from dglkepa.data.facts import Facts, no_triples
from dglkepa.data.io.formats import exists
from dglkepa.data.io.id_spaces import unscoped
from dglkepa.data.io.objects import is_instance
from dglkepa.data.io.reading import read_records
from dglkepa.data.io.records import Records, merged
from dglkepa.data.io.texts import read_names
from dglkepa.data.numbering import display_names, number
from dglkepa.data.options import ReadOptions
from dglkepa.data.splitting import with_target
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.errors import InputError

_GRAPHS = ("dgl.data", "DGLDataset"), ("dgl", "DGLHeteroGraph")


def read_facts(source: Any, options: ReadOptions | None = None) -> Facts:
    """Read files, a folder, a benchmark by name, a dataset, a graph, a data frame or a list."""
    options = options or ReadOptions()
    facts = _read(source, options)
    if options.display_names is None:
        return facts
    return _with_names(facts, options.display_names, options.encoding)


def read_part(source: Any, options: ReadOptions, known: Vocabulary) -> tuple[Facts, list[str]]:
    """Facts to add to, or take from, a graph of `known` entities, and the ids in its node tables
    and its file of names. Nothing is held out. With no `source`, there are only those."""
    if isinstance(source, Facts) or any(is_instance(source, *each) for each in _GRAPHS):
        return read_facts(source, replace(options, split=(0, 0))), []
    if isinstance(source, str | PathLike):
        source = _locate(source, options)
    parts = read_records(Records() if source is None else source, options, known.names)
    listed = unscoped(parts["train"].listed).to_pylist()
    if options.display_names is not None:
        names = read_names(options.display_names, options.encoding)
        parts["train"] = merged([names, parts["train"]])
        listed += names.literals["entity"].to_pylist()
    facts, false = number(parts, is_whole=False)
    return replace(facts, false_train=false), listed


def _read(source: Any, options: ReadOptions) -> Facts:
    if is_instance(source, "dglkepa.data.dataset", "KnowledgeGraph") and not source.has_graph:
        source = source.facts
    if is_instance(source, "dgl.data", "DGLDataset"):
        if len(source) != 1 or not is_instance(source[0], "dgl", "DGLHeteroGraph"):
            raise InputError("The dataset is not a single graph. Pass the graph that you mean.")
        source = source[0]
    if isinstance(source, Facts) or is_instance(source, "dgl", "DGLHeteroGraph"):
        return _numbered_already(source, options)
    if isinstance(source, str | PathLike):
        source = _locate(source, options)
    parts = read_records(source, options)
    if not len(parts["train"].edges):
        origin = source if isinstance(source, Path) else "The graph"
        raise InputError(f"{origin} is empty of links: nothing in it joins two entities.")
    raw, false = number(parts, options.types)
    parts.clear()  # frees the text before the sorting starts
    pa.default_memory_pool().release_unused()
    facts = settle(raw, false, options)
    return replace(facts, notes=(*facts.notes, *_notes_on_literals(facts)))


def _locate(source: str | PathLike[str], options: ReadOptions) -> Path:
    """What is on disk comes before a benchmark of the same name."""
    path = Path(source).expanduser()
    if exists(path):
        return path
    if name := benchmark_name(str(source)):
        return benchmark_folder(name, options.progress)
    nearest = get_close_matches(str(source).lower(), BENCHMARKS, n=2)
    hint = f" Benchmarks with a name like it: {', '.join(nearest)}." if nearest else ""
    raise InputError(f"There is no file or folder {source}.{hint}")


def _numbered_already(source: Any, options: ReadOptions) -> Facts:
    """Facts or a heterograph, which keep their ids and the sets that they hold out."""
    encoding = options.encoding if options.display_names is None else ReadOptions.encoding
    of_files = ReadOptions(
        options.columns, encoding, nodes=options.nodes, skip_bad_lines=options.skip_bad_lines
    )
    of_files.refuse("This graph is not read from a file, so")
    facts = source
    if not isinstance(source, Facts):
        from dglkepa.data.graph import from_heterograph

        facts = from_heterograph(source, options)
    facts, shares = with_target(facts, options), options.split or (0, 0)
    lacks_a_set = any(
        s and not len(rows) for s, rows in zip(shares, (facts.valid, facts.test), strict=True)
    )
    if lacks_a_set or with_undirected(facts, options).undirected != facts.undirected:
        facts = settle(facts, no_triples(), replace(options, split=shares))
        facts = replace(facts, notes=tuple(dict.fromkeys(facts.notes)))
    if not options.types and facts.schema and len(facts.schema.node_counts) > 1:
        return replace(facts, schema=None)
    return facts


def _with_names(facts: Facts, path: str | PathLike[str], encoding: str) -> Facts:
    literals = read_names(path, encoding).literals
    if not (names := display_names(literals, facts.entities)):
        raise InputError(
            f"{path} names none of the graph's entities. It needs two columns: an entity, "
            f"such as {facts.entities[0]!r}, and then the name to show for it."
        )
    named = replace(
        facts,
        display_names=facts.display_names | names,
        literals=pa.concat_tables([literals, facts.literals]),
    )
    notes = [note for note in facts.notes if note not in _notes_on_literals(facts)]
    return replace(named, notes=(*notes, *_notes_on_literals(named)))


def _notes_on_literals(facts: Facts) -> list[str]:
    notes = []
    if named := len(display_names(facts.literals, facts.entities)):
        notes.append(f"Entities with a display name: {named:,} of {len(facts.entities):,}.")
    if len(described := facts.literals["entity"].unique()):
        known = pc.is_in(described, pa.array(facts.entities.names, pa.string()))
        if others := len(described) - known.true_count:
            notes.append(
                f"Nodes that are described, but are not entities as no fact has them: {others:,}."
            )
    return notes
