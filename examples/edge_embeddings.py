"""Draw one relation's edge embeddings: TransE's are all parallel, and TransEdge's are not.

    python examples/edge_embeddings.py [DATA] [--relation lives_in] [--out edges.png]

Each arrow starts at a head and is that edge's embedding. Needs the `examples` extra.
"""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure

import dglkepa

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", default=Path(__file__).parent.parent / "data/village.tsv")
parser.add_argument("--relation", default="lives_in")
parser.add_argument("--edges", type=int, default=40, help="how many to draw")
parser.add_argument("--epochs", type=int, default=60)
parser.add_argument("--out", type=Path, default="edge_embeddings.png")
arguments = parser.parse_args()

data = dglkepa.load(arguments.data)
data.relations.id(arguments.relation)  # a misspelt name is an error that lists the nearest
graph = data[0]
heads, tails = graph.edges(etype=arguments.relation)
drawn = torch.randperm(len(heads), generator=torch.Generator().manual_seed(0))[: arguments.edges]

# The limit loss wants true edges to end at their tails, where other losses only rank them.
recipe = dglkepa.Recipe(
    dim=32,
    norm="l2",
    loss="limit",
    negatives=16,
    false_weight=0.1,
    epochs=arguments.epochs,
    checks=1,
    circles=0,
)
figure = Figure(figsize=(11, 5.5), layout="constrained")
figure.suptitle(f"Edges of {arguments.relation}", parse_math=False)
for axes, name in zip(figure.subplots(1, 2), ("transe", "transedge-cp"), strict=True):
    model = dglkepa.fit(data, recipe=recipe.but(model=name)).model
    with torch.no_grad():
        model.attach(graph)
        graph.apply_edges(model.edge_udf, etype=arguments.relation)
    edges = graph.edges[arguments.relation].data["edge_embedding"][drawn]
    starts, ends = (graph.ndata["embedding"].detach()[end[drawn]] for end in (heads, tails))

    # The plane of the first two principal components of all that is drawn.
    points = torch.cat([starts, ends, starts + edges])
    plane = torch.linalg.svd(points - points.mean(0), full_matrices=False).Vh[:2]
    axes.scatter(*plane @ starts.T, s=14, label="head")
    axes.scatter(*plane @ ends.T, s=70, marker="*", label="tail", zorder=3)
    arrows = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.003, "alpha": 0.5}
    axes.quiver(*plane @ starts.T, *plane @ edges.T, **arrows)
    axes.update_datalim((plane @ points.T).T.numpy())

    cosines = torch.cosine_similarity(edges, edges.mean(0, keepdim=True)).clamp(-1, 1)
    summary = f"{name}: {cosines.acos().rad2deg().mean():.0f}° from their mean direction"
    axes.set(title=summary, xticks=[], yticks=[])
    print(summary)
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
figure.savefig(arguments.out, dpi=120)
print(f"Wrote {arguments.out}")
