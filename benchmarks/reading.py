"""Time and peak memory of reading and splitting a file of triples, at several sizes.

python benchmarks/reading.py [--triples 1000000 10000000]
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dglkepa.data.sources import read_facts

BLOCK = 250_000


def write_graph(path: Path, triples: int) -> None:
    """One entity for every ten triples, 500 relations, and tails skewed toward hubs."""
    random = np.random.default_rng(0)
    entities = triples // 10
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")

    def names(prefix: str, ids: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(ids).cast(pa.string()), "_")

    with path.open("wb") as file:
        for start in range(0, triples, BLOCK):
            size = min(BLOCK, triples - start)
            block = {
                "head": names("entity", random.integers(entities, size=size)),
                "relation": names("relation", random.integers(500, size=size)),
                "tail": names("entity", (random.random(size) ** 3 * entities).astype(int)),
            }
            pyarrow.csv.write_csv(pa.table(block), file, options)


def measure(path: Path) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    facts = read_facts(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"{len(facts.known()):>12,} triples  {path.stat().st_size / 1e6:4.0f} MB  "
        f"{cpu:5.2f} s CPU  {wall:5.2f} s wall  {peak / 1e9:.2f} GB peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--file", type=Path, help="measure this file instead")
    arguments = parser.parse_args()
    if arguments.file:
        measure(arguments.file)
        return
    for triples in arguments.triples:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "graph.tsv"
            write_graph(path, triples)
            # A process for each size, so that each peak is its own.
            subprocess.run([sys.executable, __file__, "--file", path], check=True)


if __name__ == "__main__":
    main()
