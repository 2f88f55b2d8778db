"""A new model from one edge function: check it, train it, save it and load it.

python examples/custom_model.py [DATA] [--epochs 40]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import dglkepa


class Sheared(dglkepa.nn.EdgeModel):
    """A translation whose head is first mixed with its own mirror image, by relation."""

    def build(self):
        self.maps = torch.nn.ParameterList([torch.zeros_like(self.relation)])

    def edge_udf(self, edges):
        relation, head = self.relation_ids(edges), edges.src["embedding"]
        translation = self.relation[relation] + self.maps[0][relation] * head.flip(-1)
        residual = head + translation - edges.dst["embedding"]
        distance = residual.square().sum(-1)
        return {"residual": residual, "edge_embedding": translation, "distance": distance}


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--epochs", type=int, default=40)
arguments = parser.parse_args()

dglkepa.nn.check_model(Sheared)
with TemporaryDirectory() as folder:
    dglkepa.fit(arguments.data, Sheared, epochs=arguments.epochs, out=folder)
    run = dglkepa.Run.load(folder, model=Sheared)
print(run)
print(f"Filtered test MRR: {run.evaluate().filtered['mrr']:.3f}")
