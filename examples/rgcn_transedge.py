"""Your own R-GCN, in mini-batches from DGL's edge sampler, under a TransEdge decoder.

    python examples/rgcn_transedge.py [DATA] [--decoder transedge-cp] [--epochs 30]

`dglkepa train DATA --encoder rgcn` does the same job with a tuned loop.
"""

import argparse
from pathlib import Path

import torch
from torch import nn

import dglkepa
from dglkepa import dgl

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--decoder", default="transedge-cp", choices=dglkepa.nn.MODELS)
parser.add_argument("--dim", type=int, default=32)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--negatives", type=int, default=8)
arguments = parser.parse_args()
torch.manual_seed(0)
dgl.seed(0)

graph = dglkepa.load(arguments.data)[0]
flat = dgl.to_homogeneous(graph, edata=["train_mask"])
heads, tails = (end[flat.edata["train_mask"]] for end in flat.edges())
types = flat.edata[dgl.ETYPE][flat.edata["train_mask"]]

# Messages pass along the training edges both ways. Edge i + count is edge i backward.
count, relations = len(heads), len(graph.etypes)
messages = dgl.graph(
    (torch.cat([heads, tails]), torch.cat([tails, heads])), num_nodes=flat.num_nodes()
)
messages.edata[dgl.ETYPE] = torch.cat([types, types + relations])


class RGCN(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.inputs = nn.Parameter(0.1 * torch.randn(graph.num_nodes(), dim))
        self.conv = dgl.nn.RelGraphConv(dim, dim, 2 * relations, "bdd", dim // 2)

    def forward(self, block, nodes):
        share = 1 / block.in_degrees()[block.edges()[1]].unsqueeze(1)
        return self.conv(block, self.inputs[nodes], block.edata[dgl.ETYPE], share)


encoder = RGCN(arguments.dim)
decoder = dglkepa.nn.Decoder(arguments.decoder, graph, arguments.dim)
optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=0.01)

sampler = dgl.dataloading.as_edge_prediction_sampler(
    dgl.dataloading.NeighborSampler([10]),
    exclude="reverse_id",
    reverse_eids=torch.arange(2 * count).roll(count),
    negative_sampler=dgl.dataloading.negative_sampler.Uniform(arguments.negatives),
)
loader = dgl.dataloading.DataLoader(
    messages, torch.arange(count), sampler, batch_size=256, shuffle=True
)

for _ in range(arguments.epochs):
    for nodes, true, false, (block,) in loader:
        vectors = encoder(block, nodes)
        false_types = true.edata[dgl.ETYPE].repeat_interleave(arguments.negatives)
        negatives = decoder(false, vectors, false_types).view(-1, arguments.negatives)
        distances = torch.cat([decoder(true, vectors).unsqueeze(1), negatives], 1)
        loss = -(-distances).log_softmax(1)[:, 0].mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

with torch.no_grad():
    vectors = encoder(messages, messages.nodes())
print(f"Filtered test MRR: {dglkepa.evaluate(decoder, graph, vectors).filtered['mrr']:.3f}")
