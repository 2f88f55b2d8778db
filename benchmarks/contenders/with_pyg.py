"""PyG's side. Its `test` filters nothing, and ranks tails only, so it is run twice."""

import torch
from torch_geometric.nn.kge import TransE

MODELS = {"transe": TransE}
BATCH_SIZES = (1024, 4096, 16384)


def epoch(job):
    model = TransE(job.entities, job.relations, job.dim).to(job.device)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001)

    def train():
        for batch in job.train[torch.randperm(len(job.train))].to(job.device).chunk(100):
            optimiser.zero_grad()
            # `loss` has one negative for each triple, and would score each true one ten times.
            negatives = model.random_sample(*batch.repeat(10, 1).T.contiguous())
            gaps = model(*negatives).view(10, -1) - model(*batch.T)
            (1 + gaps).relu().sum().backward()
            optimiser.step()

    return train


def ranking(job):
    model = TransE(job.entities, job.relations, job.dim)
    return lambda triples, size: model.test(*triples.repeat(2, 1).T, batch_size=size, log=False)
