"""One process, two workers and two hosts on one recipe: MRR, triples a second and bytes a triple.

    python benchmarks/distributed.py DATA [--epochs 10] [--layouts process workers hosts]

Every trainer has one thread. The hosts are network namespaces, which need root.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from namespaces import WIRE, addresses, simulated_hosts

import dglkepa

TRAIN = [
    sys.executable,
    "-m",
    "dglkepa",
    "train",
    "--threads=1",
    "--json",
    "--no-names",
    "--no-refit",
]
TRAIN += ["--set=checks=1", "--set=circles=0"]


def run(commands):
    """The first command's JSON, once all have ended."""
    started = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    outputs = [each.communicate()[0] for each in started]
    if any(each.returncode for each in started):
        sys.exit("Training failed.")
    return json.loads(outputs[0])


def on_two_hosts(data, options, folder):
    print(dglkepa.partition(data, 2, folder / "parts"))
    (folder / "hosts").write_text("\n".join(addresses(2)))
    with simulated_hosts(2) as hosts:
        command = [*TRAIN, folder / "parts", "--hosts", folder / "hosts", *options]
        result = run([[*host, *command] for host in hosts])
        link = subprocess.check_output([*hosts[0], "ip", "-json", "-stats", "link", "show", WIRE])
    counters = json.loads(link)[0]["stats64"]
    return result, counters["rx"]["bytes"] + counters["tx"]["bytes"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--layouts", nargs="+", default=["process", "workers", "hosts"])
    arguments = parser.parse_args()
    triples = arguments.epochs * len(dglkepa.load(arguments.data).facts.train)
    first = None
    for layout in arguments.layouts:
        with tempfile.TemporaryDirectory() as scratch:
            folder, wire = Path(scratch), ""
            options = [f"--epochs={arguments.epochs}", f"--dim={arguments.dim}"]
            options += ["--out", folder / "run"]
            if layout == "hosts":
                result, sent = on_two_hosts(arguments.data, options, folder)
                wire = f", {sent / triples:,.0f} bytes a triple"
            else:
                workers = f"--workers={1 if layout == 'process' else 2}"
                result = run([[*TRAIN, arguments.data, workers, *options]])
        rate = triples / result["train_seconds"]
        first = first or rate
        print(
            f"{layout}: MRR {result['filtered']['mrr']:.4f}, {rate:,.0f} triples a second "
            f"({rate / first:.2f} times the first){wire}",
            flush=True,
        )


if __name__ == "__main__":
    main()
