"""What each question costs on generated graphs: seconds on the clock, and peak memory.

python benchmarks/questions.py FOLDER [million] [relations]

One graph is that of `scale.py` with a million triples. The other has 60,000 triples of 20,000
relations. Each is trained for one epoch, unless FOLDER has its run, and then every command runs
in a new process.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scale import generated


def timed(*arguments):
    started = time.perf_counter()
    command = [sys.executable, "-m", "dglkepa", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    seconds, peak = time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9
    print(f"  {arguments[0]}: {seconds:.1f} s, {peak:.1f} GB", flush=True)


def write(path, triples):
    path.write_text("".join(f"e{h}\tr{r}\te{t}\n" for h, r, t in triples.tolist()))


def measure(folder, triples):
    folder.mkdir(parents=True, exist_ok=True)
    facts, rows, run = (folder / name for name in ("facts.tsv", "rows.tsv", "run"))
    random = np.random.default_rng(0)
    asked = random.choice(triples, 1000)
    asked[:500, 2] = random.choice(triples[:, 2], 500)
    write(rows, asked)
    if not run.exists():
        write(facts, triples)
        timed("train", facts, "--columns", "1,2,3", "--out", run, "--epochs", 1)
    for kept in run.glob("doubtful-*"):
        kept.unlink()
    timed("predict", run, "--head", f"e{asked[0, 0]}", "--relation", f"r{asked[0, 1]}")
    timed("score", run, rows, "--columns", "1,2,3")
    timed("doubtful", run)
    timed("doubtful", run)
    timed("missing", run)


def main():
    graphs = {
        "million": generated(100_000).known(),
        "relations": np.random.default_rng(0).integers([10_000, 20_000, 10_000], size=(60_000, 3)),
    }
    for name in sys.argv[2:] or graphs:
        print(name, flush=True)
        measure(Path(sys.argv[1]) / name, graphs[name])


if __name__ == "__main__":
    main()
