"""Given the same weights, do TransE, DistMult and ComplEx give PyKEEN's scores and filtered ranks?

    python benchmarks/parity.py DATA --peer-python PEER_VENV/bin/python

The peer's environment needs only `pip install pykeen`. The exit code is 1 on a difference.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import dglkepa
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import rank
from dglkepa.evaluation.thresholds import triple_distances

PLAIN = {"dim": 50, "epochs": 20, "reverse": False, "bias": False, "norm": "l1"}


def compare(name, facts, peer_python, folder):
    model = dglkepa.fit(facts, name, refit=False, **PLAIN).model
    weights = {"entities": model.entities["embedding"], "relations": model.relation}
    splits = {"train": facts.train, "valid": facts.valid, "test": facts.test}
    ours, theirs = folder / "ours.npz", folder / "theirs.npz"
    np.savez(ours, **splits, **{key: rows.detach().numpy() for key, rows in weights.items()})
    script = Path(__file__).with_name("parity_pykeen.py")
    subprocess.run([peer_python, script, name, ours, theirs], check=True)
    peer = np.load(theirs)
    gap = np.abs(peer["scores"] + triple_distances(model, facts.test)).max()
    ranks = rank(model, facts, facts.test, known_answers(facts, "test"))[1]
    different = np.count_nonzero(ranks != peer["ranks"])
    print(
        f"{name:9} largest gap in a score {gap:.1e}; {different} of {ranks.size:,} ranks differ; "
        f"MRR {np.mean(1 / ranks):.6f}, PyKEEN {peer['version']}: {np.mean(1 / peer['ranks']):.6f}"
    )
    return gap < 1e-4 and not different


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()
    facts = dglkepa.load(options.data).facts
    with tempfile.TemporaryDirectory() as folder:
        names = "transe", "distmult", "complex"
        agreed = [compare(name, facts, options.peer_python, Path(folder)) for name in names]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
