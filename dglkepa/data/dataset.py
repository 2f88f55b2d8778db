"""A knowledge graph as a DGL dataset."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any

from dglkepa._dgl import dgl
from dglkepa.data.facts import Facts
from dglkepa.data.graph import schema_of, to_heterograph
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.data.summary import Summary


class KnowledgeGraph(dgl.data.DGLDataset):
    """A dataset of one heterograph, `data[0]`, with its names beside it.

    Node i is `data.entities[i]` or, with several node types, `data.names(node_type)[i]`. The splits
    are the edge masks `train_mask`, `val_mask` and `test_mask`.
    """

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.entities = facts.entities
        self.relations = facts.relations
        # With no raw_dir, DGL makes a folder in the user's home. Nothing is written to this one.
        super().__init__(name="knowledge_graph", raw_dir=".")

    def _load(self) -> None:
        """The facts are in memory: there is nothing to download, process or cache."""

    @cached_property
    def graph(self) -> dgl.DGLHeteroGraph:
        return to_heterograph(self.facts)

    def names(self, node_type: str) -> list[str]:
        """The entities of one node type, by node id."""
        ids = schema_of(self.facts).ranges[node_type]
        return self.entities.names[ids.start : ids.stop]

    @property
    def has_graph(self) -> bool:
        """Whether the graph has been built, and so may have been changed."""
        return "graph" in vars(self)

    def __getitem__(self, index: int) -> dgl.DGLHeteroGraph:
        if index not in (0, -1):
            raise IndexError("This dataset holds one graph, at index 0.")
        return self.graph

    def __len__(self) -> int:
        return 1

    def __repr__(self) -> str:
        return str(Summary(self.facts))


def load(
    source: Any,
    *,
    columns: str | Sequence[str | int] | None = None,
    encoding: str = "utf-8",
    display_names: str | PathLike[str] | None = None,
    split: tuple[float, float] | None = None,
    seed: int = 0,
    progress: bool = False,
    nodes: Any = None,
    undirected: str | Sequence[str] | None = None,
    types: bool = True,
    skip_bad_lines: bool = False,
    target: str | Sequence[str] | None = None,
) -> KnowledgeGraph:
    """Read a graph, as a `DGLDataset` of one heterograph.

    Args:
        source: A file, several files, a folder, a benchmark's name, a data frame, a list of
            triples, or a networkx or DGL graph.
        columns: The head, relation and tail, by header or by position from 1: "from,kind,to" or (1,
            3, 2). A fourth names the labels, and two are a head and a tail.
        encoding: Of text files. It is never guessed.
        display_names: A file of two columns: an entity, and the name to show for it.
        split: The shares to hold out as valid and test, where the input has no such set. By default
            a tenth for each, up to 20,000 triples.
        seed: Seeds the split.
        progress: Show a bar while a benchmark downloads.
        nodes: A node table, or a list of them: an id, and any of name, type, description and
            attributes.
        undirected: The relations that hold both ways: "knows,resembles" or a list.
        types: Whether to take node types from the data.
        skip_bad_lines: Skip and count the broken lines of an RDF dump.
        target: The relations of interest. Only they are held out and measured.

    Examples:
        ```python
        data = load([("hand", "part_of", "arm"), ("arm", "part_of", "body")])
        data[0].num_edges("part_of")  # 2
        ```
    """
    options = ReadOptions(
        *(columns, encoding, display_names, split, seed, progress),
        *(nodes, undirected, types, skip_bad_lines, target),
    )
    return KnowledgeGraph(read_facts(source, options))
