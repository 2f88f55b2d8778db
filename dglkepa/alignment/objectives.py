"""Training on two graphs at once: the link loss, plus what ties the graphs together."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dglkepa.alignment.bootstrapping import likely_matches
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.recipe import AlignmentRecipe
from dglkepa.alignment.shortlist import Vectors
from dglkepa.alignment.twins import relation_twins
from dglkepa.data.alignment import GraphPair
from dglkepa.data.facts import Facts
from dglkepa.data.triples import Queries
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.nn import EdgeModel, Fields, TransE
from dglkepa.nn.translational import unit
from dglkepa.training.objective import LinkObjective
from dglkepa.training.store import Store

_STEPS_BETWEEN_PROJECTIONS = 4


def side_by_side(pair: GraphPair, share_relations: bool, by_name: bool = False) -> Facts:
    """One graph of both. The right one's ids follow the left one's, and names are kept apart.

    With `share_relations`, a right relation that has a twin on the left takes that one's id.
    """

    def joined(left: Vocabulary, right: Vocabulary) -> Vocabulary:
        return Vocabulary([*(f"1:{n}" for n in left), *(f"2:{n}" for n in right)], left.kind)

    left, right = pair.left, pair.right
    shift = [len(left.entities), len(left.relations), len(left.entities)]
    moved = right.train + shift
    if share_relations:
        twins = relation_twins(pair, by_name)[right.train[:, 1]]
        moved[twins >= 0, 1] = twins[twins >= 0]
    triples = np.concatenate([left.train, moved])
    return Facts(
        joined(left.entities, right.entities), joined(left.relations, right.relations), triples
    )


class PairObjective:
    """The link loss on both graphs, and bootstrapping. A subclass ties the seeds together."""

    def __init__(self, model: EdgeModel, facts: Facts, pair: GraphPair, recipe: AlignmentRecipe):
        self.model, self.pair, self.recipe = model, pair, recipe
        self.links = LinkObjective(model, facts, recipe, groups=np.repeat([0, 1], pair.sizes))
        self.steps_per_epoch = self.links.steps_per_epoch
        self.state = self.links.state
        self.seeds = self._rows(pair.seeds)

    def seeded_loss(self, step: int, store: Store) -> Tensor:
        raise NotImplementedError

    def placed(self, left: Tensor) -> Tensor:
        """Where the left graph's unit vectors lie in the right graph's space."""
        return left

    @torch.no_grad()
    def vectors(self) -> Vectors:
        """Both graphs' entities in one space, at length 1."""
        left, right = unit(self.model.entities["embedding"]).split(list(self.pair.sizes))
        return unit(self.placed(left)).cpu().numpy(), right.cpu().numpy()

    def loss(self, step: int, store: Store) -> Tensor:
        recipe = self.recipe
        if recipe.reproject and step % _STEPS_BETWEEN_PROJECTIONS == 0:
            for table in self.model.entities["embedding"], self.model.relation:
                table.detach().div_(table.detach().norm(dim=1, keepdim=True))
        loss = self.seeded_loss(step, store)
        since = step - recipe.bootstrap_from * self.steps_per_epoch
        if not recipe.bootstrapping or since < 0:
            return loss
        if since % (recipe.refresh_epochs * self.steps_per_epoch) == 0:
            pool = Pool.outside(self.pair.seeds, self.pair.sizes)
            likely = likely_matches(self.vectors(), pool, recipe.bootstrap_cosine)
            self.state["likely"] = self._rows(likely)
        return loss + recipe.bootstrap_weight * self.gaps(self.state["likely"], store).sum()

    def gaps(self, rows: Tensor, store: Store) -> Tensor:
        """The distance between the two entities of each link."""
        left, right = (unit(end["embedding"]) for end in store.pull(list(rows)))
        return (self.placed(left) - right).norm(dim=1)

    def _rows(self, links: np.ndarray) -> Tensor:
        return torch.from_numpy(np.stack([links[:, 0], links[:, 1] + self.pair.sizes[0]]))


class SharedSeeds(PairObjective):
    """The two entities of a seed share the left one's row."""

    def seeded_loss(self, step: int, store: Store) -> Tensor:
        if step % self.steps_per_epoch == 0:
            self._copy_seeds()  # truncated negatives look for neighbours in the table itself
        return self.links.loss(step, _SharedRows(store, self.model.num_entities, self.seeds))

    def vectors(self) -> Vectors:
        self._copy_seeds()
        return super().vectors()

    @torch.no_grad()
    def _copy_seeds(self) -> None:
        for table in self.model.entities.values():
            table[self.seeds[1]] = table[self.seeds[0]]


class _SharedRows:
    def __init__(self, store: Store, count: int, seeds: Tensor) -> None:
        self.store = store
        self.row = torch.arange(count).index_copy_(0, seeds[1], seeds[0])

    def pull(self, parts: Sequence[Tensor], asked: Queries | None = None) -> list[Fields]:
        return self.store.pull([self.row[ids] for ids in parts])


class MTransE(TransE):
    """Chen et al. (2017): TransE in each graph, and a linear map from one space to the other."""

    def build(self) -> None:
        super().build()
        self.transform = nn.Parameter(torch.eye(self.dim))


class MappedSeeds(PairObjective):
    """MTransE's loss: its map should carry each seed to its partner."""

    model: MTransE

    def placed(self, left: Tensor) -> Tensor:
        return left @ self.model.transform

    def seeded_loss(self, step: int, store: Store) -> Tensor:
        seeds = self.seeds[:, step % self.steps_per_epoch :: self.steps_per_epoch]
        mapped = self.gaps(seeds, store).square().sum()
        return self.links.loss(step, store) + self.recipe.transform_weight * mapped
