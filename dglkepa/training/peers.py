"""Where a new entity's vectors start: among the entities that have the same facts."""

import numpy as np
from scipy import sparse

from dglkepa.data.facts import Facts, Triples
from dglkepa.data.triples import Queries
from dglkepa.nn.base import EdgeModel
from dglkepa.structure.arrays import incidence

_SAMPLE, _NOISE, _ROLE_WEIGHT = 20_000, 0.1, 0.1


def start_from_peers(
    model: EdgeModel,
    ids: np.ndarray,
    facts: Facts,
    own: Triples,
    trained: EdgeModel,
    earlier: Triples,
) -> None:
    """Set the rows `ids`, whose facts are `own`, to the mean over those facts of the other entities
    that have them. Failing such peers, a fact gives the mean of its role in `earlier`, the triples
    of the `trained` model."""
    if not len(ids):
        return
    count, relations, train = len(facts.entities), len(facts.relations), facts.train
    is_new, is_anchor = np.zeros((2, count), bool)
    is_new[ids] = True
    queries = Queries.both_ways(own, relations)
    queries = queries.pick(is_new[queries.answer])
    is_anchor[queries.anchor] = True
    index = facts.index(train[is_anchor[train[:, 0]] | is_anchor[train[:, 2]]])
    _, firsts, asked = np.unique(index.key(*queries[:2]), return_index=True, return_inverse=True)
    asking, answers = index.expand(*queries.pick(firsts)[:2])
    old = ~is_new[answers]
    peers = _means(incidence(asking[old], answers[old], (len(firsts), count)))
    sample = Queries.both_ways(earlier[:: 1 + len(earlier) // _SAMPLE], relations)
    roles = _means(incidence(*sample[1:], (2 * relations, trained.num_entities)))

    has_peers = np.diff(peers.indptr)[asked] > 0
    sources = np.where(has_peers, asked, len(firsts) + queries.relation)
    used, places = np.unique(sources, return_inverse=True)
    weights = np.where(has_peers, 1, _ROLE_WEIGHT), (np.searchsorted(ids, queries.answer), places)
    mix = _means(sparse.csr_array(weights, (len(ids), len(used))))
    peers, roles = peers[used[used < len(firsts)]], roles[used[used >= len(firsts)] - len(firsts)]
    random = np.random.default_rng(0)
    for name, table in model.entities.items():
        rows, before = table.detach().numpy(), trained.entities[name].detach().numpy()
        some = before[:: 1 + len(before) // 1000]
        start = mix @ np.concatenate([peers @ rows, roles @ before])
        start[np.diff(mix.indptr) == 0] = some.mean(0)
        rows[ids] = start + _NOISE * some.std() * random.standard_normal(start.shape, np.float32)


def _means(weights: sparse.csr_array) -> sparse.csr_array:
    return (weights / weights.sum(1).clip(min=1e-9)[:, None]).tocsr().astype(np.float32)
