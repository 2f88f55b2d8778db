"""An epoch on a generated graph and on one a tenth its size; then how two servers share its table.

    python benchmarks/scale.py [--entities 2000000] [--hosts]

The graph has ten triples for each entity and 100 relations. Nine triples in ten stay within a
community of 1,000 entities, in which some are far commoner than others. `--hosts` needs root.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from namespaces import ADDRESSES, two_hosts

import dglkepa
from dglkepa.data.facts import Facts
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary

DIM, RELATIONS, COMMUNITY, HELD_OUT = 100, 100, 1000, 1000


def generated(entities):
    random, count = np.random.default_rng(0), 10 * entities
    heads = random.integers(entities, size=count)
    elsewhere = random.integers(entities, size=count)
    community = np.where(random.random(count) < 0.9, heads, elsewhere) // COMMUNITY
    tails = community * COMMUNITY + (COMMUNITY * random.random(count) ** 3).astype(int)
    names = random.permutation(entities)
    triples = distinct(np.c_[names[heads], random.integers(RELATIONS, size=count), names[tails]])
    held = random.choice(len(triples), 2 * HELD_OUT, replace=False)
    return Facts(
        Vocabulary(map(str, range(entities)), "entity"),
        Vocabulary(map(str, range(RELATIONS)), "relation"),
        np.delete(triples, held, axis=0),
        *np.split(triples[held], 2),
    )


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def one_epoch(entities, folder):
    facts, started = generated(entities), time.perf_counter()
    run = dglkepa.fit(facts, dim=DIM, epochs=1, circles=0, refit=False, out=folder / str(entities))
    each = 1e6 * run.progress.train_seconds / len(facts.train)
    print(
        f"{entities:,} entities, {len(facts.train):,} triples: {each:.1f} µs a triple; "
        f"{time.perf_counter() - started:.0f} s with checks and saves; {peak_gigabytes():.1f} GB",
        flush=True,
    )
    return each


def shards(entities, folder):
    facts, started = generated(entities), time.perf_counter()
    print(dglkepa.partition(facts, 2, folder / "parts"))
    print(f"Partitioned in {time.perf_counter() - started:.0f} s and {peak_gigabytes():.1f} GB")
    (folder / "hosts").write_text("\n".join(ADDRESSES))
    command = [sys.executable, "-m", "dglkepa", "train", folder / "parts", f"--dim={DIM}"]
    command += ["--hosts", folder / "hosts", "--out", folder / "run", "--threads=1"]
    with two_hosts() as hosts:
        jobs = [subprocess.Popen([*host, *command]) for host in hosts]
        while not (folder / "run/run.json").exists() and all(job.poll() is None for job in jobs):
            time.sleep(1)
        for place, job in enumerate(jobs):
            server, worker = sorted(psutil.Process(job.pid).children(), key=lambda p: p.pid)
            tables = Path(f"/proc/{server.pid}/root/dev/shm").glob("*table*")
            size = max(table.stat().st_size for table in tables)
            resident = [process.memory_info().rss / 1e9 for process in (server, worker)]
            print(
                f"Host {place} has {size / (4 * DIM * entities):.1%} of the table. Its server "
                f"takes {resident[0]:.1f} GB, and its worker {resident[1]:.1f}."
            )
        for job in jobs:
            job.terminate()
            job.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=2_000_000)
    parser.add_argument("--hosts", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.hosts:
            shards(arguments.entities, Path(scratch))
        else:
            small, large = (one_epoch(arguments.entities // n, Path(scratch)) for n in (10, 1))
            print(f"A triple of the large graph takes {large / small:.2f} times as long.")


if __name__ == "__main__":
    main()
