"""The distances and penalties of a batch's queries: by the edge function, or by fused kernels."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
import torch
from torch import Tensor

from dglkepa.nn.base import EdgeModel
from dglkepa.nn.bilinear import Bilinear
from dglkepa.nn.fields import Fields, select, take
from dglkepa.nn.transx import TransX
from dglkepa.ops.devices import own_random_state
from dglkepa.ops.fused.autograd import Packed
from dglkepa.ops.fused.maps import MATRIX
from dglkepa.ops.fused.translation import Asked
from dglkepa.ops.launch import has_kernels
from dglkepa.ops.matmul import matmul
from dglkepa.sampling.batches import Batch, Side
from dglkepa.structure.arrays import renumbered


class Contrast(NamedTuple):
    true: Tensor
    extra: Tensor
    """From each anchor to itself, if that is asked for, and to its linked negatives."""
    false: Tensor


class Scorer(Protocol):
    """One side of a batch."""

    head: Fields
    relation: Tensor
    tail: Fields

    def contrast(self, choice: np.ndarray | None, with_itself: bool) -> Contrast:
        """Against all the side's negatives, or each query's `choice` of them."""
        ...

    def squared_lengths(self) -> Tensor:
        """The model's, for the true triples. It comes after a `contrast`."""
        ...


def has_map_kernels(model: EdgeModel) -> bool:
    return isinstance(model, TransX) and model.has_fused_step and has_kernels(model.relation)


def is_fused(model: EdgeModel) -> bool:
    """Full matrices are not: for shared negatives, torch's product for each relation is quicker."""
    return has_map_kernels(model) and cast(TransX, model).map_kind != MATRIX


def scorers(model: EdgeModel, batch: Batch, pulled: list[Fields]) -> list[Scorer]:
    """One for each side. `pulled` holds the fields of `batch.entities`."""
    if batch.rows is None:
        is_product = model.has_fast_path() and type(model).edge_udf is Bilinear.edge_udf
        kind = _ProductScorer if is_product else _EdgeScorer
        pulled = list(map(model.with_ids, pulled, batch.entities))
        return [kind(model, *parts) for parts in _by_side(batch, pulled)]
    assert isinstance(model, TransX)
    ids = [side.relations(model.num_relations) for side in batch.sides]
    present, relations = renumbered(ids, len(model.relation))
    rows = model.kernel_relations(torch.from_numpy(present))
    packed = Packed(model.kernel_form(), model.kernel_fields(pulled[0]), rows)
    return [
        _FusedScorer(model, pulled[0], packed, own, *parts)
        for own, parts in zip(relations, _by_side(batch, batch.rows), strict=True)
    ]


def _by_side(batch: Batch, parts: list[Any]) -> Iterator[tuple[Any, ...]]:
    """Each side, with its share of `parts`."""
    left = iter(parts)
    return ((side, *(next(left) for _ in side.entities())) for side in batch.sides)


class _EdgeScorer:
    def __init__(
        self,
        model: EdgeModel,
        side: Side,
        candidates: Fields,
        anchor: Fields,
        answer: Fields,
        linked: Fields | None = None,
    ) -> None:
        self.linked = linked
        self.model, self.heads, self.candidates, self.anchor = model, side.heads, candidates, anchor
        self.relation = torch.as_tensor(side.relations(model.num_relations)).to(model.device)
        self.head, self.tail = (answer, anchor) if side.heads else (anchor, answer)

    def contrast(self, choice: np.ndarray | None, with_itself: bool) -> Contrast:
        model, anchor, relation = self.model, self.anchor, self.relation
        rows = None if choice is None else torch.from_numpy(choice).to(model.device)
        # Under dropout, a query should meet its true and its false answers with one mask.
        with own_random_state(model.device):
            true = model(self.head, relation, self.tail)["distance"]
        false = model.distances(anchor, relation, self.candidates, self.heads, rows)
        extra = [false[:, :0].detach()]
        if with_itself:
            extra.append(model(anchor, relation, anchor)["distance"].unsqueeze(1))
        if self.linked is not None:
            own = torch.arange(len(self.linked["embedding"]), device=model.device)
            own = own.view(len(relation), -1)
            extra.append(model.distances(anchor, relation, self.linked, self.heads, own))
        return Contrast(true, torch.cat(extra, 1), false)

    def squared_lengths(self) -> Tensor:
        return self.model.squared_lengths(self.head, self.relation, self.tail)


class _ProductScorer(_EdgeScorer):
    """A bilinear model's query, which is dear in ConvE, is made once for all of its answers."""

    model: Bilinear

    def contrast(self, choice: np.ndarray | None, with_itself: bool) -> Contrast:
        if self.heads or choice is not None or self.linked is not None:
            return super().contrast(choice, with_itself)
        model, ends = self.model, [self.tail, *[self.anchor] * with_itself]
        queries = -model.query(self.anchor["embedding"], take(model.relation, self.relation), False)
        own = torch.stack([(queries * model.answer(end)).sum(1) for end in ends], 1)
        false = matmul(queries, model.answer(self.candidates).T)
        return Contrast(own[:, 0], own[:, 1:].clone(), false)


class _FusedScorer:
    def __init__(
        self,
        model: TransX,
        fields: Fields,
        packed: Packed,
        relations: np.ndarray,
        side: Side,
        candidates: np.ndarray,
        anchors: np.ndarray,
        answers: np.ndarray,
        linked: np.ndarray | None = None,
    ) -> None:
        self.model, self.heads, self.fields, self.packed = model, side.heads, fields, packed
        self.relations, self.candidates = relations, candidates
        self.anchors, self.answers = anchors, answers
        self.linked = (anchors[:0] if linked is None else linked).reshape(len(anchors), -1)
        self.relation = torch.from_numpy(side.relations(model.num_relations))
        ends: tuple[Fields, ...] = _Rows(fields, anchors), _Rows(fields, answers)
        self.head, self.tail = ends[::-1] if side.heads else ends

    def contrast(self, choice: np.ndarray | None, with_itself: bool) -> Contrast:
        model, first = self.model, 1 + with_itself + self.linked.shape[1]
        columns = [self.answers, *[self.anchors] * with_itself, self.linked]
        shared = self.candidates if choice is None else self.candidates[:0]
        if choice is not None:
            columns.append(self.candidates[choice])
        asked = Asked(self.anchors, self.relations, self.heads, np.column_stack(columns), shared)
        found = self.packed.measure(asked, model.reads_out, self._shared if len(shared) else None)
        self.lengths, distances = found.lengths, found.distances
        if model.reads_out:
            residuals = found.residuals[..., : model.dim].flatten(0, 1)
            distances = distances + model.readout.of_many(residuals).view_as(distances)
        false = found.shared if choice is None else distances[:, first:]
        return Contrast(distances[:, 0], distances[:, 1:first], false)

    def squared_lengths(self) -> Tensor:
        return self.lengths.sum()

    def _shared(self, queries: Tensor) -> Tensor:
        anchor = _Rows(self.fields, self.anchors)
        candidates = select(self.fields, torch.from_numpy(self.candidates))
        queries = queries[:, : self.model.dim]
        return self.model.from_queries(queries, anchor, self.relation, candidates, self.heads, None)


class _Rows(Mapping[str, Tensor]):
    """Some rows of each field, copied only if they are read."""

    def __init__(self, fields: Fields, rows: np.ndarray) -> None:
        self.fields, self.rows = fields, torch.from_numpy(rows)

    def __getitem__(self, name: str) -> Tensor:
        return take(self.fields[name], self.rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)
