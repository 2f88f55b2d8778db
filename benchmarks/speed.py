"""dglkepa beside its peers, in one run, and then the kernels' speed.

    python benchmarks/speed.py DATA --peer PyKEEN=peers/bin/python --peer PBG=pbg/bin/python

A peer is PyKEEN, PyG, TorchKGE, GRAPE or PBG, with the Python of an environment that has it and
torch. The whole of it takes over an hour; `--only` picks parts. `--sample 500` spares the peers
most of their ranking.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from kernel_speed import kernels

import dglkepa
from dglkepa.text import table

RUN = Path(__file__).parent / "contenders" / "run.py"
MODELS = {
    "epoch": ["transe", "transd"],
    "ranking": ["transe", "transe with the scorer", "transd", "transd-pa", "transedge-cp"],
    "learning": [None],
}
OWN = {"kernels": kernels}


def race(job, peers):
    """A row for each library that can do the job, with its time over ours."""
    rows = []
    for library, python in ("dglkepa", sys.executable), *peers:
        # A peer stops learning once it has had 50 times our time.
        cap = 50 * rows[0][1] if rows and rows[0][1] else 1800
        command = [python, RUN, json.dumps(job | {"library": library, "cap": cap})]
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=os.environ
            | dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS"], str(job["threads"])),
        )
        if done.returncode:
            sys.exit(f"{library} failed:\n{done.stderr}")
        if found := json.loads(done.stdout.splitlines()[-1]):
            seconds, ours = found["seconds"], rows[0][1] if rows else None
            ratio = seconds / ours if seconds and ours else None
            rows.append([library, seconds, ratio, found["memory"] / 1e9, found["about"]])
            print(*rows[-1], file=sys.stderr, flush=True)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--models", nargs="+", help="only these")
    parser.add_argument("--only", nargs="+", choices=[*MODELS, *OWN], default=[*MODELS, *OWN])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu", help="for the epochs and the kernels")
    parser.add_argument("--sample", type=int, help="test triples that each peer ranks")
    options = parser.parse_args()
    facts = dglkepa.load(options.data).facts
    job = {key: getattr(options, key) for key in ("threads", "device", "sample", "data")}
    job |= {"dim": 100, "entities": len(facts.entities), "relations": len(facts.relations)}

    with tempfile.TemporaryDirectory() as folder:
        job["arrays"] = f"{folder}/triples.npz"
        np.savez(job["arrays"], train=facts.train, valid=facts.valid, test=facts.test)
        for work in options.only:
            if work in OWN:
                print(OWN[work](facts, options), end="\n\n", flush=True)
            for model in MODELS.get(work, ()):
                if options.models and model not in options.models:
                    continue
                peers = [each.split("=", 1) for each in options.peer]
                rows = race(job | {"work": work, "model": model}, peers)
                header = [f"{work} {model or ''}", "seconds", "times ours", "peak GB", ""]
                print(table(header, rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
