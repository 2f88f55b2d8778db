"""PyKEEN's half of ranking.py, which runs it in PyKEEN's own environment."""

import json
import sys
import time

import numpy as np
import pykeen
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import TransE
from pykeen.nn.init import PretrainedInitializer
from pykeen.triples import CoreTriplesFactory


def main() -> None:
    arrays = {name: torch.from_numpy(value) for name, value in np.load(sys.argv[1]).items()}
    torch.set_num_threads(int(sys.argv[2]))
    entities, relations = arrays["entities"], arrays["relations"]
    model = TransE(
        triples_factory=CoreTriplesFactory(arrays["train"], len(entities), len(relations)),
        embedding_dim=entities.shape[1],
        scoring_fct_norm=1,
        entity_initializer=PretrainedInitializer(entities),
        relation_initializer=PretrainedInitializer(relations),
        entity_constrainer=None,
        random_seed=0,
    )

    def timed(triples: torch.Tensor, batch_size: int) -> tuple[float, float]:
        started = time.perf_counter()
        result = RankBasedEvaluator().evaluate(
            model,
            triples,
            batch_size=batch_size,
            additional_filter_triples=[arrays["train"], arrays["valid"]],
            use_tqdm=False,
        )
        return time.perf_counter() - started, result.get_metric("both.realistic.mean_rank")

    trials = {size: timed(arrays["test"][:256], size)[0] for size in (1, 2, 4, 16, 64)}
    best = min(trials, key=trials.__getitem__)
    seconds, mr = timed(arrays["test"], best)
    print(
        json.dumps(
            {"seconds": seconds, "mr": mr, "batch_size": best, "version": pykeen.get_version()}
        )
    )


if __name__ == "__main__":
    main()
