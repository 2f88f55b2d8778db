"""One library's side of one measurement, in a process and an environment of its own.

It prints JSON: `seconds`, `memory` in bytes, and `about`. A library's module has `MODELS`, and
any of `epoch`, `ranking` and `learning`, which give what is to be timed.
"""

import json
import resource
import statistics
import sys
import time
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import torch

GOAL = 0.30


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def epoch(library, job):
    work = library.epoch(job)
    first = timed(work)
    return statistics.median(timed(work) for _ in range(3 if first < 5 else 1)), ""


def ranking(library, job):
    """With a `sample`, a peer ranks that many triples, and the rest are reckoned at that pace."""
    work, test = library.ranking(job), job.test
    timed(work, test[:2], 1)
    if not library.BATCH_SIZES:
        first = timed(work, test, None)
        return statistics.median(
            [first, *(timed(work, test, None) for _ in range(2 * (first < 5)))]
        ), ""
    size = min(library.BATCH_SIZES, key=lambda size: timed(work, test[:32], size))
    if not job.sample:
        return timed(work, test, size), f"in full, in batches of {size}"
    part = test[:: max(1, len(test) // job.sample)]
    fixed = timed(work, test[:1], size)
    seconds = fixed + (timed(work, part, size) - fixed) * (len(test) - 1) / (len(part) - 1)
    return seconds, f"from {len(part)} triples, in batches of {size}"


def learning(library, job):
    """Seconds until validation reaches the goal, or None."""
    best = 0
    for seconds, mrr in library.learning(job):
        best = max(best, mrr)
        print(f"{seconds:.0f} s: MRR {mrr:.3f}", file=sys.stderr, flush=True)
        if mrr >= GOAL:
            return seconds, f"MRR {mrr:.3f}"
        if seconds > job.cap:
            break
    return None, f"MRR {best:.3f} at best in {seconds:.0f} s"


def main():
    job = SimpleNamespace(**json.loads(sys.argv[1]))
    arrays = np.load(job.arrays)
    vars(job).update({split: torch.from_numpy(arrays[split]) for split in arrays})
    job.checked = job.valid[np.random.default_rng(0).permutation(len(job.valid))[:5000]]
    torch.set_num_threads(job.threads)
    library = import_module(f"with_{job.library.lower()}")
    found = None
    if hasattr(library, job.work) and (job.model is None or job.model in library.MODELS):
        seconds, about = globals()[job.work](library, job)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        found = {"seconds": seconds, "memory": memory, "about": about}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
