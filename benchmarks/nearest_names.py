"""The index of names at scale: how long it takes, and how many misspelt names it finds again.

python benchmarks/nearest_names.py [COUNT]

A name is three made-up words, drawn by Zipf's law. Its partner lacks one letter.
"""

import resource
import sys
import time

import numpy as np

from dglkepa.lexical.index import index_of
from dglkepa.lexical.texts import Texts
from dglkepa.lexical.vectors import embed

ASKED = 50_000

if __name__ == "__main__":
    count, random = int(sys.argv[1]) if sys.argv[1:] else 10**6, np.random.default_rng(0)
    syllables = [a + b + c for a in "bcdfghjklmnprstvwz" for b in "aeiou" for c in ["", *"lnrs"]]
    words = ["".join(random.choice(syllables, 2 + n % 2)) for n in range(count // 5)]
    shares = 1 / np.arange(20, 20 + len(words))
    drawn = random.choice(len(words), (count, 3), p=shares / shares.sum())
    names = [" ".join(words[at] for at in row) for row in drawn.tolist()]
    cuts = random.integers(12, size=count).tolist()
    misspelt = [name[:at] + name[at + 1 :] for name, at in zip(names, cuts, strict=True)]

    started = time.process_time()
    ours, theirs = embed([Texts.one_each(misspelt), Texts.one_each(names)])
    print(f"vectors of both sides: {time.process_time() - started:.0f} CPU seconds", flush=True)
    started = time.process_time()
    index = index_of(theirs.rows)
    print(f"index: {time.process_time() - started:.0f} CPU seconds", flush=True)
    index.nearest(ours.rows[:1], 10)  # compiles
    started = time.process_time()
    ids, _ = index.nearest(ours.rows[:ASKED], 10)
    micro = 1e6 * (time.process_time() - started) / len(ids)
    found = (ids == np.arange(len(ids))[:, None]).any(1).mean()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{micro:.0f} µs a query; {found:.3f} among the first 10; {peak:.1f} GB at the peak")
