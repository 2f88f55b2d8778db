"""PyKEEN's half of gpu.py, which runs it in PyKEEN's own environment. It prints an epoch's time."""

import sys
import time

import numpy as np
import torch
from pykeen.models import TransE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

triples = CoreTriplesFactory.create(torch.from_numpy(np.load(sys.argv[1])))
model = TransE(triples_factory=triples, embedding_dim=100, random_seed=0).to(sys.argv[2])
loop = SLCWATrainingLoop(
    model=model,
    triples_factory=triples,
    optimizer=torch.optim.SGD(model.parameters(), lr=0.001),
    negative_sampler_kwargs={"num_negs_per_pos": 10},
    automatic_memory_optimization=False,
)
settings = {"batch_size": -(-triples.num_triples // 100), "use_tqdm": False}
loop.train(triples, num_epochs=1, **settings)
started = time.perf_counter()
loop.train(triples, num_epochs=4, continue_training=True, **settings)
print((time.perf_counter() - started) / 3)
