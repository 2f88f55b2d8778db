"""Every command and its Python call, on generated graphs: seconds on the clock, and peak memory.

    python benchmarks/commands.py FOLDER [--shapes skewed chain] [--triples 100000 1000000]
    python benchmarks/commands.py FOLDER --against OTHER_CHECKOUT --only train predict

A command runs in a new process, once its kernels are compiled. A call runs in a process that has
imported the library, and has the run open. With `--against`, each command runs with that checkout
too, straight after ours. `train` is of one epoch, unless `--epochs` says otherwise.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import graphs
import numpy as np

HERE = Path(__file__).parent.parent
CALLS = {
    "train": "dglkepa.fit('facts.tsv', epochs={epochs} or None, threads={threads}).evaluate()",
    "evaluate": "run.evaluate()",
    "predict": "run.predict({head!r}, {relation!r})",
    "missing": "run.missing()",
    "report": "write_report(run, 'report.html')",
    "analyze": "dglkepa.analyze_structures('facts.tsv')",
    "info": "dglkepa.load('facts.tsv')",
    "score": "run.score('rows.tsv')",
    "doubtful": "run.doubtful()",
    "classify": "run.classify()",
    "rules": "run.rules()",
    "neighbours": "run.neighbours({head!r})",
    "export": "run.export('vectors.parquet', overwrite=True)",
    "update": "run.update('rows.tsv')",
    "partition": "dglkepa.partition('facts.tsv', 2, 'parts')",
    "duplicates": "dglkepa.duplicates('facts.tsv')",
    "align": "dglkepa.align('facts.tsv', 'facts.tsv', seeds='seeds.tsv')",
}
COMMANDS = {
    "train": "facts.tsv --out run --overwrite",
    "predict": "run --head {head} --relation {relation}",
    "report": "run --out report.html",
    "analyze": "facts.tsv",
    "info": "facts.tsv",
    "score": "run rows.tsv",
    "neighbours": "run {head}",
    "export": "run --out vectors.parquet --overwrite",
    "update": "run rows.tsv --out updated --overwrite",
    "partition": "facts.tsv --out parts",
    "duplicates": "facts.tsv",
    "align": "facts.tsv facts.tsv --seeds seeds.tsv --out matches --overwrite",
}
"""The others take the run alone."""
CALLING = """
import time, dglkepa, dglkepa.api.fit
from dglkepa.report import write_report
run = dglkepa.Run.load("run")
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""


def timed(arguments, folder, checkout, threads):
    """Seconds, gigabytes, and what it printed."""
    for made in folder.glob("run/doubtful-*"):
        made.unlink()
    shutil.rmtree(folder / "parts", ignore_errors=True)
    variables = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": str(threads)}
    with (folder / "out").open("w+") as out, (folder / "log").open("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=variables, stdout=out, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    said = (folder / "log").read_text()
    if status:
        sys.exit(f"{arguments} failed:\n{said}")
    if "Compiling" in said:
        return timed(arguments, folder, checkout, threads)
    return seconds, usage.ru_maxrss * 1024 / 1e9, said + (folder / "out").read_text()


def prepare(folder, shape, count):
    """Write the files, and give a query."""
    folder.mkdir(parents=True, exist_ok=True)
    triples, random = graphs.SHAPES[shape](count), np.random.default_rng(0)
    rows = random.choice(triples, 1000)
    graphs.write(folder / "facts.tsv", triples, shape == "typed")
    graphs.write(
        folder / "rows.tsv", rows + [0, 0, 6] * (np.arange(1000) % 2)[:, None], shape == "typed"
    )
    lines = (folder / "facts.tsv").read_text().splitlines()[1 : count // 30]
    seeds = sorted({line.partition("\t")[0] for line in lines})
    (folder / "seeds.tsv").write_text("".join(f"{name}\t{name}\n" for name in seeds))
    return dict(zip(["head", "relation"], lines[0].split("\t"), strict=False))


def measure(shape, count, options):
    folder = options.folder / f"{shape}-{count}"
    values = prepare(folder, shape, count) | vars(options)
    if options.against:
        prepare(folder / "other", shape, count)
    print(f"{shape}, {count:,} triples", flush=True)
    for name in options.only:
        words = ["-m", "dglkepa", name, *COMMANDS.get(name, "run").format(**values).split()]
        words += [f"--epochs={options.epochs}"] * bool(name == "train" and options.epochs)
        seconds, peak, said = timed(words, folder, HERE, options.threads)
        line = f"  {name:10} {seconds:6.1f} s {peak:4.1f} GB"
        if name == "train":
            line += f" ({said.partition(' s of steps')[0].rpartition(' ')[2]} s of steps)"
        if options.calls:
            code = CALLING.format(call=CALLS[name].format(**values))
            said = timed(["-c", code], folder, HERE, options.threads)[2]
            line += f"; the call {float(said.split()[-1]):.2f} s"
        if options.against:
            theirs, peak, _ = timed(words, folder / "other", options.against, options.threads)
            line += f"; the other checkout {theirs:.1f} s {peak:.1f} GB"
            line += f", {theirs / seconds:.1f} times ours"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shapes", nargs="+", choices=graphs.SHAPES, default=graphs.SHAPES)
    parser.add_argument("--triples", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=CALLS, default=CALLS)
    parser.add_argument("--no-calls", dest="calls", action="store_false")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--epochs", type=int, default=1, help="0 for the recipe's own")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    bare = min(timed(["-c", "import torch"], options.folder, HERE, 1)[0] for _ in range(3))
    print(f"A bare `import torch` takes {bare:.2f} s.")
    for shape in options.shapes:
        for count in options.triples:
            measure(shape, count, options)


if __name__ == "__main__":
    main()
