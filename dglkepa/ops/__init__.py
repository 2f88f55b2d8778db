"""Distance, ranking and update kernels. They take and give torch tensors."""

from dglkepa.ops.distances import Scale, pair_distances
from dglkepa.ops.launch import Pairs, threads
from dglkepa.ops.matmul import matmul

__all__ = ["Pairs", "Scale", "matmul", "pair_distances", "threads"]
