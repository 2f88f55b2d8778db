"""Writes nodes.csv and edges.csv beside this file: invented drugs, genes and diseases.

A drug mostly treats a disease if it binds a gene that the disease involves. A tenth of those
facts are left out, for a model to find.
"""

import csv
import random
from itertools import combinations, product
from pathlib import Path

FOLDER = Path(__file__).parent
chance = random.Random(1)


def names(count, *parts):
    return chance.sample(["".join(each) for each in product(*parts)], count)


drugs = names(
    160,
    ["Bel", "Cor", "Dul", "Fen", "Gal", "Hal", "Jor", "Kel", "Mur", "Pel", "Quo", "Tul"],
    ["a", "i", "o", "u"],
    ["bex", "dor", "fyn", "gast", "mix", "wen"],
)
genes = names(120, "BDFGKLQVWXZ", "BDFGKLQVWXZ", "JQY")
diseases = names(
    40,
    ["marsh ", "frost ", "miller's ", "harbour ", "cellar ", "autumn ", "weaver's ", "amber "],
    ["fever", "cough", "rash", "ague", "cramp", "gout"],
)
pathways = [f"{name} pathway" for name in names(20, "BDFGKLVWZ", ["ab", "ek", "im", "ot"])]
kinds = {"Drug": drugs, "Gene": genes, "Disease": diseases, "Pathway": pathways}

members = {pathway: genes[at :: len(pathways)] for at, pathway in enumerate(pathways)}


def some_genes(near, far):
    """Mostly of one pathway."""
    return {*chance.sample(members[chance.choice(pathways)], near), *chance.sample(genes, far)}


binds = {drug: some_genes(chance.randint(1, 3), chance.random() < 0.3) for drug in drugs}
involves = {disease: some_genes(3, 1) for disease in diseases}

edges = [(gene, "acts_in", pathway) for pathway in pathways for gene in members[pathway]]
edges += [(drug, "binds", gene) for drug in drugs for gene in sorted(binds[drug])]
edges += [(each, "involves", gene) for each in diseases for gene in sorted(involves[each])]
for first, second in combinations(drugs, 2):
    if chance.random() < 0.3 * len(binds[first] & binds[second]):
        edges.append((first, "resembles", second))
for drug, disease in product(drugs, diseases):
    shared = len(binds[drug] & involves[disease])
    if chance.random() < 0.9 * [0.003, 0.6, 0.95, 1, 1][shared]:
        edges.append((drug, "treats", disease))

ids = {name: f"{kind[:2]}{at}" for kind, own in kinds.items() for at, name in enumerate(own)}
tables = {
    "nodes": [("id", "name", "type"), *((ids[n], n, k) for k, own in kinds.items() for n in own)],
    "edges": [("source", "relation", "target"), *((ids[h], r, ids[t]) for h, r, t in edges)],
}
for stem, rows in tables.items():
    with (FOLDER / f"{stem}.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
