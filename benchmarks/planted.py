"""The precision of the doubtful list, on false facts planted in a graph.

python benchmarks/planted.py DATA [--share 0.01] [--seed 0] [--epochs N] [--dim N] [--out RUN]

A planted fact is a training fact with one end swapped, and is in no split. For half of them the new
end is an entity seen in that position of the relation; for the others it is any entity. They go
into train and valid, in proportion to those sets' sizes, and the default recipe trains on the
result, from structure alone. The same run then lists missing facts, with its test set hidden.
"""

import argparse
import time
from dataclasses import replace

import numpy as np

import dglkepa
from dglkepa.data.facts import no_triples
from dglkepa.data.sources import read_facts
from dglkepa.data.triples import distinct
from dglkepa.evaluation.thresholds import triple_distances
from dglkepa.sampling.mistakes import corrupt

LENGTHS = (20, 100, 500, 1000)


def plant(facts, share, seed):
    """The false facts, by kind."""
    random = np.random.default_rng([seed, 1])
    halves = np.array_split(random.permutation(facts.train)[: round(share * len(facts.train))], 2)
    return {
        kind: corrupt(half, facts.known(), facts, random, alike=kind == "look-alike")
        for kind, half in zip(("look-alike", "any entity"), halves, strict=True)
    }


def ids(facts, listed):
    entity, relation = facts.entities.id, facts.relations.id
    return np.array([(entity(p.head), relation(p.relation), entity(p.tail)) for p in listed])


def report(name, ranked, wanted, lengths):
    hits = wanted.holds(ranked)
    print(f"{name}:", ", ".join(f"{hits[:n].mean():.3f} at {n:,}" for n in lengths), flush=True)


def timed(name, work):
    start = time.process_time()
    result = work()
    print(f"{name}: {time.process_time() - start:.0f} s of CPU", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--share", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--dim", type=int)
    parser.add_argument("--out", help="Keep the run here, or go on with the one that is.")
    options = parser.parse_args()

    clean = read_facts(options.data)
    kinds = plant(clean, options.share, options.seed)
    planted = distinct(np.concatenate(list(kinds.values())))
    held_out = np.random.default_rng(0).random(len(planted)) < len(clean.valid) / (
        len(clean.train) + len(clean.valid)
    )
    places = {"train": planted[~held_out], "valid": planted[held_out]}
    noisy = {name: distinct(np.r_[getattr(clean, name), each]) for name, each in places.items()}
    facts = replace(clean, **noisy, test=no_triples())
    settings = {name: getattr(options, name) for name in ("epochs", "dim", "out")}
    run = timed(
        "training", lambda: dglkepa.fit(facts, resume=bool(options.out), names=False, **settings)
    )
    print(run)

    lengths = [*(n for n in LENGTHS if n < len(planted)), len(planted)]
    doubtful = ids(facts, timed("doubtful", lambda: run.doubtful(len(planted))))
    report("precision of the doubtful list", doubtful, facts.index(planted), lengths)
    known = facts.known()
    by_distance = known[np.argsort(-triple_distances(run.model, known))]
    report("precision by the distance alone", by_distance, facts.index(planted), lengths)
    for kind, triples in (kinds | places).items():
        found = facts.index(doubtful).holds(triples).mean()
        print(f"{kind}: {found:.3f} are in the first {len(planted):,}")

    missing = timed("missing", lambda: run.missing(LENGTHS[-1]))
    print(*missing.notes)
    report(
        "share of the missing list in the test set",
        ids(facts, missing),
        facts.index(clean.test),
        LENGTHS,
    )


if __name__ == "__main__":
    main()
