"""TorchKGE's side."""

import torch
from torchkge import KnowledgeGraph, LinkPredictionEvaluator, MarginLoss
from torchkge.models import TransDModel, TransEModel
from torchkge.sampling import BernoulliNegativeSampler

MODELS = {
    "transe": lambda job: TransEModel(job.dim, job.entities, job.relations, "L1"),
    "transd": lambda job: TransDModel(job.dim, job.dim, job.entities, job.relations),
}
BATCH_SIZES = (1, 2, 4, 16)


def graph_of(job, triples, known=None):
    columns = dict(zip(["heads", "relations", "tails"], triples.T.contiguous(), strict=True))
    entities, relations = ({n: n for n in range(count)} for count in (job.entities, job.relations))
    filters = {} if known is None else {k: v for k, v in vars(known).items() if "dict_of" in k}
    return KnowledgeGraph(kg=columns, ent2ix=entities, rel2ix=relations, **filters)


def epoch(job):
    model, loss = MODELS[job.model](job).to(job.device), MarginLoss(1)
    sampler = BernoulliNegativeSampler(graph_of(job, job.train), n_neg=10)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001)

    def train():
        for batch in job.train[torch.randperm(len(job.train))].to(job.device).chunk(100):
            heads, relations, tails = batch.T.contiguous()
            optimiser.zero_grad()
            negatives = sampler.corrupt_batch(heads, tails, relations)
            loss(*model(heads, tails, relations, *negatives)).backward()
            optimiser.step()
        model.normalize_parameters()

    return train


def ranking(job):
    model = MODELS[job.model](job)
    known = graph_of(job, torch.cat([job.train, job.valid, job.test]))

    @torch.no_grad()
    def evaluate(triples, size):
        LinkPredictionEvaluator(model, graph_of(job, triples, known)).evaluate(size, verbose=False)

    return evaluate
