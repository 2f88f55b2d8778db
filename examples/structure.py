"""Find a graph's circles and hierarchies, and cut out the edges on circles as a DGL subgraph.

python examples/structure.py [DATA]
"""

import argparse
from pathlib import Path

import dglkepa
from dglkepa import dgl

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
arguments = parser.parse_args()

graph = dglkepa.load(arguments.data)[0]
found = dglkepa.analyze_structures(graph)
print(found)
circles = dgl.edge_subgraph(graph, found.edge_masks("one_relation_circle"))
print(f"Share of edges on one-relation circles: {circles.num_edges() / graph.num_edges():.3f}")
