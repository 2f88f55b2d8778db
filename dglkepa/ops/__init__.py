"""Distance, ranking and update kernels. They take and give torch tensors."""

from dglkepa.ops.distances import pair_distances
from dglkepa.ops.launch import Pairs, threads
from dglkepa.ops.matmul import matmul
from dglkepa.ops.products import Scale

__all__ = ["Pairs", "Scale", "matmul", "pair_distances", "threads"]
