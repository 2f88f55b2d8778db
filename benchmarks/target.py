"""One relation of interest: AUROC and AUPRC among all its pairs, over three splits.

python benchmarks/target.py DATA TARGET [UNDIRECTED]
"""

import sys

import numpy as np

import dglkepa

data, target, undirected = [*sys.argv[1:], None][:3]
rows = []
for seed in range(3):
    graph = dglkepa.load(data, target=target, undirected=undirected, seed=seed)
    pairs = dglkepa.fit(graph, seed=seed, refit=False).evaluate().pairs
    rows.append([each[area] for each in (pairs, pairs["by_degree"]) for area in ("auroc", "auprc")])
    print(f"seed {seed}: {np.round(rows[-1], 3)}", flush=True)
print("mean AUROC and AUPRC, then those by degree:", np.mean(rows, axis=0).round(3))
