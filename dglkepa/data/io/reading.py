"""A whole graph as records: from a file, an object, a folder or a list of files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io import contents as listing
from dglkepa.data.io.contents import Contents, no_graph, subject, type_in_name
from dglkepa.data.io.edge_columns import names_ends, with_edge_header
from dglkepa.data.io.edges import read_edges
from dglkepa.data.io.folders import name_of
from dglkepa.data.io.formats import is_folder, read_source
from dglkepa.data.io.grid import Grid, as_mask
from dglkepa.data.io.headers import HEAD, NODE_ID
from dglkepa.data.io.id_spaces import ambiguous_id, unscoped
from dglkepa.data.io.nodes import has_node_header, read_nodes
from dglkepa.data.io.rdf_blanks import blanks_apart
from dglkepa.data.io.records import PLAIN_RELATION, Records, ends_of, merged
from dglkepa.data.io.texts import TEXT_FILES, read_names
from dglkepa.data.literals import NAME
from dglkepa.data.options import ReadOptions
from dglkepa.errors import InputError

_FILES_SHOWN = 8


def read_records(
    source: Any, options: ReadOptions, known: Sequence[str] | None = None
) -> dict[str, Records]:
    """The records of each split that the source has. With none given, all is "train".

    With `known` entities, it adds to their graph, and so a node table may describe any node."""
    contents = Contents(splits={"train": source})
    if isinstance(source, Path) and is_folder(source):
        contents = listing.of_folder(source)
    elif is_list_of_files(source):
        contents = listing.of_list([Path(p).expanduser() for p in source])
    return _Reader(contents, options, known).read()


def is_list_of_files(source: Any) -> bool:
    if not isinstance(source, list | tuple) or not source:
        return False
    if not all(isinstance(each, str | PathLike) for each in source):
        return False
    return any(Path(each).suffix or Path(each).expanduser().exists() for each in source)


class _Reader:
    def __init__(
        self, contents: Contents, options: ReadOptions, known: Sequence[str] | None
    ) -> None:
        self.contents, self.options, self.known = contents, options, known
        self.chosen = options.column_list()
        self.notes: list[str] = []

    def read(self) -> dict[str, Records]:
        contents = self.contents
        edges, nodes = self._sorted_tables()
        parts = {
            split: self._edges(self._load(source), self._split_relation(), split != "train")
            for split, source in contents.splits.items()
        }
        train = [parts["train"]] if parts else []
        edges |= blanks_apart({p: each for p, each in edges.items() if isinstance(each, Records)})
        train += [self._edges(table, subject(path)) for path, table in edges.items()]
        if not train:
            raise no_graph(contents.root)
        if contents.root and not contents.splits:
            self._note_files("Read as edges", edges)
        parts["train"] = merged(train)
        described = self._described(nodes, parts)
        self._note_files("Not read", contents.unread)
        parts["train"] = merged([parts["train"], *described, Records(notes=tuple(self.notes))])
        return parts

    def _load(self, source: Any) -> Grid | Records:
        if isinstance(source, Records):
            return source
        table = read_source(source, self.options, min_width=2)
        header = self.contents.headers.get(subject(source)) if isinstance(source, Path) else None
        if header is None or isinstance(table, Records):
            return table
        top = read_source(header, self.options, min_width=1)
        if not isinstance(top, Grid) or len(top.columns) < len(table.columns):
            raise InputError(f"{header} has fewer columns than {source}.")
        return replace(table, header=top.row(0)[: len(table.columns)])

    def _sorted_tables(self) -> tuple[dict[Path, Grid | Records], dict[Path, Grid | Records]]:
        """The tables of edges and those of nodes, by their names or else by their headers."""
        contents = self.contents
        given = {Path(each).resolve() for each in self._given_nodes() if _is_path(each)}
        edges, nodes, unsorted = (
            {path: self._load(path) for path in paths if path.resolve() not in given}
            for paths in (contents.edges, contents.nodes, contents.unsorted)
        )
        unknown: dict[Path, Grid | Records] = {}
        for path, table in unsorted.items():
            if isinstance(table, Records):
                unknown[path] = table
            elif self._has_edge_header(table):
                edges[path] = table
            else:
                (nodes if has_node_header(table) else unknown)[path] = table
        if contents.root and (edges or contents.splits):
            contents.unread += unknown
        else:
            edges |= unknown
        return edges, nodes

    def _has_edge_header(self, grid: Grid) -> bool:
        header = with_edge_header(grid, self.chosen).header or []
        if NODE_ID.reserved_positions(header) and not HEAD.reserved_positions(header):
            return False
        return names_ends(header) or (bool(self.chosen) and set(self.chosen) <= set(header))

    def _split_relation(self) -> str:
        """What a file of pairs is named after. All splits must give the same name."""
        train = self.contents.splits["train"]
        if not isinstance(train, Path):
            return PLAIN_RELATION
        is_split = len(self.contents.splits) > 1 or self.contents.root
        return train.resolve().parent.stem if is_split else subject(train)

    def _edges(self, table: Grid | Records, relation: str, held_out: bool = False) -> Records:
        if isinstance(table, Records):
            return table
        return read_edges(with_edge_header(table, self.chosen), self.chosen, relation, held_out)

    def _given_nodes(self) -> list[Any]:
        nodes = self.options.nodes
        if isinstance(nodes, list | tuple) and not any(
            isinstance(n, list | tuple | dict) for n in nodes
        ):
            return list(nodes)
        return [] if nodes is None else [nodes]

    def _described(
        self, found: dict[Path, Grid | Records], parts: dict[str, Records]
    ) -> list[Records]:
        """What node tables and text files say of the entities. The user's own come first."""
        given, texts = self._given_nodes(), self.contents.texts
        if not (given or found or texts):
            return []
        ends = ends_of(*(part.edges for part in parts.values()))
        known = pa.array(self.known, pa.string()) if self.known else None
        ends = ends if known is None else pa.concat_arrays([ends, known])
        tables = [(source, self._load(source), True) for source in given]
        tables += [(path, table, self.contents.root is None) for path, table in found.items()]
        described, read = [], []
        for source, table, asked_for in tables:
            named = type_in_name(Path(source)) if len(tables) > 1 and _is_path(source) else ""
            if isinstance(table, Grid):
                records = read_nodes(table, ends, named, known and unscoped(known))
            elif asked_for and self.known:
                records = replace(table, listed=table.literals["entity"])
            else:
                records = table
            if _describes(records, ends) or (asked_for and self.known):
                described.append(replace(records, edges=Records().edges))
                read += [source] * (not asked_for)
            elif asked_for:
                raise _unrelated(source, ends)
            else:
                self.notes.append(f"Not read: {_unrelated(source, ends)}")
        self._note_files("Read as nodes", read)
        _refuse_shared_ids(merged(described), ends)
        return [*described, *filter(None, (self._text(path, ends) for path in texts))]

    def _text(self, path: Path, ends: pa.Array) -> Records | None:
        what, reader = TEXT_FILES[name_of(path).stem.lower()]
        if reader is read_names and self.options.display_names is not None:
            self.contents.unread.append(path)
            return None
        try:
            records = reader(path, self.options.encoding)
            if not records.relation_names and not _describes(records, ends):
                raise _unrelated(path, ends)
        except InputError as error:
            if self.contents.root is None:
                raise
            self.notes.append(f"No {what}: {error}")  # nobody asked for it, and the graph is whole
            return None
        return records

    def _note_files(self, what: str, paths: Iterable[Path]) -> None:
        root = self.contents.root
        names = sorted(str(path.relative_to(root) if root else path) for path in paths)
        more = f" and {len(names) - _FILES_SHOWN:,} more" * (len(names) > _FILES_SHOWN)
        if names:
            self.notes.append(f"{what}: {', '.join(names[:_FILES_SHOWN])}{more}.")


def _is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def _describes(records: Records, ends: pa.Array) -> bool:
    columns = (records.listed, records.types["entity"], records.literals["entity"])
    known, *described = (pc.utf8_normalize(unscoped(ids), "NFD") for ids in (ends, *columns))
    return any(as_mask(pc.is_in(ids, known)).any() for ids in described)


def _unrelated(source: Any, ends: pa.Array) -> InputError:
    example = f", such as {unscoped(ends[:1])[0].as_py()!r}" if len(ends) else ""
    return InputError(
        f"{source if _is_path(source) else 'The node table'} names none of the graph's entities. "
        f"It needs a column of their ids{example}."
    )


def _refuse_shared_ids(nodes: Records, ends: pa.Array) -> None:
    """Rows with one id but different types and names are two nodes, which edges cannot tell apart.

    An id with a prefix, as `MONDO:5`, is the same node wherever it is listed.
    """

    def with_several(table: pa.Table, column: str) -> set[str]:
        counts = table.group_by("entity").aggregate([(column, "count_distinct")])
        return set(counts.filter(pc.field(f"{column}_count_distinct") > 1)["entity"].to_pylist())

    names = nodes.literals.filter(pc.field("role") == NAME)
    shared = with_several(nodes.types, "type") & with_several(names, "value")
    used = ends.filter(pc.is_in(ends, pa.array(shared, pa.string()))).to_pylist()
    if name := min((name for name in used if ":" not in name and name.isprintable()), default=""):
        types = nodes.types.filter(pc.field("entity") == name)["type"]
        raise ambiguous_id(name, types.unique().to_pylist())
