"""Train, take in a week's new facts, and answer about an entity that is new.

python examples/weekly_update.py
"""

import argparse
from pathlib import Path

import dglkepa

argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()

run = dglkepa.fit(Path(__file__).parent.parent / "data/village.tsv", dim=32, epochs=20)
week = [("Nell_Yarrow", "child_of", "Hope_Yarrow"), ("Hope_Yarrow", "mother_of", "Nell_Yarrow")]
run = run.update(week)
print(*run.facts.notes, sep="\n")
answers = run.predict(head="Nell_Yarrow", relation="child_of", k=1, explain=True)
print(answers)
print(f"The chance that this is her other parent: {answers[0].probability:.2f}")
