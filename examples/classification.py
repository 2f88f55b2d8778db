"""Call the test triples true or false, and list the graph's most doubtful facts.

python examples/classification.py [DATA] [--epochs 40]
"""

import argparse
from pathlib import Path

import dglkepa

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--epochs", type=int, default=40)
arguments = parser.parse_args()

run = dglkepa.fit(arguments.data, epochs=arguments.epochs)
print(run.doubtful(k=3))
print(f"Accuracy: {run.classify().accuracy:.3f}")
