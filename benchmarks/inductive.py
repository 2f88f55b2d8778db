"""A run on another graph with the same relations, as a user runs it.

python benchmarks/inductive.py DATA [DATA ...]

It trains on each DATA with no options, and evaluates on the folder DATA_ind beside it.
"""

import sys
from tempfile import TemporaryDirectory

from classification import command

for data in sys.argv[1:]:
    print(data, flush=True)
    with TemporaryDirectory() as run:
        command("train", data, "--out", run)
        found = command("evaluate", run, "--on", f"{data}_ind")
    scored = found["with_circles"]["filtered"]
    print(f"  MRR {scored['mrr']:.3f}, Hits@10 {scored['hits@10']:.3f}", flush=True)
    print(f"  MRR of the embedding alone {found['filtered']['mrr']:.3f}")
