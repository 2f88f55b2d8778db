"""From two graphs and some known matches to the rest of the matches."""

from collections.abc import Callable
from dataclasses import fields
from os import PathLike
from typing import Any

from dglkepa.alignment.applicable import check_applicable
from dglkepa.alignment.embedding import embed
from dglkepa.alignment.files import claimed_for_alignment
from dglkepa.alignment.matching import match
from dglkepa.alignment.recipe import alignment_recipe
from dglkepa.alignment.result import Alignment
from dglkepa.data.alignment import PairOptions, read_pair
from dglkepa.errors import InputError
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device


def align(
    first: Any,
    second: Any = None,
    seeds: Any = None,
    *,
    valid: Any = None,
    test: Any = None,
    votes: Any = None,
    recipe: str = "fast",
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    device: str | None = None,
    progress: Callable[[str], None] | None = None,
    **settings: Any,
) -> Alignment:
    """Match the entities of two graphs by their structure, starting from the `seeds`.

    Give two graphs, in any form that `load` reads, or one folder in DBP15K's or OpenEA's layout.
    `seeds`, `valid` and `test` are pairs of names: a file, a data frame or a list. `votes` is
    another matcher's scored pairs. `settings` are fields of `AlignmentRecipe`, such as `model`,
    `decoding` and `seed`, and of `PairOptions`, such as `encoding`; one that would have no effect
    is refused. `progress` gets lines of text. The model trains on `device`.

        found = align("data/twins")
        found.links()[0], found.to_dict()["hits@1"]
    """
    if threads is not None and not 1 <= threads <= 1024:
        raise InputError(f"The number of threads must be from 1 to 1,024, not {threads}.")
    say, placed = progress or (lambda line: None), usable_device(device)
    asked = [name for name, value in settings.items() if value is not None]
    reading = {f.name: settings.pop(f.name) for f in fields(PairOptions) if f.name in settings}
    planned = alignment_recipe(recipe, 0, settings)  # bad settings are refused before reading
    check_applicable(planned, asked, has_votes=votes is not None)
    with claimed_for_alignment(out, overwrite):
        pair, test_links = read_pair(
            first, second, seeds, valid, test, votes, PairOptions(**reading), planned.seed
        )
        say(
            f"{pair.sizes[0]:,} and {pair.sizes[1]:,} entities; {len(pair.seeds):,} seed, "
            f"{len(pair.valid):,} validation and {len(test_links):,} test links."
        )
        for note in pair.notes:
            say(note)
        chosen = alignment_recipe(recipe, pair.triples, settings)
        with using_threads(threads):
            matching = match(pair, embed(pair, chosen, say, placed), chosen, say)
            alignment = Alignment.tested(pair, matching, test_links)
        if out is not None:
            alignment.write(out)
    return alignment
