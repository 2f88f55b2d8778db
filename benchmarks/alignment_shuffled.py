"""Hits@1 after every entity and relation is renamed at random, and the rows are shuffled.

python benchmarks/alignment_shuffled.py FOLDER
"""

import argparse

import numpy as np

import dglkepa
from dglkepa.data.alignment import read_pair

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder")
pair, test = read_pair(parser.parse_args().folder)
random = np.random.default_rng(1)

graphs, names = [], []
for facts in (pair.left, pair.right):
    entities, relations = (random.permutation(len(n)) for n in (facts.entities, facts.relations))
    heads, kinds, tails = random.permutation(facts.train).T
    graphs.append(np.c_[entities[heads], relations[kinds], entities[tails]])
    names.append(entities)
seeds, test = (
    np.c_[names[0][links[:, 0]], names[1][links[:, 1]]] for links in (pair.known(), test)
)
print(dglkepa.align(*graphs, seeds, test=test, names=False))
