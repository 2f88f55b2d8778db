"""Names and their ids."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property
from unicodedata import normalize

from dglkepa.errors import UnknownNameError


def composed(name: str) -> str:
    """Unicode can spell "é" as one character or as two. This is the spelling with one."""
    return normalize("NFC", name)


class Vocabulary:
    """Distinct names; a name's id is its position. `kind` is "entity" or "relation"."""

    def __init__(self, names: Iterable[str], kind: str) -> None:
        self.names = list(names)
        self.kind = kind

    @cached_property
    def ids(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _composed_ids(self) -> dict[str, int]:
        return {composed(name): at for at, name in enumerate(self.names) if not name.isascii()}

    def find(self, name: str) -> int | None:
        """The id of `name`, whichever way its accents are encoded, or None."""
        return self.ids[name] if name in self.ids else self._composed_ids.get(composed(name))

    def id(self, name: str) -> int:
        """The id of `name`, or an error that lists the nearest names."""
        if (found := self.find(name)) is not None:
            return found
        raise self.unknown(name)

    def unknown(self, name: str) -> UnknownNameError:
        nearest = ", ".join(map(repr, get_close_matches(name, self.names, n=3, cutoff=0.5)))
        hint = f" Nearest names: {nearest}." if nearest else ""
        return UnknownNameError(f"The graph has no {self.kind} {name!r}.{hint}")

    def __getitem__(self, position: int) -> str:
        return self.names[position]

    def __contains__(self, name: object) -> bool:
        return name in self.ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.names == other.names


class Unnamed(Vocabulary):
    """So many entities, for a worker, which needs no names."""

    def __init__(self, count: int) -> None:
        super().__init__((), "entity")
        self.count = count

    def __len__(self) -> int:
        return self.count
