"""Train a model, test it, and answer a query.

python examples/link_prediction.py [DATA] [--model transd-pa] [--head finger] [--relation part_of]
"""

import argparse
from pathlib import Path

import dglkepa

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--model")
parser.add_argument("--epochs", type=int, default=40)
parser.add_argument("--head", default="finger")
parser.add_argument("--relation", default="part_of")
arguments = parser.parse_args()

run = dglkepa.fit(arguments.data, arguments.model, epochs=arguments.epochs)
print(run)
print(run.predict(head=arguments.head, relation=arguments.relation, k=3))
print(f"Filtered test MRR: {run.evaluate().filtered['mrr']:.3f}")
