"""Writes docs/results.md and its plots: the text of results/page.md, with tables from the results.

python benchmarks/results_page.py
"""

import json
from pathlib import Path
from statistics import mean, stdev
from string import Template

from dglkepa.experiments.comparison import Comparison
from dglkepa.experiments.plots import write_plot

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parent.parent / "docs" / "results.md"
PUBLISHED = json.loads((RESULTS / "published.json").read_text())
NAMES = {"fb15k-237": "FB15k-237", "wn18rr": "WN18RR", "fb15k": "FB15k", "wn18": "WN18"}
NAMES |= {"wn11": "WN11", "fb13": "FB13"}


def load(name):
    return Comparison.from_dict(json.loads((RESULTS / f"{name}.json").read_text()))


def table(header, rows):
    def cell(value):
        return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)

    lines = [" | ".join(map(cell, row)) for row in [header, *rows]]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(header) + "|", *(f"| {x} |" for x in lines[1:])]
    )


def published(data, model):
    return PUBLISHED[data].get(model)


def with_spread(row):
    return row.score if row.spread is None else f"{row.score:.3f} ± {row.spread:.3f}"


def recipes():
    rows = []
    for data, name in NAMES.items():
        for recipe in "fast", "best":
            if (RESULTS / f"{recipe}-{data}.json").exists():
                (run,) = load(f"{recipe}-{data}").runs
                papers = max(s for model, s in PUBLISHED[data].items() if model.startswith("trans"))
                scores = run["score"], papers, published(data, "best known")
                sizes = run["dim"], run["epochs"], f"{run['train_seconds'] / 60:.1f}"
                rows.append([name, f"`{recipe}`", *scores, run["hits_at_10"], *sizes])
    header = ["Data", "Recipe", "Embedding alone", "The two papers' best"]
    return table(
        [*header, "Best known embedding", "Hits@10, alone", "n", "Epochs", "Minutes of steps"], rows
    )


def models(sets):
    header, found = ["Model"], [load(f"models-{data}").runs for data in sets]
    for data in sets:
        header += [NAMES[data], "Published", "Minutes"]
    rows = [[f"`{run['model']}`"] for run in found[0]]
    for own in found:
        for line, run in zip(rows, own, strict=True):
            line += run["score"], published(run["data"], run["model"]), f"{run['seconds'] / 60:.1f}"
    return table(header, rows)


def ablation():
    pairs = zip(load("ablation-wn18rr").rows, load("ablation-fb15k-237").rows, strict=True)
    rows = [[one.model.capitalize(), with_spread(one), other.score] for one, other in pairs]
    return table(["TransR", "WN18RR, 3 seeds", "FB15k-237"], rows)


def readout():
    rows = [
        [row.model.capitalize(), with_spread(row), f"{row.gain:+.3f}"]
        for row in load("readout").rows
    ]
    return table(["Readout", "Validation MRR, 3 seeds", "Gain"], rows)


def paper_runs(data, model):
    file = RESULTS / f"paper-{data}.json"
    runs = json.loads(file.read_text()) if file.exists() else []
    return [run for run in runs if run["model"] == model]


def paper_score(data, model):
    scores = [run["mrr"] for run in paper_runs(data, model)]
    if len(scores) > 1:
        return f"{mean(scores):.3f} ± {stdev(scores):.3f} ({len(scores)} seeds)"
    return scores[0] if scores else "not run"


def paper():
    sets, rows = ("wn18rr", "fb15k-237"), []
    for model in "transe", "transh", "transr", "transd":
        rows.append([f"`{model}`"])
        for data in sets:
            rows[-1] += [paper_score(data, model), published(data, model)]
    return table(["Model", "WN18RR", "Published", "FB15k-237", "Published"], rows)


def paper_ablation():
    forms = {
        "Plain": "transd",
        "Position": "transd-pa:readout=false",
        "Readout": "transd:readout=true",
        "Both": "transd-pa",
    }
    rows = [
        [form, paper_score("wn18rr", model), published("wn18rr", model)]
        for form, model in forms.items()
    ]
    return table(["TransD", "WN18RR", "Published"], rows)


def advice():
    found = json.loads((RESULTS / "advice.json").read_text())
    rows = [[model, *(f"{x:.2f}" for x in own.values())] for model, own in found.items()]
    return table(["Model", *found["transe"]], rows)


def page():
    return Template((RESULTS / "page.md").read_text()).substitute(
        recipes=recipes(),
        models=models(["fb15k-237", "wn18rr"]),
        classification=models(["wn11", "fb13"]),
        ablation=ablation(),
        readout=readout(),
        paper=paper(),
        paper_ablation=paper_ablation(),
        advice=advice(),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
    for name in "dimensions", "heads":
        write_plot(load(name), PAGE.with_name(f"{name}.png"))
