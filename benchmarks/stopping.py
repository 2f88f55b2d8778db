"""How good is a run that is stopped part of the way, beside one that was planned to be that short?

    python benchmarks/stopping.py DATA [--shares 0.25]

It prints the validation MRR of the default recipe's embedding, on one thread.
"""

import argparse

import dglkepa
from dglkepa.training.building import model_with
from dglkepa.training.presets import make_recipe


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.25])
    options = parser.parse_args()
    facts = dglkepa.load(options.data).facts
    recipe = make_recipe("fast", facts, {"circles": 0, "patience": None})
    common = {"recipe": recipe, "refit": False, "threads": 1}
    for share in options.shares:
        epochs = round(share * recipe.epochs)
        stopped = dglkepa.fit(facts, on_step=lambda now, end=epochs: now.epoch >= end, **common)
        models = {
            "last step's weights": model_with(stopped.state.checkpoint.current, facts, recipe),
            "stopped run": stopped.model,
            "planned run": dglkepa.fit(facts, epochs=epochs, **common).model,
        }
        for name, model in models.items():
            mrr = dglkepa.evaluate(model, facts, split="valid").filtered["mrr"]
            print(f"{epochs} of {recipe.epochs} epochs, {name}: {mrr:.3f}", flush=True)


if __name__ == "__main__":
    main()
