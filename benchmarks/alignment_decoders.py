"""Train once, then read matches out of the same vectors in every way.

python benchmarks/alignment_decoders.py FOLDER [--recipe paper] [--as-published]

Figures are test Hits@1, with no names: among the test entities / among all unmatched entities.
"""

import argparse
import sys
import time
from dataclasses import replace

from dglkepa.alignment.decoding import DECODERS
from dglkepa.alignment.embedding import embed
from dglkepa.alignment.matching import match
from dglkepa.alignment.prior import Prior
from dglkepa.alignment.recipe import alignment_recipe
from dglkepa.alignment.scoring import decoding_figures
from dglkepa.data.alignment import read_pair
from dglkepa.data.alignment_links import no_links
from dglkepa.text import table


def say(line):
    print(f"{time.process_time():.0f} s: {line}", file=sys.stderr, flush=True)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder")
parser.add_argument("--recipe", default="fast")
parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
parser.add_argument(
    "--as-published",
    action="store_true",
    help="Train on all seeds, and share like-named relations.",
)
arguments = parser.parse_args()

settings = dict(each.split("=") for each in arguments.set)
pair, test = read_pair(arguments.folder, seed=int(settings.get("seed", 0)))
if arguments.as_published:
    pair = replace(pair, seeds=pair.known(), valid=no_links())
recipe = alignment_recipe(arguments.recipe, pair, settings | {"names": False})
prior = Prior.of(pair, recipe)
vectors = embed(pair, recipe.model_copy(update={"names": arguments.as_published}), say)
rows = []
for propagation in (False, True):
    matching = match(
        pair, vectors, prior, recipe.model_copy(update={"propagation": propagation}), say
    )
    figures = decoding_figures(pair, matching, test).values()
    cells = (f"{each['hits@1']:.3f} / {each['hits@1_among_all']:.3f}" for each in figures)
    rows.append(["with propagation" if propagation else "model alone", *cells])
print(table(["", *DECODERS], rows))
