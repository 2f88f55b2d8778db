"""The duplicates of a graph, by name."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from dglkepa.alignment.duplicates.merging import merged, survivors
from dglkepa.alignment.duplicates.writing import write_graph
from dglkepa.data.facts import Facts
from dglkepa.data.names import shown_apart
from dglkepa.tasks.sheets import data_frame, write_sheet
from dglkepa.text import printable, table


@dataclass(frozen=True)
class Duplicate:
    first: str
    second: str
    confidence: float
    """The chance that the two are one."""
    evidence: list[str]


@dataclass(frozen=True, repr=False)
class Duplicates:
    """Pairs of entities that seem to be one, the surest first. It prints as a table."""

    duplicates: list[Duplicate]
    facts: Facts = field(compare=False)
    notes: tuple[str, ...] = ()
    is_reviewed: bool = False

    def __len__(self) -> int:
        return len(self.duplicates)

    def __iter__(self) -> Iterator[Duplicate]:
        return iter(self.duplicates)

    def to_dict(self) -> dict[str, Any]:
        rows = [asdict(each) | self._labels(each) for each in self]
        return {"duplicates": rows, "notes": list(self.notes)}

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a row for each pair."""
        return data_frame(self._columns())

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the list to a .csv, .tsv or .parquet file."""
        write_sheet(path, [self._columns()], overwrite)

    def survivors(self) -> dict[str, str]:
        """For each entity that merging removes, the one that takes its place."""
        pairs = ((each.first, each.second) for each in self)
        return survivors(pairs, self.facts, chains=self.is_reviewed)

    def save_merged(self, path: str | PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write the graph with its duplicates merged, as .nt, .csv, .tsv or .parquet. A table has
        the facts, and NAME-nodes beside it the rest. It returns the files written."""
        return write_graph(path, merged(self.facts, self.survivors()), overwrite)

    def text(self, top: int = 20) -> str:
        """The first `top`, as a table."""
        shown = self.duplicates[:top]
        names = shown_apart(
            [name for each in shown for name in (each.first, each.second)], self.facts.display_names
        )
        rows = [
            (first, second, each.confidence, "; ".join(each.evidence))
            for first, second, each in zip(names[::2], names[1::2], shown, strict=True)
        ]
        parts = [
            table(["first", "second", "confidence", "evidence"], rows)
            if rows
            else "No duplicates found."
        ]
        notes = [f"The first {top:,} of {len(self):,} pairs."] * (len(self) > top) + [*self.notes]
        return "\n\n".join([*parts, *filter(None, ["\n".join(map(printable, notes))])])

    def __repr__(self) -> str:
        return self.text()

    def _labels(self, pair: Duplicate) -> dict[str, str | None]:
        ends = ("first", "second") if self.facts.display_names else ()
        return {f"{end}_label": self.facts.display_names.get(getattr(pair, end)) for end in ends}

    def _columns(self) -> dict[str, list[Any]]:
        rows = self.to_dict()["duplicates"]
        names = [
            "first",
            "second",
            "confidence",
            *["first_label", "second_label"] * bool(self.facts.display_names),
        ]
        columns = {name: [row[name] for row in rows] for name in names}
        return columns | {"evidence": ["; ".join(each.evidence) for each in self]}
