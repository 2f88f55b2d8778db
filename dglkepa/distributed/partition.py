"""Cutting a graph's training triples into parts with METIS, and the folder that holds them."""

import io
import json
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dglkepa._dgl import dgl
from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.storage.facts import read_facts, write_facts
from dglkepa.storage.folder import MANIFEST, commit, read_manifest, read_tensors, write_tensors
from dglkepa.storage.writing import staged
from dglkepa.text import table

KIND = "a partitioned graph"
MOST_PARTS = 1024
_GRAPH = "graph"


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


def write_partition(facts: Facts, parts: int, folder: Path) -> PartitionReport:
    """Fill the new or empty `folder`, once all of its files are whole."""
    if not 1 <= parts <= min(MOST_PARTS, len(facts.entities)):
        raise InputError(
            f"The number of parts must be from 1 to {min(MOST_PARTS, len(facts.entities)):,} for "
            f"this graph, not {parts}."
        )
    with staged(folder, last=MANIFEST) as scratch:
        return _write(facts, parts, scratch)


def _write(facts: Facts, count: int, folder: Path) -> PartitionReport:
    heads, relations, tails = torch.tensor(facts.train.T)
    graph = dgl.graph((heads.contiguous(), tails.contiguous()), num_nodes=len(facts.entities))
    try:
        with redirect_stdout(io.StringIO()):
            entity_of_row, triple_of_edge = dgl.distributed.partition_graph(
                graph, _GRAPH, count, str(folder), balance_edges=True, return_mapping=True
            )
    except (IndexError, dgl.DGLError) as error:
        if "Write incomplete" in str(error):
            raise OSError("A part could not be written whole. The disk may be full") from None
        # This is how DGL meets a part with no node or no edge.
        raise InputError(
            f"This graph cannot be cut into {count} parts that all hold triples. Ask for fewer."
        ) from None
    layout = json.loads((folder / f"{_GRAPH}.json").read_text())
    (row_ranges,), (edge_ranges,) = layout["node_map"].values(), layout["edge_map"].values()
    row_of_entity = entity_of_row.argsort()

    # Relations stay out of DGL's edge features, whose shared memory has one name for every job.
    files, parts = write_facts(folder, facts), []
    files["rows"] = write_tensors(folder, "rows", {"entity_of_row": entity_of_row})
    for number, ((first, stop), edges) in enumerate(zip(row_ranges, edge_ranges, strict=True)):
        triples = triple_of_edge[slice(*edges)]
        files[f"part{number}"] = write_tensors(folder, "part", {"relations": relations[triples]})
        head_rows = row_of_entity[heads[triples]]
        cut = int(((head_rows < first) | (head_rows >= stop)).sum())
        parts.append(Part(stop - first, len(triples), cut))
    report = PartitionReport(parts, facts.notes)
    commit(folder, KIND, files, report.to_dict())
    return report


def is_partition(source: Any) -> bool:
    if not isinstance(source, str | Path):
        return False
    folder = Path(source).expanduser()
    return (folder / MANIFEST).is_file() and (folder / f"{_GRAPH}.json").is_file()


class Partition:
    """A folder that `write_partition` wrote. DGL numbers entities by part: those are *rows*."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        if not is_partition(self.folder):
            raise InputError(f"{folder} is not a folder that `dglkepa partition` wrote.")
        manifest = read_manifest(self.folder, KIND)
        self.files: dict[str, str] = manifest["files"]
        self.parts = len(manifest["parts"])

    @property
    def fingerprint(self) -> str:
        return f"{self.files['triples']} {self.files['rows']}"

    def facts(self) -> Facts:
        return read_facts(self.folder, self.files)

    def entity_of_row(self) -> torch.Tensor:
        return read_tensors(self.folder, self.files["rows"])["entity_of_row"]

    def relations(self, part: int) -> torch.Tensor:
        """Of the part's edges, in the order of DGL's ids."""
        return read_tensors(self.folder, self.files[f"part{part}"])["relations"]

    def dgl_config(self, graph_name: str) -> str:
        """DGL's description of the parts, under a name that no other job's shared memory has."""
        config = json.loads((self.folder / f"{_GRAPH}.json").read_text())
        for part in range(self.parts):
            files = config[f"part-{part}"]
            files.update({role: str(self.folder / name) for role, name in files.items()})
        return json.dumps(config | {"graph_name": graph_name})
