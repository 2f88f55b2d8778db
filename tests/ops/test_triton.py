"""The Triton kernels: on a GPU if there is one, and else in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dglkepa.ops import Pairs
from dglkepa.ops.distances import TritonDistances

pytestmark = pytest.mark.usefixtures("two_threads")

pytest.importorskip("triton")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize("squared", [False, True], ids=["l1", "l2"])
@pytest.mark.parametrize("scaled", [False, True], ids=["plain", "scaled"])
@pytest.mark.parametrize("listed", [False, True], ids=["every pair", "listed pairs"])
@settings(max_examples=3)
@given(st.sampled_from([(3, 70, 5), (66, 4, 3), (2, 33, 70), (1, 1, 1)]))
def test_values_and_gradients_equal_the_plain_formula(squared, scaled, listed, sizes):
    count, width, dim = sizes
    torch.manual_seed(0)
    queries, factors, candidates = (
        torch.randn(rows, dim, device=DEVICE, requires_grad=True) for rows in (count, count, width)
    )
    pairs = None
    far = candidates.expand(count, -1, -1)
    if listed:
        rows, group = torch.randint(width, (2, width + 1)), torch.randint(2, (count,))
        pairs = Pairs(rows.to(DEVICE), group.to(DEVICE))
        far = candidates[rows[group]]
    residual = queries[:, None] - (factors[:, None] * far if scaled else far)
    expected = (residual.square() if squared else residual.abs()).sum(-1)

    found = TritonDistances.apply(queries, factors if scaled else None, candidates, pairs, squared)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    weights = torch.randn_like(expected) * (torch.rand_like(expected) < 0.6)
    inputs = [queries, candidates, *[factors] * scaled]
    gradients = [torch.autograd.grad(each, inputs, weights) for each in (found, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


_COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from dglkepa.ops import triton_distances as kernels

constants = {"DIM": 100, "SQUARED": False, "SCALED": True, "TILE": 64, "K": 32, "J": 64}
kinds = {"count": "i32", "width": "i32", "rows": "*i64", "group": "*i64"}
for kernel in kernels.every_pair, kernels.listed_pairs, kernels.slopes:
    own = {name: constants[name] for name in kernel.arg_names if name in constants}
    signature = {n: "constexpr" if n in own else kinds.get(n, "*fp32") for n in kernel.arg_names}
    source = triton.compiler.ASTSource(kernel, signature, own)
    print(len(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]))
"""


def test_the_kernels_compile_for_a_real_gpu(tmp_path):
    """The interpreter accepts code that the compiler does not."""
    variables = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", _COMPILE], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert [int(size) > 0 for size in done.stdout.split()] == [True] * 3
