"""Writes docs/results.md: the text of results/page.md, with tables from the results.

python benchmarks/results_page.py
"""

import json
from pathlib import Path
from statistics import mean, stdev
from string import Template

from dglkepa.experiments.comparison import Comparison

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parent.parent / "docs" / "results.md"
PUBLISHED = json.loads((RESULTS / "published.json").read_text())
NAMES = {"fb15k-237": "FB15k-237", "wn18rr": "WN18RR", "fb15k": "FB15k", "wn18": "WN18"}
MAIN, LABELLED = ("fb15k-237", "wn18rr"), ("wn11", "fb13")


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


def recipes():
    rows = []
    for data, name in NAMES.items():
        for recipe in "fast", "best":
            if (RESULTS / f"{recipe}-{data}.json").exists():
                (run,) = load(f"{recipe}-{data}").runs
                scores = run["score"], published(data, "best known")
                rows.append([name, f"`{recipe}`", *scores, f"{run['seconds'] / 60:.1f}"])
    return table(["Data", "Recipe", "MRR", "Best published embedding", "Minutes"], rows)


def models(experiment):
    header, found = ["Model"], [load(f"{experiment}-{data}").runs for data in MAIN]
    for data in MAIN:
        header += [NAMES[data], "Published"]
    rows = [[f"`{run['model']}`"] for run in found[0]]
    for own in found:
        for line, run in zip(rows, own, strict=True):
            line += run["score"], published(run["data"], run["model"])
    return table(header, rows)


def defaults():
    found = json.loads((RESULTS / "defaults.json").read_text())
    rows = [
        [
            name,
            f"{x['entities']:,}",
            f"{x['triples']:,}",
            x["mrr"],
            x["tuned_mrr"],
            x["trials"],
            f"{x['race_seconds'] / x['seconds']:.0%}",
        ]
        for name, x in found.items()
    ]
    header = ["Graph", "Entities", "Triples", "Default", "Tuned", "Trials", "The race's time"]
    return table(header, rows)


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


def page():
    return Template((RESULTS / "page.md").read_text()).substitute(
        recipes=recipes(),
        models=models("models"),
        others=models("others"),
        defaults=defaults(),
        **{data: format(load(f"models-{data}").runs[0]["score"], ".3f") for data in LABELLED},
        paper=paper(),
        paper_ablation=paper_ablation(),
    )


if __name__ == "__main__":
    PAGE.write_text(page())
