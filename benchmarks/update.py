"""Entities that arrive late: `update` beside a new training.

python benchmarks/update.py DATA FOLDER [--share 0.05] [--split test]

That share of the entities is left out of a first training, with all their facts. `update` then
takes in their training facts. Their held-out facts are hidden from it, and from a new training on
all the training facts. Names, text and types are left out. The two trainings are kept in FOLDER,
and are taken from there if they are there.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import dglkepa
from dglkepa.data.facts import SPLITS, Facts
from dglkepa.data.sources import read_facts
from dglkepa.data.vocabulary import Vocabulary
from dglkepa.tasks.measuring import measure
from dglkepa.training.carry_over import renumbered


def timed(name, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)
    return result


def without_late(facts, share):
    """The graph without the late entities, and their training facts by name."""
    late = np.random.default_rng(0).random(len(facts.entities)) < share
    arriving = facts.train[late[facts.train[:, ::2]].any(1)]
    late |= ~np.isin(np.arange(len(late)), facts.train[~late[facts.train[:, ::2]].any(1), ::2])
    names = Vocabulary(np.array(facts.entities.names)[~late].tolist(), "entity")
    early = Facts(names, facts.relations, facts.train, undirected=facts.undirected)
    sets = {split: renumbered(getattr(facts, split), facts, early) for split in SPLITS}
    early = replace(early, **{split: rows[rows.min(1) >= 0] for split, rows in sets.items()})
    return early, [
        (facts.entities[h], facts.relations[r], facts.entities[t]) for h, r, t in arriving
    ]


def ranked(run, facts, rows):
    """The MRR of these rows of `facts`, by the embedding alone and by the scorer."""
    own = {split: renumbered(getattr(facts, split), facts, run.facts) for split in SPLITS[1:]}
    others = np.concatenate([*own.values()])
    graph = replace(
        run.facts, valid=others[others.min(1) >= 0], test=renumbered(rows, facts, run.facts)
    )
    found = measure(run.measured_model, graph, "test", run.scorers.measured)
    return f"{found.filtered['mrr']:.4f}, scored {found.with_circles['filtered']['mrr']:.4f}"


def hidden_facts(facts, early, updated, split):
    """The held-out facts of the late entities, and those of the others."""
    rows = getattr(facts, split)
    rows = rows[renumbered(rows, facts, updated.facts).min(1) >= 0]
    is_early = renumbered(rows, facts, early).min(1) >= 0
    return rows[~is_early], rows[is_early]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()

    facts = read_facts(options.data)
    facts = Facts(
        facts.entities,
        facts.relations,
        facts.train,
        facts.valid,
        facts.test,
        undirected=facts.undirected,
    )
    early, arriving = without_late(facts, options.share)
    first, new = (
        timed(name, lambda: dglkepa.fit(graph, out=options.folder / name, resume=True))  # noqa: B023
        for name, graph in (("first", early), ("new", facts))
    )
    first.update(arriving[:10])  # loads the kernels
    timed("an update with 100 facts", lambda: first.update(arriving[:100]))
    updated = timed(f"with {len(arriving):,}", lambda: first.update(arriving))
    late, others = hidden_facts(facts, early, updated, options.split)
    for name, run in ("updated", updated), ("new", new):
        print(f"{len(late):,} facts of late entities, {name}: {ranked(run, facts, late)}")
    for name, run in ("first", first), ("updated", updated), ("new", new):
        print(f"{len(others):,} other facts, {name}: {ranked(run, facts, others)}", flush=True)


if __name__ == "__main__":
    main()
