"""The distance kernels beside torch's, for speed.py."""

import statistics
import time

import numpy as np
import torch

from dglkepa.ops import matmul, pair_distances, threads
from dglkepa.text import table

DIM, QUERIES = 100, 384


def medians(works, rounds):
    """The works take turns, so that a busy spell of the machine slows them alike."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):  # the first compiles
        for work, own in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            own.append(time.perf_counter() - started)
    return [statistics.median(own[1:]) for own in times]


@torch.no_grad()
def kernels(facts, options):
    """A block of ranking: billions of elements a second, and as a share of torch's product."""
    sizes = QUERIES, len(facts.entities)
    near, far = (torch.randn(count, DIM, device=options.device) for count in sizes)
    works = {
        "torch's matrix product": lambda: near @ far.T,
        "our matrix product": lambda: matmul(near, far.T),
        "squared L2": lambda: pair_distances(near, far, squared=True),
        "L1": lambda: pair_distances(near, far, squared=False),
        "torch.cdist, L1": lambda: torch.cdist(near, far, p=1),
    }
    rates = []
    for count in 1, options.threads:
        with threads(count):
            rates.append(QUERIES * far.numel() / 1e9 / np.array(medians(works.values(), 15)))
    columns = rates[0], rates[1], rates[1] / rates[1][0], rates[1] / rates[0]
    header = ["kernel", "1 thread", f"{options.threads} threads", "share", "gain from threads"]
    return table(header, list(zip(works, *(column.tolist() for column in columns), strict=True)))
