"""The triples to analyse, from any source, and the way back from them to a graph's edges."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dglkepa.data.facts import SPLITS, Facts, Triples
from dglkepa.data.io.objects import is_instance
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.errors import InputError
from dglkepa.structure.arrays import Mask

WHOLE = ReadOptions(split=(0, 0))
EdgeType = tuple[str, str, str]
_SPLIT_MASKS = {"train": "train_mask", "valid": "val_mask", "test": "test_mask"}


class Selection:
    """`triples`, which may repeat, and `facts` for their names."""

    def __init__(self, source: Any, mask: Any) -> None:
        if is_instance(source, "dgl.data", "DGLDataset"):
            source = source[0]
        self._chosen_edges: Mask | bool = True
        if is_instance(source, "dgl", "DGLHeteroGraph"):
            from dglkepa.data.graph import edge_triples

            self.graph = source
            self.facts = _names_of(source)
            self._edges = edge_triples(source)
            if mask is not None:
                self._chosen_edges = _flat_mask(source, mask)
            self.triples = self._edges if mask is None else self._edges[self._chosen_edges]
        else:
            self.facts = read_facts(source, WHOLE)
            self.triples = self.facts.known() if mask is None else _split(self.facts, mask)
        if not len(self.triples):
            raise InputError("There is nothing to analyse: the selection holds no triples.")

    @cached_property
    def graph(self) -> Any:
        from dglkepa.data.graph import to_heterograph

        return to_heterograph(self.facts)

    @cached_property
    def _edges(self) -> Triples:
        from dglkepa.data.graph import edge_triples

        return edge_triples(self.graph)

    def edge_masks(self, triples: Triples) -> dict[EdgeType, Any]:
        """For each edge type of `graph`, the selected edges that are one of `triples`."""
        import torch

        found = torch.from_numpy(self.facts.index(triples).holds(self._edges) & self._chosen_edges)
        etypes = self.graph.canonical_etypes
        parts = found.split([self.graph.num_edges(etype) for etype in etypes])
        return {e: part.to(self.graph.device) for e, part in zip(etypes, parts, strict=True)}


def _names_of(graph: Any) -> Facts:
    """The graph read without its splits, which need not make sense for training."""
    from dglkepa.data.graph import MASKS, from_heterograph

    bare = graph.local_var()
    for etype in bare.canonical_etypes:
        for key in (key for keys in MASKS.values() for key in keys):
            bare.edges[etype].data.pop(key, None)
    return from_heterograph(bare, WHOLE)


def _split(facts: Facts, mask: Any) -> Triples:
    for split in SPLITS:
        if isinstance(mask, str) and mask in (split, _SPLIT_MASKS[split]):
            return getattr(facts, split)
    raise InputError('Where the source is not a graph, the mask is "train", "valid" or "test".')


def _flat_mask(graph: Any, mask: Any) -> Mask:
    """One value for each edge, in the order of `canonical_etypes`."""
    import torch

    etypes = graph.canonical_etypes
    if isinstance(mask, str):
        features = {etype: graph.edges[etype].data for etype in etypes}
        key = mask if any(mask in data for data in features.values()) else _SPLIT_MASKS.get(mask)
        given = {etype: data[key] for etype, data in features.items() if key in data}
        if not given:
            raise InputError(f"The graph has no edge feature {mask!r} to use as a mask.")
    elif isinstance(mask, Mapping):
        given = {_edge_type(graph, key): part for key, part in mask.items()}
    elif len(etypes) == 1:
        given = {etypes[0]: mask}
    else:
        raise InputError(
            "A graph with several edge types takes a dict of masks by edge type, or the name of "
            'an edge feature such as "train_mask".'
        )
    parts = []
    for etype in etypes:
        count = graph.num_edges(etype)
        part = torch.as_tensor(given.get(etype, np.zeros(count))).cpu().numpy().reshape(-1)
        if len(part) != count or not np.isin(part, (0, 1)).all():
            raise InputError(
                f"The mask of edge type {etype} must hold True or False for each of its "
                f"{count:,} edges."
            )
        parts.append(part.astype(bool))
    return np.concatenate(parts)


def _edge_type(graph: Any, key: Any) -> EdgeType:
    matches = [etype for etype in graph.canonical_etypes if key in (etype, etype[1])]
    if len(matches) != 1:
        raise InputError(f"The mask's key {key!r} must name exactly one of the graph's edge types.")
    return matches[0]
