"""Classify nodes with a small GNN on a trained run's embeddings.

    python examples/node_classification.py [DATA] [--label works_as]

A node's class is its tail under the relation `--label`, which is taken out of the graph first.
"""

import argparse
from pathlib import Path

import torch

import dglkepa
from dglkepa import dgl

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--label", default="works_as")
parser.add_argument("--epochs", type=int, default=40)
arguments = parser.parse_args()
torch.manual_seed(0)

whole = dglkepa.load(arguments.data)[0]
nodes, classes = whole.edges(etype=arguments.label)
names, classes = classes.unique(return_inverse=True)
graph = dgl.edge_type_subgraph(whole, [name for name in whole.etypes if name != arguments.label])

# The layer below passes TransE's residuals, so it gets TransE's vectors.
dglkepa.fit(graph, "transe", dim=32, epochs=arguments.epochs, circles=0).annotate(graph)
features = torch.nn.functional.normalize(graph.ndata["embedding"])

layer = dglkepa.nn.EdgeModelConv("transe", graph, 32, len(names), message="residual")
optimiser = torch.optim.Adam(layer.parameters(), lr=0.05)
train, test = torch.randperm(len(nodes)).chunk(2)
for _ in range(60):
    loss = torch.nn.functional.cross_entropy(layer(graph, features)[nodes[train]], classes[train])
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

commonest = classes[train].mode().values
print(f"Always the commonest class: {(classes[test] == commonest).float().mean():.3f}")
predicted = layer(graph, features)[nodes[test]].argmax(1)
print(f"Accuracy: {(predicted == classes[test]).float().mean():.3f}")
