"""The parts of speed.py that need no peer."""

import resource
import statistics
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import torch

import dglkepa
from dglkepa.data.facts import no_triples
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.evaluation.link_prediction import known_answers
from dglkepa.evaluation.ranking import rank
from dglkepa.ops import matmul, pair_distances, threads
from dglkepa.text import table

DIM, QUERIES = 100, 384


def medians(works, rounds):
    """The works take turns, so that a busy spell of the machine slows them alike."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):  # the first compiles
        for work, own in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            own.append(time.perf_counter() - started)
    return [statistics.median(own[1:]) for own in times]


@torch.no_grad()
def kernels(facts, options):
    """A block of ranking: billions of elements a second, and as a share of torch's product."""
    sizes = QUERIES, len(facts.entities)
    near, far = (torch.randn(count, DIM, device=options.device) for count in sizes)
    works = {
        "torch's matrix product": lambda: near @ far.T,
        "our matrix product": lambda: matmul(near, far.T),
        "squared L2": lambda: pair_distances(near, far, squared=True),
        "L1": lambda: pair_distances(near, far, squared=False),
        "torch.cdist, L1": lambda: torch.cdist(near, far, p=1),
    }
    rates = []
    for count in 1, options.threads:
        with threads(count):
            rates.append(QUERIES * far.numel() / 1e9 / np.array(medians(works.values(), 15)))
    columns = rates[0], rates[1], rates[1] / rates[1][0], rates[1] / rates[0]
    header = ["kernel", "1 thread", f"{options.threads} threads", "share", "gain from threads"]
    return table(header, list(zip(works, *(column.tolist() for column in columns), strict=True)))


def latency(facts, options):
    with threads(options.threads):
        run = dglkepa.fit(facts, epochs=1, checks=1)
        asked = iter(facts.test.tolist())

        def predict():
            head, relation, _ = next(asked)
            run.predict(facts.entities[head], facts.relations[relation])

        (answer,) = medians([predict], min(200, len(facts.test) - 1))
    command = [sys.executable, "-m", "dglkepa", "--help"]
    (helping,) = medians([lambda: subprocess.run(command, capture_output=True, check=True)], 7)
    return table(["", "ms"], [["--help", 1e3 * helping], ["predict", 1e3 * answer]])


def scaling(facts, options):
    """Ten times the triples, by rewiring copies; ten times the entities, by adding lone ones."""
    copies = np.tile(facts.train, (10, 1))
    copies[:, 2] = (copies[:, 2] + np.arange(10).repeat(len(facts.train))) % len(facts.entities)
    names = Vocabulary(list(map(str, range(10 * len(facts.entities)))), "entity")
    unchecked, rows = replace(facts, valid=no_triples()), []

    def epoch(graph):
        return dglkepa.fit(
            graph, dim=DIM, epochs=1, checks=1, circles=0, refit=False
        ).progress.train_seconds

    def ranking(graph):
        model = dglkepa.nn.TransE(len(graph.entities), len(graph.relations), DIM)
        known, started = known_answers(graph, "test"), time.perf_counter()
        rank(model, graph, graph.test, known)
        return time.perf_counter() - started

    with threads(options.threads):
        for work, small, large in [
            (epoch, unchecked, replace(unchecked, train=copies)),
            (ranking, facts, replace(facts, entities=names)),
        ]:
            before, after = statistics.median(work(small) for _ in range(3)), work(large)
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
            rows.append([work.__name__, before, after, after / before, memory])
    return table(["ten times larger", "seconds", "then", "ratio", "peak GB so far"], rows)
