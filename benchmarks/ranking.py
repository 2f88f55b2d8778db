"""Filtered ranking of a whole test set with TransE, by dglkepa and by PyKEEN, on the same weights.

    python benchmarks/ranking.py DATA --peer-python PEER_VENV/bin/python

The peer's environment needs only `pip install pykeen`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import dglkepa
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.metrics import metrics
from dglkepa.evaluation.ranking import rank


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)

    facts = dglkepa.load(options.data).facts
    model = dglkepa.nn.TransE(len(facts.entities), len(facts.relations), options.dim)
    times = []
    for _ in range(6):  # the first loads the kernels, and is not counted
        started = time.perf_counter()
        ours = metrics(rank(model, facts, facts.test, known_answers(facts, "test"))[1])
        times.append(time.perf_counter() - started)
    seconds = statistics.median(times[1:])
    print(
        f"dglkepa  {seconds:7.2f} s  MR {ours['mr']:.2f}  (first call: {times[0]:.2f} s)",
        flush=True,
    )

    with tempfile.TemporaryDirectory() as folder:
        arrays = Path(folder) / "arrays.npz"
        weights = {"entities": model.entities["embedding"], "relations": model.relation}
        splits = {"train": facts.train, "valid": facts.valid, "test": facts.test}
        np.savez(arrays, **splits, **{name: w.detach().numpy() for name, w in weights.items()})
        script = Path(__file__).with_name("ranking_pykeen.py")
        command = [options.peer_python, script, arrays, str(options.threads)]
        peer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(
        f"PyKEEN   {peer['seconds']:7.2f} s  MR {peer['mr']:.2f}  "
        f"(version {peer['version']}, batches of {peer['batch_size']})"
    )
    print(f"ratio    {peer['seconds'] / seconds:7.1f}")


if __name__ == "__main__":
    main()
