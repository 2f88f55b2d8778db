"""Ids that are unique only within a type, as in OGB, or within one of Neo4j's id spaces.

Readers join such an id to its space with `scoped`. Once all files are read, `IdSpaces` names them.
"""

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from dglkepa.data.io.records import TYPES
from dglkepa.data.schema import UNTYPED
from dglkepa.errors import InputError

_JOINT = "\0\x1f"  # no text file holds it


def scoped(spaces: pa.ChunkedArray, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """An id with an empty space stays as it is."""
    return pc.if_else(pc.equal(spaces, ""), ids, pc.binary_join_element_wise(spaces, ids, _JOINT))


def unscoped(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names, f"(?s)^.*{_JOINT}", "")


class IdSpaces:
    """If no id is in two spaces, ids are the names. Otherwise the names are `Type:id`."""

    def __init__(self, columns: Iterable[pa.Array | pa.ChunkedArray]) -> None:
        self._spaces_of: dict[str, set[str]] = defaultdict(set)
        for names in columns:
            for name in names.filter(pc.match_substring(names, _JOINT)).unique().to_pylist():
                space, _, plain = name.partition(_JOINT)
                self._spaces_of[plain].add(space)
        self.spaces = set().union(*self._spaces_of.values())
        self.clash = any(len(spaces) > 1 for spaces in self._spaces_of.values())

    def names(self, cells: pa.Array | pa.ChunkedArray, strict: bool = False) -> pa.Array:
        """An id with no space is in the only one that has it. If several do, `strict` refuses."""
        if not self.clash:
            return unscoped(cells) if self.spaces else cells
        given = cells.unique()
        names = pa.array([self._name(name, strict) for name in given.to_pylist()], pa.string())
        return names.take(pc.index_in(cells, given))

    def types(self) -> pa.Table:
        rows = [(plain, space) for plain, spaces in self._spaces_of.items() for space in spaces]
        names = [f"{space}:{plain}" if self.clash else plain for plain, space in rows]
        types = pa.table([names, [space for _, space in rows]], schema=TYPES)
        return types.filter(pc.field("type") != UNTYPED)

    def _name(self, name: str, strict: bool) -> str:
        spaces = self._spaces_of.get(name, set())
        if UNTYPED in spaces:
            return f"{UNTYPED}:{name}"
        if len(spaces) == 1:
            return f"{next(iter(spaces))}:{name}"
        if spaces and strict:
            raise ambiguous_id(name, spaces)
        return name.replace(_JOINT, ":")


def ambiguous_id(name: str, types: Iterable[str]) -> InputError:
    return InputError(
        f"The id {name!r} belongs to a node of each of the types {', '.join(sorted(types))}, and "
        "an edge does not say which it means. Give the edges head_type and tail_type columns."
    )
