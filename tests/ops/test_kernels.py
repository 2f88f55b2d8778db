import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dglkepa.ops import pair_distances, threads
from dglkepa.ops.known import hide_known
from dglkepa.ops.matmul import _Product
from dglkepa.ops.parallel import kernel_threads
from dglkepa.ops.products import Scale, scaled
from dglkepa.ops.ranks import _count, count_in_torch
from dglkepa.ops.softmax import softmax_loss
from dglkepa.ops.updates import update_rows

pytestmark = pytest.mark.usefixtures("two_threads")

sizes = st.integers(1, 140)


def assert_same_gradients(found, expected, inputs, atol=1e-4):
    weights = torch.randn_like(expected)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    pair = (torch.autograd.grad((each * weights).sum(), inputs) for each in (found, expected))
    torch.testing.assert_close(*pair, rtol=1e-3, atol=atol)


@given(sizes, sizes, sizes, st.booleans(), st.booleans())
def test_the_product_kernel_equals_torch(rows, depth, columns, flip_left, flip_right):
    torch.manual_seed(0)
    left = torch.randn(depth, rows).T if flip_left else torch.randn(rows, depth)
    right = torch.randn(columns, depth).T if flip_right else torch.randn(depth, columns)
    inputs = left.requires_grad_(), right.requires_grad_()
    assert_same_gradients(_Product.apply(left, right), left @ right, inputs)


@given(sizes, sizes, sizes, st.booleans())
@torch.no_grad()
def test_ranking_blocks_equal_cdist_and_equal_candidates_tie(queries, candidates, width, squared):
    torch.manual_seed(0)
    near, far = torch.randn(queries, width), torch.randn(candidates, width)
    far[-1] = far[0]
    found = pair_distances(near, far, squared)
    expected = torch.cdist(near.double(), far.double(), p=1 + squared) ** (1 + squared)
    torch.testing.assert_close(found, expected.float(), rtol=1e-4, atol=1e-4)
    assert squared or torch.equal(found[:, 0], found[:, -1])


@given(sizes, sizes, sizes)
def test_l1_equals_cdist(queries, candidates, width):
    torch.manual_seed(0)
    inputs = [torch.randn(count, width, requires_grad=True) for count in (queries, candidates)]
    assert_same_gradients(pair_distances(*inputs, False), torch.cdist(*inputs, p=1), inputs)


@given(sizes, sizes)
def test_softmax_loss_is_cross_entropy(queries, negatives):
    torch.manual_seed(0)
    inputs = [
        torch.randn(shape, requires_grad=True)
        for shape in [queries, (queries, negatives), (queries, 2)]
    ]
    (true, false, extra), offsets = inputs, torch.randn(negatives)
    expected = -torch.column_stack([-true, -false - offsets, -extra]).log_softmax(1)[:, 0].sum()
    assert_same_gradients(softmax_loss(*inputs, offsets, None), expected, inputs)


def test_the_sampled_softmax_gradient_is_sparse_and_right_on_average():
    torch.manual_seed(0)
    row, true = torch.randn(200), torch.zeros(3000)
    false = row.repeat(3000, 1).requires_grad_()
    softmax_loss(true, false, torch.empty(3000, 0), torch.zeros(200), 10).backward()
    assert 9 < false.grad.count_nonzero(1).float().mean() < 11
    expected = -torch.cat([true[:1], -row]).softmax(0)[1:]
    torch.testing.assert_close(false.grad.mean(0), expected, rtol=0, atol=2e-4)


@given(st.sets(st.integers(0, 60), min_size=1), st.sets(st.integers(0, 60)), st.booleans())
def test_known_answers_are_hidden(ids, known, own):
    ids, known = (np.array(sorted(each), np.int64) * 2**14 for each in (ids, known))
    choice = np.arange(len(ids))[None, ::-1] if own else None
    distances = torch.zeros(1, len(ids))
    hide_known(distances, ids, choice, np.array([[0, len(known)]]), known)
    assert distances[0].isinf().tolist() == np.isin(ids[::-1] if own else ids, known).tolist()


def test_row_wise_adagrad_by_hand():
    table, squares = torch.ones(3, 2), torch.tensor([0.0, 5.0, 11.0])
    gradients = torch.tensor([[1.0, 3.0], [2.0, -2.0], [0.0, 4.0]])
    update_rows(table, squares, torch.tensor([2, 0, 2]), gradients, rate=0.6)
    assert squares.tolist() == [4, 5, 11 + (1 + 49) / 2]
    torch.testing.assert_close(table, torch.tensor([[0.4, 1.6], [1, 1], [0.9, 0.3]]))


def test_sgd_with_shrinking_by_hand():
    table = torch.ones(2, 1)
    update_rows(table, None, torch.tensor([1]), torch.tensor([[2.0]]), rate=0.25, keep=0.5)
    assert table.tolist() == [[1], [0.25]]


def test_kernels_follow_the_thread_count_and_restore_it():
    before = torch.get_num_threads()
    with threads(1):
        assert kernel_threads() == torch.get_num_threads() == 1
    assert torch.get_num_threads() == before


@given(st.integers(0, 10**6))
def test_counting_in_torch_equals_the_kernel(seed):
    random = np.random.default_rng(seed)
    distances = torch.tensor(random.choice([0, 1, 2, np.nan, np.inf], (3, 9)), dtype=torch.float32)
    rows, answers = random.integers(3, size=7), 5 + random.integers(9, size=7)
    known = 5 + random.permutation(9)
    spans, columns = np.sort(random.integers(10, size=(7, 2))), np.arange(-5, 9).clip(-1)
    arguments, counts = (rows, answers, spans, known - 1, columns), np.empty((4, 7))
    targets = distances[rows, columns[answers]]
    _count(2, distances.numpy(), targets.numpy(), *arguments, counts)
    np.testing.assert_array_equal(count_in_torch(distances, targets, *arguments), counts)


@given(st.integers(1, 6), sizes, sizes)
@torch.no_grad()
def test_blocks_equal_their_matrices_for_few_queries_and_for_many(queries, candidates, pairs):
    torch.manual_seed(0)
    near, far = torch.randn(queries, 2 * pairs), torch.randn(candidates, 2 * pairs)
    rows, which = torch.randn(3, 4 * pairs), torch.randint(3, (queries,))
    expected = (near[:, None] - scaled(rows[which, None], far)).square().sum(2)
    found = pair_distances(near, far, True, scale=Scale(rows, which))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("name", ["transh", "transd-pa", "transr-pa"])
@torch.no_grad()
def test_far_more_candidates_than_dimensions(name):
    from dglkepa.nn import MODELS

    model = MODELS[name](20_000, 2, 32, norm="l2", readout=False, diagonal=True)
    heads, tails = torch.arange(64), torch.arange(64) * 311
    found = model.distances(model.lookup(heads), heads % 2, dict(model.entities))
    expected = model.triple_distances(torch.stack([heads, heads % 2, tails], 1))
    assert torch.allclose(found[heads, tails], expected, atol=1e-4)
