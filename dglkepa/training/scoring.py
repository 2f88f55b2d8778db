"""The distances and penalties of a batch's queries: by the edge function, or by fused kernels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields, select, take
from dglkepa.nn.registry import MODELS
from dglkepa.nn.transx import TransX
from dglkepa.ops.devices import own_random_state
from dglkepa.ops.fusion import Packed
from dglkepa.ops.launch import has_kernels
from dglkepa.ops.translation import Asked
from dglkepa.sampling.batches import Batch, Side
from dglkepa.structure.arrays import renumbered


class Contrast(NamedTuple):
    true: Tensor
    itself: Tensor | None
    """From each anchor to itself."""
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


def is_fused(model: EdgeModel) -> bool:
    """A user's subclass may have changed any piece, so only our own models are."""
    is_ours = isinstance(model, TransX) and type(model) in MODELS.values()
    return is_ours and model.map_kind is not None and has_kernels(model.relation)


def scorers(model: EdgeModel, batch: Batch, pulled: list[Fields]) -> list[Scorer]:
    """One for each side. `pulled` holds the fields of `batch.entities`."""
    if batch.rows is None:
        return [
            _EdgeScorer(model, side, *pulled[3 * at : 3 * at + 3])
            for at, side in enumerate(batch.sides)
        ]
    assert isinstance(model, TransX)
    ids = [side.relations(model.num_relations) for side in batch.sides]
    present, relations = renumbered(ids, len(model.relation))
    rows = model.kernel_relations(torch.from_numpy(present))
    packed = Packed(model.kernel_form(), model.kernel_fields(pulled[0]), rows)
    return [
        _FusedScorer(model, side, pulled[0], packed, relations[at], *batch.rows[3 * at :][:3])
        for at, side in enumerate(batch.sides)
    ]


class _EdgeScorer:
    def __init__(
        self, model: EdgeModel, side: Side, candidates: Fields, anchor: Fields, answer: Fields
    ) -> None:
        self.model, self.heads, self.candidates, self.anchor = model, side.heads, candidates, anchor
        self.relation = torch.from_numpy(side.relations(model.num_relations)).to(model.device)
        self.head, self.tail = (answer, anchor) if side.heads else (anchor, answer)

    def contrast(self, choice: np.ndarray | None, with_itself: bool) -> Contrast:
        model, anchor, relation = self.model, self.anchor, self.relation
        rows = None if choice is None else torch.from_numpy(choice).to(model.device)
        # Under dropout, a query should meet its true and its false answers with one mask.
        with own_random_state(model.device):
            true = model(self.head, relation, self.tail)["distance"]
        false = model.distances(anchor, relation, self.candidates, self.heads, rows)
        itself = model(anchor, relation, anchor)["distance"].clone() if with_itself else None
        return Contrast(true, itself, false)

    def squared_lengths(self) -> Tensor:
        return self.model.squared_lengths(self.head, self.relation, self.tail)


class _FusedScorer:
    def __init__(
        self,
        model: TransX,
        side: Side,
        fields: Fields,
        packed: Packed,
        relations: np.ndarray,
        candidates: np.ndarray,
        anchors: np.ndarray,
        answers: np.ndarray,
    ) -> None:
        self.model, self.heads, self.fields, self.packed = model, side.heads, fields, packed
        self.relations, self.candidates = relations, candidates
        self.anchors, self.answers = anchors, answers
        self.relation = torch.from_numpy(side.relations(model.num_relations))
        ends = _Rows(fields, anchors), _Rows(fields, answers)
        self.head, self.tail = ends[::-1] if side.heads else ends

    def contrast(self, choice: np.ndarray | None, with_itself: bool) -> Contrast:
        model, first = self.model, 1 + with_itself
        columns = [self.answers, self.anchors][:first]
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
        return Contrast(distances[:, 0], distances[:, 1] if with_itself else None, false)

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
