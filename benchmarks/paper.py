"""The TransX paper's recipe, in full. Each run joins benchmarks/results/paper-DATA.json as it ends.

    python benchmarks/paper.py FOLDER_OF_DATA_SETS wn18rr transe transd-pa:readout=false --seeds 0 1
    python benchmarks/results_page.py

Runs take one thread, and those already in the file are skipped. All models of a seed start from
that seed's TransE, which is trained once and kept in runs/results/paper. The longest is TransR on
FB15k-237, at over two hours.
"""

import argparse
import json
import time
from pathlib import Path

import torch

import dglkepa
from dglkepa.settings import assignments
from dglkepa.training.building import start_model
from dglkepa.training.loop import Trainer
from dglkepa.training.presets import make_recipe
from dglkepa.training.stages import plan_stages

HERE = Path(__file__).parent
# The paper's own values for each data set.
SETTINGS = {
    "wn18rr": {"dim": 50, "margin": 3, "rate": 0.0005, "epochs": 1000},
    "fb15k-237": {"dim": 100, "margin": 2, "rate": 0.0005, "epochs": 3000},
}


def recipe_for(facts, data, label, seed):
    name, *own = label.split(":")
    asked = {"model": name, "seed": seed, "circles": 0, "validation_triples": 1000}
    return make_recipe("paper", facts, SETTINGS[data] | asked | assignments(own))


def transe(facts, data, seed):
    folder = HERE.parent / "runs" / "results" / "paper" / f"{data}-{seed}"
    recipe = recipe_for(facts, data, "transe", seed)
    return dglkepa.fit(facts, recipe=recipe, out=folder, resume=True, refit=False)


def train(facts, data, label, seed):
    """The model, and its progress."""
    warm = transe(facts, data, seed)
    if label == "transe":
        return warm.model, warm.progress
    recipe = recipe_for(facts, data, label, seed)
    model = start_model(facts, recipe)
    model.load_state_dict(warm.model.state_dict(), strict=False)
    return model, Trainer(model, plan_stages(model, facts, recipe)[1:]).run()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("data", choices=SETTINGS)
    parser.add_argument("models", nargs="+", metavar="NAME[:SETTING=VALUE...]")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    torch.set_num_threads(1)
    facts = dglkepa.load(options.folder / options.data).facts
    file = HERE / "results" / f"paper-{options.data}.json"
    for seed in options.seeds:
        for label in options.models:
            runs = json.loads(file.read_text()) if file.exists() else []
            if any((run["model"], run["seed"]) == (label, seed) for run in runs):
                continue
            started = time.process_time()
            model, progress = train(facts, options.data, label, seed)
            seconds, tested = time.process_time() - started, dglkepa.evaluate(model, facts).filtered
            run = {"model": label, "seed": seed, "mrr": tested["mrr"], "hits@10": tested["hits@10"]}
            run |= {"valid_mrr": progress.best.score, "kept_epoch": progress.best.epoch}
            run |= {"last_valid_mrr": progress.history[-1].score, "cpu_seconds": round(seconds)}
            file.write_text("[\n" + ",\n".join(map(json.dumps, [*runs, run])) + "\n]\n")
            print(run, flush=True)


if __name__ == "__main__":
    main()
