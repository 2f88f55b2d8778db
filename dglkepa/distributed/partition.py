"""Cutting a graph's training triples into parts, and the folder that holds them."""

import io
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dglkepa._dgl import dgl
from dglkepa.data.disk import counted, pieces
from dglkepa.data.facts import Facts
from dglkepa.data.sorting import stable_order
from dglkepa.distributed.streaming import streamed_parts
from dglkepa.errors import InputError
from dglkepa.progress import log
from dglkepa.storage.facts import read_facts, read_triples, write_facts
from dglkepa.storage.folder import MANIFEST, commit, read_manifest, read_tensors, write_tensors
from dglkepa.storage.writing import staged
from dglkepa.text import table

KIND = "a partitioned graph"
MOST_PARTS = 1024
MOST_FOR_METIS = 5_000_000
"""Triples. With more, the streaming method is the default."""


@dataclass(frozen=True)
class Part:
    entities: int
    triples: int
    """Training triples whose tail it owns."""
    cut: int
    """Those whose head another part owns."""


@dataclass(frozen=True, repr=False)
class PartitionReport:
    parts: list[Part]
    notes: tuple[str, ...] = ()
    """On how the data was read."""

    def to_dict(self) -> dict[str, Any]:
        entities, triples, cut = np.array([[p.entities, p.triples, p.cut] for p in self.parts]).T
        return {
            "parts": [asdict(part) for part in self.parts],
            "entity_balance": float(entities.max() / entities.mean()),
            "triple_balance": float(triples.max() / triples.mean()),
            "cut_edges": int(cut.sum()),
            "cut_share": float(cut.sum() / triples.sum()),
        }

    def __repr__(self) -> str:
        about = self.to_dict()
        rows = [(str(at), p.entities, p.triples, p.cut) for at, p in enumerate(self.parts)]
        return (
            f"{table(['part', 'entities', 'triples', 'cut'], rows)}\n\n"
            f"The largest part has {about['entity_balance']:.2f} times the mean of the entities, "
            f"and {about['triple_balance']:.2f} times that of the triples.\n"
            f"Cut edges, whose ends lie in two parts: {about['cut_edges']:,} "
            f"({about['cut_share']:.1%})."
        )


def write_partition(
    facts: Facts, parts: int, folder: Path, method: str | None = None
) -> PartitionReport:
    """Fill the new or empty `folder`, once all of its files are whole."""
    if not 1 <= parts <= min(MOST_PARTS, len(facts.entities)):
        raise InputError(
            f"The number of parts must be from 1 to {min(MOST_PARTS, len(facts.entities)):,} for "
            f"this graph, not {parts}."
        )
    methods = {"metis": _metis_parts, "stream": streamed_parts}
    method = method or ("metis" if len(facts.train) <= MOST_FOR_METIS else "stream")
    if method not in methods:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(methods)}.")
    part_of = methods[method](facts.train, len(facts.entities), parts)
    report = PartitionReport(_counted(facts.train, part_of, parts), facts.notes)
    if not all(part.triples for part in report.parts):
        raise InputError(
            f"This graph cannot be cut into {parts} parts that all hold triples. Ask for fewer."
        )
    with staged(folder, last=MANIFEST) as scratch:
        rows = {"entity_of_row": torch.from_numpy(stable_order(part_of))}
        files = write_facts(scratch, facts) | {"rows": write_tensors(scratch, "rows", rows)}
        commit(scratch, KIND, files, report.to_dict())
    return report


def _metis_parts(triples: np.ndarray, entities: int, parts: int) -> np.ndarray:
    if parts == 1:
        return np.zeros(entities, np.int64)
    graph = dgl.graph(tuple(map(torch.tensor, triples.T[::2])), num_nodes=entities)
    with redirect_stdout(io.StringIO()):
        try:
            # It is random, and now and then far off, so a small graph gets the best of three.
            tries = (
                dgl.metis_partition_assignment(graph, parts, balance_edges=True).numpy()
                for _ in range(3 if len(triples) < 1_000_000 else 1)
            )
            return min(tries, key=lambda part: np.sum(part[triples[:, 0]] != part[triples[:, 2]]))
        except dgl.DGLError as error:
            if "sizeof(idx_t)" not in str(error):
                raise
    log.info("This DGL cannot use its METIS, which is 32-bit. The graph is cut by streaming.")
    return streamed_parts(triples, entities, parts)


def _counted(triples: np.ndarray, part_of: np.ndarray, parts: int) -> list[Part]:
    owned, cut = np.zeros((2, parts), np.int64)
    for piece in pieces(len(triples)):
        heads, tails = part_of[triples[piece, ::2]].T
        owned += counted(tails, parts)
        cut += counted(tails[heads != tails], parts)
    return [Part(*row) for row in np.column_stack([counted(part_of, parts), owned, cut]).tolist()]


def is_partition(source: Any) -> bool:
    if not isinstance(source, str | Path):
        return False
    folder = Path(source).expanduser()
    return (folder / MANIFEST).is_file() and any(folder.glob("rows-*.safetensors"))


class Partition:
    """A folder that `write_partition` wrote. Tables have their entities part by part, in *rows*."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        if not is_partition(self.folder):
            raise InputError(f"{folder} is not a folder that `dglkepa partition` wrote.")
        manifest = read_manifest(self.folder, KIND)
        self.files: dict[str, str] = manifest["files"]
        self.parts = len(manifest["parts"])
        self.row_starts = np.cumsum([0, *(part["entities"] for part in manifest["parts"])]).tolist()

    @property
    def fingerprint(self) -> str:
        return f"{self.files['triples']} {self.files['rows']}"

    def facts(self) -> Facts:
        return read_facts(self.folder, self.files)

    @cached_property
    def triples(self) -> dict[str, np.ndarray]:
        return read_triples(self.folder, self.files)

    def entity_of_row(self) -> torch.Tensor:
        return read_tensors(self.folder, self.files["rows"])["entity_of_row"]
