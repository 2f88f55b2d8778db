"""Triple classification: `dglkepa train` from structure alone, then `classify`.

python benchmarks/classification.py DATA [DATA ...] [--seed 0]
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from tempfile import TemporaryDirectory


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command(*arguments):
    cpu, wall = cpu_seconds(), time.perf_counter()
    line = [sys.executable, "-m", "dglkepa", *arguments, "--json"]
    result = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)
    spent = f"{cpu_seconds() - cpu:.0f} s of CPU, {time.perf_counter() - wall:.0f} s on the clock"
    print(f"  {arguments[0]}: {spent}", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--seed", default="0")
    options = parser.parse_args()
    for data in options.data:
        print(data, flush=True)
        with TemporaryDirectory() as run:
            trained = command("train", data, "--out", run, "--seed", options.seed, "--no-names")
            found = command("classify", run)
        print(f"  filtered MRR: {trained['filtered']['mrr']:.3f}")
        for key in "accuracy", "distance_accuracy", "calibration_error":
            print(f"  {key}: {found[key]:.4f}", flush=True)


if __name__ == "__main__":
    main()
