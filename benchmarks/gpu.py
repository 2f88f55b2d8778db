"""On one device: L1 distances beside `torch.cdist`, and an epoch of TransE beside PyKEEN's.

    python benchmarks/gpu.py DATA [--device cuda] [--peer-python PEER_VENV/bin/python]

Both epochs have 100 batches, 10 negatives for each triple, the margin loss and n = 100.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import dglkepa
from dglkepa.data.facts import no_triples
from dglkepa.ops import pair_distances

DIM, QUERIES = 100, 384


def median_seconds(work):
    times = []
    for _ in range(6):  # the first compiles
        started = time.perf_counter()
        work().sum().item()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--peer-python")
    options = parser.parse_args()
    facts = replace(dglkepa.load(options.data).facts, valid=no_triples())

    ends = [torch.randn(n, DIM, device=options.device) for n in (QUERIES, len(facts.entities))]
    ours = median_seconds(lambda: pair_distances(*ends, squared=False))
    cdist = median_seconds(lambda: torch.cdist(*ends, p=1))
    print(f"A block of L1 distances: {1e3 * ours:.2f} ms, {cdist / ours:.1f} times torch.cdist")

    for epochs in 1, 3:  # the first compiles
        settings = {"epochs": epochs, "checks": 1, "device": options.device}
        seconds = dglkepa.fit(facts, "transe", "paper", **settings).progress.train_seconds / epochs
    print(f"An epoch: {seconds:.2f} s")
    if options.peer_python:
        with tempfile.TemporaryDirectory() as folder:
            np.save(triples := Path(folder) / "train.npy", facts.train)
            script = Path(__file__).with_name("gpu_pykeen.py")
            peer = subprocess.check_output([options.peer_python, script, triples, options.device])
        print(f"PyKEEN's: {float(peer):.2f} s, {float(peer) / seconds:.1f} times as long")


if __name__ == "__main__":
    main()
