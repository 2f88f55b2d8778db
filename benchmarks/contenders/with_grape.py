"""GRAPE's side: its compiled TransE, which draws one negative for each triple."""

import time

import numpy as np
import pandas as pd
from embiggen.embedders.ensmallen_embedders.transe import TransEEnsmallen
from ensmallen import Graph
from filtered import validation_mrr


def learning(job):
    """Ever longer runs from nothing, each on a clock of its own."""
    edges = pd.DataFrame(np.asarray(job.train), columns=["head", "relation", "tail"]).astype(str)
    nodes = pd.DataFrame({"name": list(map(str, range(job.entities)))})
    graph = Graph.from_pd(
        directed=True,
        edges_df=edges,
        nodes_df=nodes,
        node_name_column="name",
        edge_src_column="head",
        edge_dst_column="tail",
        edge_type_column="relation",
    )
    for epochs in 10, 30, 100, 300:
        started = time.perf_counter()
        model = TransEEnsmallen(job.dim, epochs=epochs, learning_rate_decay=0.01 ** (1 / epochs))
        found = model.fit_transform(graph)
        seconds = time.perf_counter() - started
        entity, relation = (
            table.rename(index=int).sort_index().to_numpy()
            for (table,) in (found.get_all_node_embedding(), found.get_all_edge_type_embeddings())
        )

        def scores(anchors, relations, for_heads, entity=entity, relation=relation):
            queries = entity[anchors] + relation[relations] * (-1 if for_heads else 1)
            return 2 * queries @ entity.T - (entity**2).sum(1)

        yield seconds, validation_mrr(job, scores)
