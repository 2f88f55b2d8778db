"""Peak memory on a large generated graph: to cut it, and on each host that trains it.

    python benchmarks/scale.py FOLDER [--triples 50000000] [--hosts 2 4] [--use]

The graph is `graphs.communities`, with a tenth as many entities as triples. The hosts are network
namespaces of this machine, which need root. They train for `--seconds`, then validate, average and
save. Memory is what cannot be given back: a process's own and shared pages, not its mapped files.
"""

import argparse
import multiprocessing
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import graphs
import numpy as np
import psutil
from namespaces import addresses, simulated_hosts

import dglkepa
from dglkepa.data.facts import Facts
from dglkepa.data.triples import distinct
from dglkepa.data.vocabulary import Vocabulary

HELD_OUT = 1000


def gigabytes(pid):
    """Of a process and its descendants. A page that several share counts once."""
    total = 0
    with suppress(psutil.Error, OSError):
        for process in psutil.Process(pid), *psutil.Process(pid).children(recursive=True):
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
            total += sum(
                int(x.split()[1]) for x in lines if x.startswith(("Pss_Anon", "Pss_Shmem"))
            )
    return total * 1024 / 1e9


def peaks(pids, is_running):
    found = np.zeros(len(pids))
    while is_running():
        found = np.maximum(found, list(map(gigabytes, pids)))
        time.sleep(0.5)
    return found


def generate(folder, count):
    np.save(
        folder / "triples.npy",
        np.random.default_rng(0).permutation(distinct(graphs.communities(count))),
    )


def cut(folder, parts):
    triples = np.load(folder / "triples.npy")
    entities, relations = (
        Vocabulary(map(str, range(1 + ids.max())), "name")
        for ids in (triples[:, ::2], triples[:, 1])
    )
    valid, test, train = np.split(triples, [HELD_OUT, 2 * HELD_OUT])
    facts = Facts(entities, relations, train, valid, test)
    print(dglkepa.partition(facts, parts, folder / f"parts{parts}", method="stream"), flush=True)


def apart(work, *arguments):
    """In a process of its own: the seconds that it takes, and its peak."""
    process, started = multiprocessing.Process(target=work, args=arguments), time.perf_counter()
    process.start()
    (peak,) = peaks([process.pid], process.is_alive)
    if process.exitcode:
        sys.exit(f"{work.__name__} failed.")
    return time.perf_counter() - started, peak


def train(folder, count, options):
    (folder / "hosts").write_text("\n".join(addresses(count)))
    command = [sys.executable, "-m", "dglkepa", "train", folder / f"parts{count}", "--threads=1"]
    command += ["--hosts", folder / "hosts", "--out", folder / "run", f"--dim={options.dim}"]
    command += [f"--max-seconds={options.seconds}", "--timeout=600", "--no-refit"]
    command += ["--set=preset=typed", "--set=validation_triples=100", "--set=circles=0"]
    shutil.rmtree(folder / "run", ignore_errors=True)
    with simulated_hosts(count) as hosts:
        jobs = [subprocess.Popen([*host, *command]) for host in hosts]
        found = peaks([job.pid for job in jobs], lambda: None in [job.poll() for job in jobs])
    if any(job.returncode for job in jobs):
        sys.exit("Training failed.")
    print(
        f"{count} hosts peak at {found.round(2).tolist()} GB: the first at "
        f"{found[0] / found[1:].max():.2f} times the highest of the others.",
        flush=True,
    )


def use(folder):
    run = folder / "run"
    query = "predict", run, "--head=0", "--relation=0"
    commands = {
        "predict": query,
        "export": ["export", run, "--out", folder / "entities.parquet", "--overwrite"],
        "fitting the scorer, and predict --explain": [*query, "--explain"],
    }
    for name, words in commands.items():
        started = time.perf_counter()
        job = subprocess.Popen([sys.executable, "-m", "dglkepa", *words], stdout=subprocess.DEVNULL)
        (peak,) = peaks([job.pid], lambda job=job: job.poll() is None)
        if job.returncode:
            sys.exit(f"{name} failed.")
        print(f"{name}: {time.perf_counter() - started:.0f} s and {peak:.2f} GB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--triples", type=int, default=50_000_000)
    parser.add_argument("--hosts", type=int, nargs="*", default=[2, 4])
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--use", action="store_true", help="then ask the run, and fit its scorer")
    options = parser.parse_args()
    folder = options.folder / str(options.triples)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "triples.npy").exists():
        apart(generate, folder, options.triples)
    for count in options.hosts:
        if not (folder / f"parts{count}").exists():
            seconds, peak = apart(cut, folder, count)
            each = 1e9 * peak / options.triples
            print(
                f"Cut in {seconds:.0f} s and {peak:.1f} GB: {each:.0f} bytes a triple.", flush=True
            )
        train(folder, count, options)
    if options.use:
        use(folder)


if __name__ == "__main__":
    main()
