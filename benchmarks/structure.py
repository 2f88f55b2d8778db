"""CPU time and peak memory of the structure analysis, on a graph and on larger ones made from it.

python benchmarks/structure.py DATA [--case as-is|copies|dense|noise|tangle]

`copies` is ten disjoint copies of the training triples. `dense` has ten times the triples among
the same entities: each relation's heads and tails, paired anew. `noise` has random relations
between entities drawn by their degrees, the worst case for patterns. `tangle` is one random
acyclic relation, the worst case for shortcuts. All four get a hub of 100,000 edges.
"""

import argparse
import resource
import time

import numpy as np

from dglkepa.data.facts import Facts
from dglkepa.data.sources import read_facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.structure import analyze_structures, structure_of

TIMES, HUB = 10, 100_000


def enlarged(facts, case):
    random, size, train = np.random.default_rng(0), len(facts.entities), facts.train
    count = TIMES * len(train)
    if case == "copies":
        offsets = [np.array([size, 0, size]) * copy for copy in range(TIMES)]
        triples = np.concatenate([train + offset for offset in offsets])
    elif case == "dense":
        triples = np.tile(train, (TIMES, 1))
        by_relation = np.argsort(triples[:, 1], kind="stable")
        triples[by_relation, 2] = triples[np.lexsort((random.random(count), triples[:, 1])), 2]
    elif case == "noise":
        triples = random.choice(train[:, ::2].ravel(), (count, 3))
        triples[:, 1] = random.integers(0, len(facts.relations), count)
    else:
        children = random.integers(1, TIMES * size, count)
        triples = np.c_[children, np.zeros_like(children), random.integers(0, children)]
    size = max(TIMES * size, HUB + 1)
    spokes = random.permutation(np.arange(1, size))[:HUB]
    hub = np.c_[spokes, np.zeros_like(spokes), np.zeros_like(spokes)]
    names = Vocabulary(map(str, range(size)), "entity")
    return Facts(names, facts.relations, np.concatenate([triples, hub]), test=facts.test)


def timed(what, function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    print(f"{what}: {time.process_time() - start:.2f} s")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument(
        "--case", default="as-is", choices=["as-is", "copies", "dense", "noise", "tangle"]
    )
    options = parser.parse_args()
    facts = read_facts(options.data)
    if options.case != "as-is":
        facts = enlarged(facts, options.case)

    found = timed("analyze_structures", analyze_structures, facts, "train")
    print(f"  {found.triples:,} triples", *found.notes, sep="\n  ")
    sizes = len(facts.entities), len(facts.relations)
    groups = timed("structure_of(test)", structure_of, facts.test, facts.train, *sizes)
    print(" ", {name: int(mask.sum()) for name, mask in groups.items()})
    kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak memory: {kibibytes * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
