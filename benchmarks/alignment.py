"""The figures of docs/results.md: one row for each case, with no options but those it names.

python benchmarks/alignment.py DATA [CASE ...] [--out FOLDER] [--threads N]

DATA holds oaei/, dbp15k/ and openea/. The runs stay in --out, so a text model encodes only once.
"""

import argparse
import gzip
import json
import re
import time
from hashlib import sha256
from pathlib import Path

import numpy as np

import dglkepa

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KEYS = "hits@1 hits@1_among_all hits@10 mrr precision recall f1 calibration_error weights"

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", type=Path)
parser.add_argument("cases", nargs="*")
parser.add_argument("--out", type=Path, default=Path("runs/alignment"))
parser.add_argument("--threads", type=int)
arguments = parser.parse_args()


def files(first, second, test):
    return {"first": first, "second": second, "test": test}


def disguised(name):
    """A copy of a file of person1, whose URIs would give the answer away."""
    text = gzip.decompress((arguments.data / f"oaei/person1/{name}.rdf.gz").read_bytes())
    text = re.sub(
        rb"(?<=/oaie/)person\d-[A-Za-z]+\d+",
        lambda found: sha256(found[0]).hexdigest()[:16].encode(),
        text,
    )
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / f"{name}.rdf").write_bytes(text)
    return arguments.out / f"{name}.rdf"


def reliability(found):
    """For bands of confidence: the mean, the share that is right, and the count of proposals."""
    truth = {(found.pair.left.entities[a], found.pair.right.entities[b]) for a, b in found.test}
    judged = {first for first, _ in truth}
    if found.is_complete:
        types = found.pair.types[0].of_entity
        judged = set(
            np.array(found.pair.left.entities.names)[np.isin(types, types[found.test[:, 0]])]
        )
    rows = [
        (row.confidence, (row.entity, row.best_candidate) in truth)
        for row in found.matches
        if row.graph == 1 and row.best_candidate and row.entity in judged
    ]
    rows = np.array(rows)
    bands = np.digitize(rows[:, 0], (0.2, 0.5, 0.8, 0.95), right=True)
    return [[*rows[bands == b].mean(0).round(2), int(sum(bands == b))] for b in np.unique(bands)]


anatomy = files(
    *(
        arguments.data / f"oaei/anatomy/{name}.gz"
        for name in ("mouse.owl", "human.owl", "reference.rdf")
    )
)
cases = {
    "anatomy": anatomy,
    "anatomy+model": anatomy | {"text_model": ENGLISH},
    "person1": files(*map(disguised, ("person11", "person12", "reference"))),
}
folders = {name: f"dbp15k/{name}" for name in ("zh_en", "ja_en", "fr_en")}
for name, folder in (folders | {name: f"openea/{name}_15k_v1" for name in ("d_w", "d_y")}).items():
    cases[f"{name}+seeds"] = seeded = {"first": arguments.data / folder}
    cases[f"{name}+seeds-names"] = seeded | {"names": False}
    if name != "d_w":
        cases[name] = seeded | {"seeds": False}
cases["zh_en+model"] = cases["zh_en"] | {"text_model": MULTILINGUAL}

for name in arguments.cases or cases:
    start, out = time.process_time(), arguments.out / name
    found = dglkepa.align(**cases[name], out=out, overwrite=True, threads=arguments.threads)
    seconds, figures = round(time.process_time() - start), found.to_dict()
    row = {key: figures[key] for key in KEYS.split()} | {"reliability": reliability(found)}
    print(name, f"{seconds} CPU s", json.dumps(row), flush=True)
