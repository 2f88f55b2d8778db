"""dglkepa beside PyKEEN, PyG and TorchKGE, in one run, and then the figures that need no peer.

    python -m venv peers && peers/bin/pip install pykeen torch_geometric torchkge
    python benchmarks/speed.py DATA --peer-python peers/bin/python [--only epoch ranking]

The whole of it takes over an hour. `--sample 500` spares the peers most of their ranking.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import own_speed

import dglkepa
from dglkepa.text import table

RUN = Path(__file__).parent / "contenders" / "run.py"
PEERS = ["PyKEEN", "PyG", "TorchKGE"]
MODELS = {
    "epoch": ["transe", "transd"],
    "ranking": ["transe", "transd", "transd-pa", "transedge-cp"],
    "learning": [None],
}
OWN = {"kernels": own_speed.kernels, "latency": own_speed.latency, "scaling": own_speed.scaling}


def race(job, peer_python):
    """A row for each library that can do the job, with its time over ours."""
    rows = []
    for library in "dglkepa", *PEERS * bool(peer_python):
        command = [
            peer_python if rows else sys.executable,
            RUN,
            json.dumps(job | {"library": library}),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{library} failed:\n{done.stderr}")
        if found := json.loads(done.stdout.splitlines()[-1]):
            seconds, ours = found["seconds"], rows[0][1] if rows else None
            ratio = seconds / ours if seconds and ours else None
            rows.append([library, seconds, ratio, found["memory"] / 1e9, found["about"]])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--peer-python")
    parser.add_argument("--only", nargs="+", choices=[*MODELS, *OWN], default=[*MODELS, *OWN])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu", help="for the epochs and the kernels")
    parser.add_argument("--sample", type=int, help="test triples that each peer ranks")
    parser.add_argument("--cap", type=float, default=1800, help="seconds of a peer's learning")
    options = parser.parse_args()
    facts = dglkepa.load(options.data).facts
    job = {key: getattr(options, key) for key in ("threads", "device", "sample", "cap")}
    job |= {"dim": 100, "entities": len(facts.entities), "relations": len(facts.relations)}

    with tempfile.TemporaryDirectory() as folder:
        job["arrays"] = f"{folder}/triples.npz"
        np.savez(job["arrays"], train=facts.train, valid=facts.valid, test=facts.test)
        for work in options.only:
            if work in OWN:
                print(OWN[work](facts, options), end="\n\n", flush=True)
            for model in MODELS.get(work, ()):
                rows = race(job | {"work": work, "model": model}, options.peer_python)
                header = [f"{work} {model or ''}", "seconds", "times ours", "peak GB", ""]
                print(table(header, rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
