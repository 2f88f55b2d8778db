"""What the last fit on all facts is worth: none, the default short one, and a full refit.

python benchmarks/last_fit.py DATA...

A twentieth of each graph's facts is hidden from all three. The rest is split and trained on as a
single file would be. The hidden facts are then ranked by the model that answers, alone and with the
scorer, whose evidence is all the other facts.
"""

import sys
import time
from dataclasses import replace

import dglkepa
from dglkepa.data.facts import no_triples
from dglkepa.data.options import ReadOptions
from dglkepa.data.sources import read_facts
from dglkepa.tasks.measuring import measure
from dglkepa.training.refitting import last_fit
from dglkepa.training.trainers import Trainers


def split(facts, triples, shares):
    whole = replace(facts, train=triples, valid=no_triples(), test=no_triples())
    return read_facts(whole, ReadOptions(split=shares))


def main():
    for data in sys.argv[1:]:
        facts = read_facts(data)
        outer = split(facts, facts.known(), (0, 0.05))
        dglkepa.fit(outer, epochs=1, circles=0)  # loads the kernels
        started = time.process_time()
        run = dglkepa.fit(split(facts, outer.train, (0.1, 0.1)), refit=False, names=False)
        print(f"{data}: trained in {time.process_time() - started:.0f} s of CPU")
        for name, refit in ("no last fit", False), ("short fit", None), ("refit", True):
            started, model, checkpoint = time.process_time(), run.model, run.state.checkpoint
            if refit is not False:
                checkpoint.progress.refit = refit
                model = last_fit(
                    model, run.facts, run.recipe, checkpoint, Trainers(), lambda _: False
                )
            seconds = time.process_time() - started
            found = measure(model, outer, "test", run.scorer_for(model, outer))
            mrrs = found.filtered["mrr"], found.with_circles["filtered"]["mrr"]
            print(
                f"  {name}: {seconds:.0f} s; MRR {mrrs[0]:.3f}, scored {mrrs[1]:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
