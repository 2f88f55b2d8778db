"""Train a model in a loop of your own, with `apply_edges` and a torch optimiser.

python examples/apply_edges_loop.py [DATA] [--model transd-pa] [--steps 150]
"""

import argparse
from pathlib import Path

import torch

import dglkepa
from dglkepa import dgl

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--model", default="transd-pa", choices=dglkepa.nn.MODELS)
parser.add_argument("--steps", type=int, default=150)
arguments = parser.parse_args()
torch.manual_seed(0)

graph = dglkepa.load(arguments.data)[0]
model = dglkepa.nn.MODELS[arguments.model].for_graph(graph, dim=32, readout=False)
optimiser = torch.optim.Adam(model.parameters(), lr=0.02)

# One call on a flat view is far quicker than a call for each edge type.
flat = dgl.to_homogeneous(graph, edata=["train_mask"])
true = dgl.edge_subgraph(flat, flat.edata["train_mask"], relabel_nodes=False)


def distances(edges):
    with edges.local_scope():
        model.attach(edges)
        edges.apply_edges(model.edge_udf)
        return edges.edata["distance"]


for _ in range(arguments.steps):
    heads, tails = true.edges()
    others = torch.randint(graph.num_nodes(), heads.shape)
    swap_head = torch.rand(len(heads)) < 0.5
    ends = torch.where(swap_head, others, heads), torch.where(swap_head, tails, others)
    false = dgl.graph(ends, num_nodes=graph.num_nodes())
    false.edata[dgl.ETYPE] = true.edata[dgl.ETYPE]

    loss = torch.nn.functional.softplus(2 + distances(true) - distances(false)).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

print(f"Filtered test MRR: {dglkepa.evaluate(model, graph).filtered['mrr']:.3f}")
