"""PyTorch-BigGraph's side: ComplEx with the softmax loss, as in its own example for FB15k."""

import itertools
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from filtered import validation_mrr
from torchbiggraph.config import parse_config
from torchbiggraph.train import train

EPOCHS_BETWEEN_CHECKS = 2


def learning(job):
    with tempfile.TemporaryDirectory() as scratch:
        folder, seconds = Path(scratch), 0
        (folder / "entity_count_all_0.txt").write_text(str(job.entities))
        (folder / "dynamic_rel_count.txt").write_text(str(job.relations))
        with h5py.File(folder / "edges_0_0.h5", "w") as file:
            file.attrs["format_version"] = 1
            file.update(zip(["lhs", "rel", "rhs"], np.asarray(job.train).T, strict=True))
        relation = {"name": "all", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
        settings = {
            "entity_path": scratch,
            "edge_paths": [scratch],
            "checkpoint_path": f"{scratch}/model",
            "entities": {"all": {"num_partitions": 1}},
            "relations": [relation],
            "dynamic_relations": True,
            "dimension": 2 * job.dim,
            "global_emb": False,
            "comparator": "dot",
            "num_uniform_negs": 1000,
            "loss_fn": "softmax",
            "lr": 0.1,
            "max_norm": 3.0,  # its release has no other regularisation
            "eval_fraction": 0,
            "workers": job.threads,
        }
        for epochs in itertools.count(EPOCHS_BETWEEN_CHECKS, EPOCHS_BETWEEN_CHECKS):
            started = time.perf_counter()
            train(parse_config(settings | {"num_epochs": epochs}))  # it resumes by itself
            seconds += time.perf_counter() - started
            yield seconds, validation_mrr(job, scorer(folder / "model", epochs))


def scorer(folder, version):
    with h5py.File(folder / f"embeddings_all_0.v{version}.h5") as file:
        entity = file["embeddings"][:]
    with h5py.File(folder / f"model.v{version}.h5") as file:
        operators = file["model/relations/0/operator"]
        sides = [operators[s]["real"][:] + 1j * operators[s]["imag"][:] for s in ("lhs", "rhs")]

    def scores(anchors, relations, for_heads):
        real, imaginary = np.split(entity[anchors], 2, axis=1)
        queries = (real + 1j * imaginary) * sides[for_heads][relations]
        return np.hstack([queries.real, queries.imag]) @ entity.T

    return scores
