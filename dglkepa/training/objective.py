"""The loss of one step of link prediction."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dglkepa.data.facts import Facts, Triples, no_triples
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import Fields, take
from dglkepa.nn.translational import Translational, unit
from dglkepa.ops.known import hide_known
from dglkepa.ops.norms import squared_norm
from dglkepa.sampling.batches import Batch, Batches, Side, head_chances
from dglkepa.sampling.negatives import (
    LinkedNegatives,
    NegativeSampler,
    SeenNegatives,
    SharedNegatives,
    UniformNegatives,
)
from dglkepa.sampling.truncated import TruncatedNegatives
from dglkepa.structure.relations import symmetry
from dglkepa.training.ensemble import member
from dglkepa.training.losses import recipe_loss
from dglkepa.training.packed import PackedStore
from dglkepa.training.recipe import Recipe
from dglkepa.training.scoring import Scorer, is_fused, scorers
from dglkepa.training.store import Store


class Share(NamedTuple):
    """One trainer's part of the work."""

    rows: slice
    """Of the triples that it sees, those that it trains on."""
    rank: int
    mean_triples: int
    """Over all trainers, who must take the same number of steps."""
    local_entities: np.ndarray | None = None
    """The sorted ids whose rows are on its host, if not all are."""


class LinkObjective:
    """True answers should be nearer than sampled false ones. It reads `facts.train` alone.

    Truncated negatives stay within `groups`, a label for each entity; by default its node type.
    With a `share`, it is one of several trainers' objectives, and `facts.train` is its partition.
    """

    def __init__(
        self,
        model: EdgeModel,
        facts: Facts,
        recipe: Recipe,
        groups: np.ndarray | None = None,
        share: Share | None = None,
    ) -> None:
        self.model, self.recipe, self.num_entities = model, recipe, len(facts.entities)
        if share is None and len(turned := symmetric_fill(facts, recipe)):
            facts = replace(facts, train=np.concatenate([facts.train, turned]))
        self.sampler = _sampler(facts, recipe, groups, share and share.local_entities)
        self.candidates = facts.candidates
        is_read = recipe.filter_negatives or recipe.linked
        self.known = facts.index(facts.train if is_read else no_triples())
        self.linked = LinkedNegatives(self.known, recipe.linked) if recipe.linked else None
        chances = head_chances(facts.train, len(facts.relations), recipe.corrupt == "bern")
        by_relation = model.works_by_relation or recipe.related_share > 0
        grouped = by_relation and recipe.sampling == "shared"
        share = share or Share(slice(None), 0, len(facts.train))
        self.seed = recipe.seed + (share.rank << 64)
        self.steps_per_epoch = -(-share.mean_triples // recipe.batch_size)
        own, run_length = facts.train[share.rows], recipe.run_length if grouped else 1
        self.batches = [
            Batches(own, chances, self.steps_per_epoch, self.seed + (number << 96), run_length)
            for number in range(recipe.members)
        ]
        """The members of an ensemble take turns."""
        self.state: dict[str, Tensor] = {}

    def loss(self, step: int, store: Store) -> Tensor:
        if isinstance(store, PackedStore):
            assert isinstance(self.sampler, UniformNegatives)
            queries = self.batches[0][step]
            negatives = self.sampler.draw_ids(queries, self._random(step))
            return store.margin_loss(queries, negatives, self.known.graph)
        self.refresh_neighbours(step, lambda: self.model.entities["embedding"])
        batch = self.batch(step)
        return self.batch_loss(step, batch, store.pull(batch.entities, batch.queries))

    def batch(self, step: int) -> Batch:
        """The step's queries with their negatives. With `reverse`, all are asked for tails."""
        turn, number = divmod(step, len(self.batches))
        queries, random = self.batches[number][turn], self._random(step)
        sides = [
            Side(
                part,
                self.sampler.draw(part, random),
                heads,
                self.linked.draw_ids(part, random) if self.linked else None,
            )
            for heads, part in self.parts(queries, self.tails(queries))
        ]
        return Batch.of(queries, sides, self.num_entities, merge=is_fused(self.model))

    def tails(self, queries: Queries) -> int:
        """How many of a batch's queries are asked as ones for a tail. They come first."""
        if self.model.options.reverse:
            return len(queries.anchor)
        return int(np.count_nonzero(queries.relation < self.model.num_relations))

    def parts(self, queries: Queries, tails: int) -> list[tuple[bool, Queries]]:
        """Those for tails and those for heads, if there are any, and which they are."""
        parts = [(False, queries.pick(slice(tails))), (True, queries.pick(slice(tails, None)))]
        return [(heads, part) for heads, part in parts if len(part.anchor)]

    def batch_loss(self, step: int, batch: Batch, pulled: list[Fields]) -> Tensor:
        """`pulled` holds the fields of `batch.entities`."""
        model, members = self.model, self.recipe.members
        if members > 1:
            model, pulled = member(model, pulled, step % members, members)
        losses = list(
            map(partial(self._side_loss, model), batch.sides, scorers(model, batch, pulled))
        )
        return torch.stack(losses).sum() if losses else 0 * self.model.relation.sum()

    def _random(self, step: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, 2, step])

    def _side_loss(self, model: EdgeModel, side: Side, scorer: Scorer) -> Tensor:
        recipe, negatives = self.recipe, side.negatives
        head, relation, tail = scorer.head, scorer.relation, scorer.tail

        def contrast(choice: np.ndarray | None) -> tuple[Tensor, Tensor]:
            true, extra, false = scorer.contrast(choice, recipe.self_negative)
            self.hide(side, choice, false, extra)
            excess = None
            if choice is None and negatives.log_excess is not None:
                excess = torch.as_tensor(negatives.log_excess).to(model.device)
            loss = recipe_loss(recipe, true, false, extra, excess)
            if recipe.pull:
                biases = head["bias"].sum() + tail["bias"].sum() if "bias" in model.entities else 0
                loss = loss + recipe.pull * (true.sum() - biases)
            return loss, false.detach()

        if isinstance(model, Translational) and model.reads_out and negatives.choice is None:
            # The readout is dear for each pair, so it sees only the hardest negatives.
            with model.without_readout():
                loss, ranked = contrast(None)
            hardest = ranked.topk(min(recipe.hardest, ranked.shape[1]), largest=False).indices
            loss = loss + contrast(hardest.cpu().numpy())[0]
        else:
            loss, _ = contrast(negatives.choice)
        if recipe.decay:
            loss = loss + recipe.decay * scorer.squared_lengths()
        if recipe.relation_decay:
            loss = loss + recipe.relation_decay * squared_norm(take(model.relation, relation)).sum()
        if recipe.tie:
            loss = loss + recipe.tie * model.tie(head, relation, tail)
        return loss

    def hide(self, side: Side, choice: np.ndarray | None, false: Tensor, extra: Tensor) -> None:
        """Put true answers, and entities that may not answer, out of a query's negatives."""
        recipe, (queries, negatives, _, linked) = self.recipe, side
        each = np.arange(len(queries.relation))[:, None]
        known = spared = np.hstack([each, each + 1]), queries.answer
        if recipe.filter_negatives or linked is not None:
            known = self.known.spans(queries.anchor, queries.relation), self.known.answers
        if recipe.filter_negatives:
            spared = known
        hide_known(false, negatives.ids, choice, *spared)
        if recipe.self_negative:
            hide_known(extra[:, :1], queries.anchor, each, *spared)
        if linked is not None:
            places = np.arange(linked.size).reshape(linked.shape)
            hide_known(extra[:, -recipe.linked :], linked.ravel(), places, *known)
        if not self.candidates.is_everyone:
            others = [queries.anchor[:, None]] * recipe.self_negative
            others += [] if linked is None else [linked]
            drawn = negatives.ids if choice is None else negatives.ids[choice]
            self._hide_other_types(false, queries, drawn)
            self._hide_other_types(extra, queries, np.hstack([each[:, :0], *others]))

    def _hide_other_types(self, distances: Tensor, queries: Queries, ids: np.ndarray) -> None:
        """As `hide_known` does, for the negatives that are not a query's candidates."""
        allowed = self.candidates.allow(self.candidates.sets(*queries[:2]), ids)
        distances.data.masked_fill_(torch.from_numpy(~allowed).to(distances.device), torch.inf)

    def refresh_neighbours(self, step: int, embeddings: Callable[[], Tensor]) -> bool:
        """For truncated negatives, when that is due. It says whether it was."""
        if not isinstance(self.sampler, TruncatedNegatives):
            return False
        is_due = step % (self.recipe.refresh_epochs * self.steps_per_epoch) == 0
        if not is_due and self.sampler.graph is not None:
            return False
        if is_due or "neighbour_vectors" not in self.state:
            vectors = embeddings().detach().to("cpu", copy=True)
            self.state["neighbour_vectors"] = unit(vectors) if self.recipe.unit_length else vectors
        self.sampler.refresh(self.state["neighbour_vectors"])
        return True


def symmetric_fill(facts: Facts, recipe: Recipe) -> Triples:
    """The mirrors that the training triples lack: in the undirected relations, and in the
    symmetric ones if the recipe asks for that."""
    filled = facts.undirected
    if recipe.symmetric_fill is not None:
        shares = symmetry(facts.train, len(facts.relations))
        filled += tuple(np.flatnonzero(shares >= recipe.symmetric_fill).tolist())
    rows = facts.train[np.isin(facts.train[:, 1], filled)] if filled else no_triples()
    return replace(facts, undirected=filled).both_ways(rows)[len(rows) :]


def _sampler(
    facts: Facts, recipe: Recipe, groups: np.ndarray | None, local: np.ndarray | None
) -> NegativeSampler:
    if recipe.sampling == "uniform":
        return UniformNegatives(facts, recipe.negatives, local)
    if recipe.sampling == "seen":
        return SeenNegatives(facts, recipe.negatives)
    if recipe.sampling == "truncated":
        if groups is None and facts.schema is not None:
            groups = facts.candidates.types
        return TruncatedNegatives(recipe.negatives, recipe.neighbour_share, groups)
    shares = recipe.frequent_share, recipe.related_share
    return SharedNegatives(facts, recipe.negatives, *shares, recipe.whole_softmax, local)
