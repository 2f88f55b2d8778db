"""PyKEEN's side."""

import itertools
import time

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ERModel, TransD, TransE
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

MODELS = {"transe": TransE, "transd": TransD}
BATCH_SIZES = (1, 2, 4, 16)


def training_set(job, inverses=False):
    return CoreTriplesFactory.create(
        job.train, job.entities, job.relations, create_inverse_triples=inverses
    )


def model_of(job, triples):
    kind = MODELS[job.model]
    return kind(triples_factory=triples, embedding_dim=job.dim, random_seed=0).to(job.device)


def one_more_epoch(loop, triples, batch_size):
    done = itertools.count(1)

    def train():
        epochs = next(done)
        loop.train(triples, epochs, batch_size, continue_training=epochs > 1, use_tqdm=False)
        # It goes on only with an optimiser that has some state, which plain SGD has not.
        loop.optimizer.state.setdefault(next(loop.model.parameters()), {})

    return train


def evaluate(model, triples, batch_size, known):
    return RankBasedEvaluator().evaluate(
        model, triples, batch_size=batch_size, additional_filter_triples=known, use_tqdm=False
    )


def epoch(job):
    triples = training_set(job)
    model = model_of(job, triples)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.SGD(model.parameters(), lr=0.001),
        negative_sampler_kwargs={"num_negs_per_pos": 10},
        automatic_memory_optimization=False,
    )
    return one_more_epoch(loop, triples, -(-len(job.train) // 100))


def ranking(job):
    model = model_of(job, training_set(job))
    return lambda triples, size: evaluate(model, triples, size, [job.train, job.valid])


def learning(job):
    """ComplEx against all entities, with inverse triples: the best of the few settings tried."""
    triples = training_set(job, inverses=True)
    vectors = {
        "shape": job.dim,
        "dtype": torch.cfloat,
        "initializer": lambda weights: torch.nn.init.normal_(weights, std=0.01),
        "regularizer": "powersum",
        "regularizer_kwargs": {"weight": 0.01, "p": 2, "normalize": False},
    }
    model = ERModel(
        triples_factory=triples,
        interaction="complex",
        entity_representations_kwargs=vectors,
        relation_representations_kwargs=vectors,
        loss="crossentropy",
        random_seed=0,
    )
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adagrad(model.parameters(), lr=0.1),
        automatic_memory_optimization=False,
    )
    train, seconds = one_more_epoch(loop, triples, 256), 0
    while True:
        started = time.perf_counter()
        train()
        seconds += time.perf_counter() - started
        yield seconds, evaluate(model, job.checked, 256, [job.train, job.valid]).get_metric("mrr")
