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

ALONE = {"circles": 0}
BEST = ALONE | {"recipe": "best", "checks": 2}

EXPERIMENTS = {
    **{f"best-{data}": (data, ["default"], BEST) for data in (*MAIN, "fb15k", "wn18")},
    **{f"fast-{data}": (data, ["default"], ALONE) for data in (*MAIN, "fb15k", "wn18")},
    **{f"models-{data}": (data, TRANSLATIONAL, ALONE) for data in MAIN},
    **{f"others-{data}": (data, OTHERS, BEST) for data in MAIN},
    **{f"models-{data}": (data, ["transd-pa"], ALONE) for data in ("wn11", "fb13")},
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
            seeds=1,
            **settings,
        )
        print(found, flush=True)
        (HERE / "results").mkdir(exist_ok=True)
        (HERE / "results" / f"{name}.json").write_text(json.dumps(found.to_dict(), indent=1) + "\n")


if __name__ == "__main__":
    main()
