"""The sparse and blocked parts, against dense formulas and brute force."""

from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from dglkepa.alignment.bootstrapping import heaviest_matching, likely_matches
from dglkepa.alignment.confidence import CONTESTED, UNFITTED
from dglkepa.alignment.decoding import csls, runners_up, sinkhorn
from dglkepa.alignment.evidence import Evidence, Search
from dglkepa.alignment.metrics import partner_ranks, ranking_metrics
from dglkepa.alignment.neighbourhoods import Neighbourhoods
from dglkepa.alignment.node_types import TypeAgreement
from dglkepa.alignment.pool import Pool
from dglkepa.alignment.prior import Prior
from dglkepa.alignment.proposals import Proposals
from dglkepa.alignment.recipe import alignment_recipe
from dglkepa.alignment.shortlist import shortlist
from dglkepa.data.alignment import read_pair
from dglkepa.data.alignment_links import ScoredLinks

pytestmark = pytest.mark.usefixtures("two_threads")

generators = st.integers(0, 2**32).map(np.random.default_rng)


def sparse(matrix):
    left, right = np.nonzero(matrix)
    return ScoredLinks(left, right, np.asarray(matrix, dtype=float)[left, right])


def dense(pairs, shape):
    matrix = np.zeros(shape)
    matrix[pairs.left, pairs.right] = pairs.score
    return matrix


def unit_rows(random, count, width):
    rows = random.normal(size=(count, width)).astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_shortlist_over_several_blocks():
    random = np.random.default_rng(0)
    vectors = unit_rows(random, 1300, 40), unit_rows(random, 2700, 40)
    pool = Pool(random.random(1300) < 0.9, random.random(2700) < 0.9)
    found = shortlist(vectors, pool, 7)
    products = vectors[0] @ vectors[1].T
    assert len(pool.within(found)) == len(found) == 7 * pool.left.sum()
    assert np.allclose(found.score, products[found.left, found.right], atol=1e-5)
    best = -np.sort(-products[pool.left][:, pool.right])[:, :7]
    assert np.allclose(found.score, best.ravel(), atol=1e-5)


@given(generators)
def test_csls_is_the_dense_formula(random):
    similarity = random.uniform(-1, 1, (8, 11))
    rows = np.sort(similarity, axis=1)[:, -5:].mean(axis=1, keepdims=True)
    columns = np.sort(similarity, axis=0)[-5:].mean(axis=0)
    assert np.allclose(dense(csls(sparse(similarity)), (8, 11)), 2 * similarity - rows - columns)


@given(generators, st.sampled_from([0.1, 1, 100]))
def test_sinkhorn_shares_no_entity_out_twice(random, scale):
    shares = dense(sinkhorn(sparse(scale * random.uniform(-1, 1, (6, 9)))), (6, 9))
    assert (shares >= 0).all()
    assert (shares.sum(axis=0) <= 1 + 1e-9).all()
    assert (shares.sum(axis=1) <= 1 + 1e-9).all()


def test_sinkhorn_gives_a_hub_to_the_entity_that_has_no_other():
    similarity = np.array([[0.9, 0.8], [0.85, 0.3]])
    assert similarity.argmax(axis=1).tolist() == [0, 0]
    chosen = dense(sinkhorn(sparse(similarity)), (2, 2)).argmax(axis=1)
    assert chosen.tolist() == linear_sum_assignment(-similarity)[1].tolist() == [1, 0]


@given(generators)
def test_ranks_and_rivals_with_ties(random):
    scores = random.integers(1, 5, (6, 7))
    links = np.c_[np.arange(6), random.permutation(7)[:6]]
    pairs = sparse(scores)
    assert np.array_equal(partner_ranks(pairs, links), rankdata(-scores, axis=1)[tuple(links.T)])
    rivals = [np.delete(scores[left], right).max() for left, right in pairs.links()]
    assert runners_up(pairs.left, pairs.score).tolist() == rivals


def test_metrics_by_hand():
    pairs = sparse([[0.9, 0.1, 0], [0.8, 0.5, 0], [0.7, 0.2, 0]])
    found = ranking_metrics(pairs, np.array([[0, 0], [1, 1], [2, 2]]))
    assert found == pytest.approx({"hits@1": 1 / 3, "hits@10": 2 / 3, "mrr": (1 + 1 / 2) / 3})


def test_ties_and_contested_candidates_get_little_confidence():
    pairs = sparse([[0.9, 0, 0, 0], [0.8, 0, 0, 0], [0, 0.9, 0.9, 0], [0, 0, 0, 0]])
    ring = [(node, "next", (node + 1) % 4) for node in range(4)]
    prior = Prior.of(read_pair(ring, ring)[0], alignment_recipe("fast", None, {}))
    proposals = Proposals.of(pairs, "nearest", prior, one_to_one=False)
    confidence = UNFITTED.confidence(proposals)
    assert proposals.partner[[0, 1, 3, 4, 7]].tolist() == [0, 0, -1, 0, -1]
    assert np.flatnonzero(confidence > CONTESTED).tolist() == [0, 4]


@given(generators)
def test_heaviest_matching_is_the_best_of_all(random):
    scores = random.random((4, 5)) * (random.random((4, 5)) < 0.5)
    links = heaviest_matching(sparse(scores))
    assert len(set(links[:, 0])) == len(set(links[:, 1])) == len(links)
    assert scores[tuple(links.T)].all()
    best = max(scores[range(4), columns].sum() for columns in permutations(range(5), 4))
    assert scores[tuple(links.T)].sum() == pytest.approx(best, abs=1e-4)


def test_bootstrapping_takes_a_match_back():
    def at(*degrees):
        return np.c_[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))].astype(np.float32)

    pool = Pool(np.ones(2, bool), np.ones(1, bool))
    assert likely_matches((at(20, 40), at(0)), pool, 0.7).tolist() == [[0, 0]]
    assert likely_matches((at(20, 5), at(0)), pool, 0.7).tolist() == [[1, 0]]
    assert likely_matches((at(60, 70), at(0)), pool, 0.7).tolist() == []


def directed_edges(facts):
    triples = [tuple(row) for row in facts.train if row[0] != row[2]]
    return [(h, (r, 0), t) for h, r, t in triples] + [(t, (r, 1), h) for h, r, t in triples]


def evidence_by_loops(pair, match):
    """The formula in docs/reference/methods.md, edge by edge."""
    edges = [directed_edges(facts) for facts in (pair.left, pair.right)]
    shares = match.sum(axis=1), match.sum(axis=0)

    def neighbours(side, entity):
        return {t for h, _, t in edges[side] if h == entity}

    def telling(side, entity):
        return np.log2(1 + len(neighbours(side, entity))) ** -0.35

    def uses(side, relation):
        return 1 + sum(
            shares[side][h] * shares[side][t] for h, r, t in edges[side] if r == relation
        )

    def weight(side, entity, neighbour):
        ends = [(h, t) for h, _, t in edges[side]]
        parallel = ends.count((entity, neighbour)) * len(ends) / len(set(ends))
        size = 0.5 + sum(
            telling(side, t) ** 2 * (0.3 + 0.7 * shares[side][t]) for t in neighbours(side, entity)
        )
        return telling(side, neighbour) / np.sqrt(parallel * size)

    shared = {}
    for (e, r, t), (f, s, u) in product(*edges):
        shared[r, s] = shared.get((r, s), 0) + match[e, f] * match[t, u]
    total = np.zeros(pair.sizes)
    for (e, r, t), (f, s, u) in product(*edges):
        if match[t, u]:
            agreement = 0.2 + np.sqrt(shared[r, s] / np.sqrt(uses(0, r) * uses(1, s)))
            total[e, f] += match[t, u] * agreement * weight(0, e, t) * weight(1, f, u)
    return total


@given(generators)
def test_evidence_kernel_is_its_formula_from_either_side(random):
    left, right = (random.integers(0, (7, 3, 7), (14, 3)) for _ in range(2))
    pair, _ = read_pair(left, right, [(left[0, 0], right[0, 0])])
    match = random.random(pair.sizes) * (random.random(pair.sizes) < 0.25) / 2
    fixed = random.random(pair.sizes) < 0.2
    types = TypeAgreement(*(random.integers(0, 2, n, np.int32) for n in pair.sizes), np.tri(2) > 0)
    free = types.table[types.left][:, types.right] & ~fixed
    vectors = tuple(unit_rows(random, size, 4) / 2 for size in pair.sizes)
    pool = Pool(*(random.random(size) < 0.8 for size in pair.sizes))
    expected = evidence_by_loops(pair, match) + vectors[0] @ vectors[1].T

    evidence = Evidence.of(
        (Neighbourhoods.of(pair.left), Neighbourhoods.of(pair.right)), sparse(match)
    )
    forward = evidence, pool, vectors, types, expected, fixed, free
    backward = evidence.flipped(), pool.flipped(), vectors[::-1], types.flipped()
    for side in forward, (*backward, expected.T, fixed.T, free.T):
        own, among, ends, agreeing, matrix, is_fixed, is_free = side
        search = Search.of(sparse(is_fixed), sparse(np.ones_like(matrix)), agreeing)
        found, scores = own.best(among, ends, search, 2)
        inside = np.where(among.left[:, None] & among.right, matrix, -np.inf)
        assert np.allclose(scores, inside[is_fixed], atol=1e-4)
        best = -np.sort(-np.where(is_free, inside, -np.inf))[:, :2]
        assert np.allclose(found.score, best[np.isfinite(best)], atol=1e-4)
        assert np.allclose(found.score, matrix[found.left, found.right], atol=1e-4)


def test_a_large_pool_is_searched_through_the_index(monkeypatch):
    random = np.random.default_rng(0)
    left = unit_rows(random, 3000, 16)
    order = random.permutation(3000)
    pool = Pool(random.random(3000) < 0.9, random.random(3000) < 0.9)
    monkeypatch.setattr("dglkepa.alignment.shortlist._MOST_EXACT", 1000)
    monkeypatch.setattr("dglkepa.alignment.shortlist._INDEX_WORK", 1000)
    found = shortlist((left, left[order]), pool, 1)
    assert len(pool.within(found)) == len(found)
    assert (order[found.right] == found.left).sum() == (pool.left[order] & pool.right).sum()


def test_other_true_partners_do_not_count_against_a_link():
    pairs = sparse([[0.9, 0.8, 0.7, 0.6]])
    assert partner_ranks(pairs, np.array([[0, 0], [0, 1], [0, 3]])).tolist() == [1, 1, 2]
