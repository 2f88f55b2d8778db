"""Write two large graphs with names and links, for timing `dglkepa align`.

    python benchmarks/alignment_scale.py big --entities 1000000
    /usr/bin/time -v dglkepa align big/triples_1.tsv big/triples_2.tsv \\
        --nodes-1 big/nodes_1.tsv --nodes-2 big/nodes_2.tsv --test big/test.tsv \\
        --complete-test --out big/run

Each graph has four fifths of the entities of one invented graph, and four fifths of their facts.
Ids are numbers. Names are two or three invented words, of which some are common, so many entities
share a name. In the second graph a third of the names are misspelt, and a tenth are unrelated.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

KEPT, FACTS_EACH, RELATIONS = 0.8, 5, 50

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=Path)
parser.add_argument("--entities", type=int, default=100_000, help="in each graph")
arguments = parser.parse_args()
random, count = np.random.default_rng(0), round(arguments.entities / KEPT)


def skewed(among, size, power):
    """Ranks drawn in proportion to 1 / rank ** power."""
    chances = np.arange(5, among + 5) ** -power
    return random.choice(among, size, p=chances / chances.sum())


def write(file, header=False, **columns):
    options = pyarrow.csv.WriteOptions(include_header=header, delimiter="\t")
    pyarrow.csv.write_csv(pa.table(columns), arguments.folder / file, options)


syllables = np.array(
    [a + b + c for a in "bdfghjklmnprstvwz" for b in "aeiou" for c in ["", *"lnrs"]]
)
words = [
    "".join(row[: 2 + at % 2]) for at, row in enumerate(random.choice(syllables, (count // 5, 3)))
]
rows = skewed(len(words), (count, 3), 1.0).tolist()
names = np.array(
    [" ".join(words[w] for w in row[: 2 + (at % 3 == 0)]) for at, row in enumerate(rows)], object
)
noisy, draws = names.copy(), random.random(count)
for at in np.flatnonzero(draws < 1 / 3):
    place = random.integers(len(names[at]))
    noisy[at] = names[at][:place] + "x" + names[at][place + 1 :]
noisy[draws > 0.9] = random.choice(names, np.count_nonzero(draws > 0.9))

size = FACTS_EACH * count
heads, relations, tails = (
    random.integers(count, size=size),
    skewed(RELATIONS, size, 1.0),
    skewed(count, size, 0.7),
)
arguments.folder.mkdir(parents=True, exist_ok=True)
present, ids = random.random((2, count)) < KEPT, [random.permutation(count) for _ in range(2)]
for side, (has, own, shown) in enumerate(zip(present, ids, (names, noisy), strict=True), 1):
    kept = has[heads] & has[tails] & (random.random(size) < KEPT)
    kinds = [f"P{each}" for each in random.permutation(RELATIONS)]
    write(
        f"triples_{side}.tsv",
        True,
        head=own[heads[kept]],
        relation=pa.array(kinds).take(relations[kept]),
        tail=own[tails[kept]],
    )
    write(f"nodes_{side}.tsv", True, id=own[has], name=shown[has])
write("test.tsv", first=ids[0][present.all(axis=0)], second=ids[1][present.all(axis=0)])
