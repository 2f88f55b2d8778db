"""The experiments behind docs/results.md. Each writes benchmarks/results/NAME.json.

    python benchmarks/results.py FOLDER_OF_DATA_SETS NAME [NAME ...]
    python benchmarks/results_page.py

Each run takes one thread. A stopped experiment goes on from runs/results/NAME.
"""

import argparse
import json
from pathlib import Path

import dglkepa

HERE = Path(__file__).parent
TRANSX = [f"trans{letter}{form}" for letter in "ehrd" for form in ("", "-pa")]
OTHERS = ["transedge-cc", "transedge-cp", "distmult", "complex", "hole", "kg2e", "conve", "rotate"]
FOUR = ["transe", "transe-pa", "transd", "transd-pa"]

EQUAL_TIME = {"seconds": 25, "circles": 0, "checks": 2, "validation_triples": 300}
PAPER = {"recipe": "paper", "dim": 50, "margin": 3, "rate": 0.0005, "circles": 0}
PAPER |= {"validation_triples": 300}
SHORT = {"circles": 0, "checks": 1, "validation_triples": 300}

NO_START = "symmetric_start=none:symmetric_fill=none"
ABLATION = {
    "plain": f"transr:{NO_START}",
    "position": f"transr-pa:readout=false:{NO_START}",
    "readout": f"transr:readout=true:{NO_START}",
    "both": f"transr-pa:{NO_START}",
    "both, and the symmetric start": "transr-pa:symmetric_start=0.5:symmetric_fill=none",
}

EXPERIMENTS = {
    "paper-plain": ("wn18rr", ["transe", "transd"], PAPER),
    "paper-transe-pa": ("wn18rr", ["transe-pa"], PAPER),
    "paper-bern": ("wn18rr", ["transd-pa"], PAPER),
    "paper-unif": ("wn18rr", {"transd-pa, unif": "transd-pa:corrupt=unif"}, PAPER),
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
