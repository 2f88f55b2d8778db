"""The search behind truncated negatives, on a run's vectors: its time, and its recall.

python benchmarks/neighbours.py RUN
"""

import sys
import time

import numpy as np
import torch

import dglkepa
from dglkepa.ops.neighbours import nearest_rows

COUNT = 100

vectors = dglkepa.Run.load(sys.argv[1]).model.entities["embedding"].detach()
found, started = np.empty((len(vectors), COUNT), int), time.perf_counter()
for rows, nearest in nearest_rows(vectors, COUNT):
    found[rows] = nearest
seconds = time.perf_counter() - started
sample = np.random.default_rng(0).permutation(len(vectors))[:500]
exact = torch.cdist(vectors[sample], vectors).topk(COUNT + 1, largest=False).indices[:, 1:]
recall = np.mean([np.isin(own, found[row]) for row, own in zip(sample, exact, strict=True)])
print(f"{len(vectors):,} entities: {seconds:.1f} s, and {recall:.3f} of the {COUNT} nearest.")
