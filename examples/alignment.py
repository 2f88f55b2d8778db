"""Match two graphs' entities, and say why they match.

python examples/alignment.py [FOLDER] [--model transedge-cp]
"""

import argparse
from pathlib import Path

import dglkepa

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", nargs="?", default=Path(__file__).parent.parent / "data/twins")
parser.add_argument("--model")
arguments = parser.parse_args()

found = dglkepa.align(arguments.folder, model=arguments.model)
for first, second in found.links()[:3]:
    print(first, "=", second)
    for reason in found.explain(first, second):
        print("   ", reason)
print(f"Hits@1: {found.to_dict()['hits@1']:.3f}")
