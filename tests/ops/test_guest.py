"""The kernels inside other people's programs: forks, threads, and caches that cannot be trusted."""

import os
import platform
import subprocess
import sys
from textwrap import dedent

import pytest

STEP = """
import torch
from dglkepa.ops.updates import update_rows

def step(_=None):
    table = torch.zeros(20_000, 64)
    update_rows(table, None, None, torch.ones_like(table), 0.5)
    return table.mean().item()

torch.set_num_threads(2)
assert step() == -0.5
"""
KERNEL = """
from dglkepa.ops.compiling import serial_kernel
from helper import NUMBER

@serial_kernel
def number():
    return NUMBER

print(number(), len(number.stats.cache_hits))
"""


def run(folder, code, **environment):
    (folder / "program.py").write_text(dedent(code))
    done = subprocess.run(
        [sys.executable, "-B", folder / "program.py"],
        env=os.environ | {"NUMBA_NUM_THREADS": "2"} | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_forked_workers_run_kernels_after_their_parent_has(tmp_path):
    code = """
import multiprocessing
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(step).get(100))
print(*torch.utils.data.DataLoader([0], num_workers=1, collate_fn=step), step())
"""
    assert run(tmp_path, STEP + code) == ["-0.5"] * 3


def test_python_threads_share_numbas_plainest_threading_layer(tmp_path):
    code = """
import numba
from concurrent.futures import ThreadPoolExecutor
print(*set(ThreadPoolExecutor(4).map(step, range(100))), numba.threading_layer())
"""
    assert run(tmp_path, STEP + code, NUMBA_THREADING_LAYER="workqueue") == ["-0.5", "workqueue"]


def test_an_edit_to_another_file_is_not_served_from_the_cache(tmp_path):
    (tmp_path / "helper.py").write_text("NUMBER = 1")
    assert [run(tmp_path, KERNEL) for _ in range(2)] == [["1", "0"], ["1", "1"]]
    (tmp_path / "helper.py").write_text("NUMBER = 2")
    assert run(tmp_path, KERNEL) == ["2", "0"]


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "helper.py").write_text("NUMBER = 1")
    (blocked := tmp_path / "__pycache__").touch()  # a file, where the folders would be
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run(tmp_path, KERNEL, **homes) == ["1", "0"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="this processor has no AVX2")
def test_the_tiles_for_avx2_give_torchs_distances(tmp_path):
    code = """
import torch
from dglkepa.ops import pair_distances, simd

near, far = torch.randn(70, 33), torch.randn(1001, 33)
for norm in 1, 2:
    found = pair_distances(near, far, squared=norm == 2)
    print(torch.allclose(found, torch.cdist(near, far, p=norm) ** norm, atol=1e-3))
print(simd.LANES)
"""
    target = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    assert run(tmp_path, code, NUMBA_CACHE_DIR=str(tmp_path), **target) == ["True", "True", "8"]


def test_compiling_is_announced_once_and_is_not_on_the_clock(tmp_path):
    code = """
import logging, sys, time
from dglkepa.ops.compiling import clock

logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(message)s")
from dglkepa.ops.updates import update_rows
import torch

before, wall = clock(), time.monotonic()
update_rows(torch.zeros(9, 4), None, None, torch.ones(9, 4), 0.5)
print(clock() - before < (time.monotonic() - wall) / 2)
"""
    said = run(tmp_path, code, NUMBA_CACHE_DIR=str(tmp_path))
    assert said.count("Compiling") == 1 and said[-1] == "True"
