"""The experiments behind docs/results.md, but for paper.py's.

    python benchmarks/results.py FOLDER_OF_DATA_SETS NAME [NAME ...]
    python benchmarks/results_page.py

Each writes benchmarks/results/NAME.json, and its runs take one thread. A stopped experiment goes
on from runs/results/NAME.
"""

import argparse
import json
from pathlib import Path

import dglkepa

HERE = Path(__file__).parent
MAIN = ("fb15k-237", "wn18rr")
TRANSX = [f"trans{letter}{form}" for letter in "ehrd" for form in ("", "-pa")]
TRANSLATIONAL = [*TRANSX, "transedge-cc", "transedge-cp"]
OTHERS = ["distmult", "complex", "hole", "kg2e", "conve", "rotate"]
FOUR = ["transe", "transe-pa", "transd", "transd-pa"]

ALONE = {"circles": 0}
SHORT = {"circles": 0, "checks": 1, "validation_triples": 300}

NO_START = "symmetric_start=none:symmetric_fill=none"
ABLATION = {
    "plain": f"transr:{NO_START}",
    "position": f"transr-pa:readout=false:{NO_START}",
    "readout": f"transr:readout=true:{NO_START}",
    "both": f"transr-pa:{NO_START}",
    "both, and the symmetric start": "transr-pa:symmetric_start=0.5:symmetric_fill=none",
}

READOUTS = {
    "none": "readout=false",
    "4 heads, 2 tokens, in the last quarter": "heads=4",
    "1 head": "heads=1",
    "8 heads": "heads=8",
    "1 token": "tokens=1",
    "8 tokens": "tokens=8",
    "a start 100 times as large": "readout_start=0.1",
    "a tenth of the rate": "layer_rate=0.0001",
    "10 times the rate": "layer_rate=0.01",
    "from the first step": "readout_share=1",
}
BEST = ALONE | {"recipe": "best", "checks": 2}

EXPERIMENTS = {
    **{f"best-{data}": (data, ["default"], BEST) for data in (*MAIN, "fb15k", "wn18")},
    **{f"fast-{data}": (data, ["default"], ALONE) for data in (*MAIN, "fb15k", "wn18")},
    **{f"models-{data}": (data, TRANSLATIONAL, ALONE) for data in MAIN},
    **{f"others-{data}": (data, OTHERS, BEST) for data in MAIN},
    **{f"models-{data}": (data, ["transd-pa"], ALONE) for data in ("wn11", "fb13")},
    "ablation-wn18rr": ("wn18rr", ABLATION, SHORT | {"dim": 32, "epochs": 15, "seeds": 3}),
    "ablation-fb15k-237": ("fb15k-237", ABLATION, SHORT | {"dim": 32, "epochs": 6}),
    "readout": (
        "wn18rr",
        {label: f"transr-pa:{own}" for label, own in READOUTS.items()},
        SHORT | {"dim": 20, "epochs": 10, "readout_share": 0.25, "seeds": 3, "held_out": "valid"},
    ),
    "dimensions": ("wn18rr", FOUR, SHORT | {"epochs": 8, "sweep": ("dim", [5, 10, 20, 50, 100])}),
    "heads": (
        "wn18rr",
        ["transd-pa"],
        SHORT | {"dim": 20, "epochs": 5, "readout_share": 1, "sweep": ("heads", [1, 2, 4, 8])},
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="+", choices=EXPERIMENTS)
    options = parser.parse_args()
    for name in options.names:
        data, models, settings = EXPERIMENTS[name]
        found = dglkepa.compare(
            {data: options.data / data},
            models,
            out=HERE.parent / "runs" / "results" / name,
            threads=1,
            on_run=print,
            **{"seeds": 1} | settings,
        )
        print(found, flush=True)
        (HERE / "results").mkdir(exist_ok=True)
        (HERE / "results" / f"{name}.json").write_text(json.dumps(found.to_dict(), indent=1) + "\n")


if __name__ == "__main__":
    main()
