"""From two graphs and some known matches to the rest of the matches."""

from collections.abc import Callable
from dataclasses import fields, replace
from os import PathLike, fspath
from typing import Any

from dglkepa.alignment.applicable import check_applicable
from dglkepa.alignment.embedding import Say, embed
from dglkepa.alignment.files import claimed_for_alignment, text_model_for
from dglkepa.alignment.matching import match
from dglkepa.alignment.prior import Prior
from dglkepa.alignment.recipe import alignment_recipe
from dglkepa.alignment.result import Alignment
from dglkepa.alignment.scoring import decoding_figures
from dglkepa.data.alignment import GraphPair, PairOptions, read_pair
from dglkepa.data.alignment_formats import is_oaei
from dglkepa.data.alignment_links import Links, is_one_to_one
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
    reviewed: Any = None,
    recipe: str = "fast",
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    explain: bool = False,
    complete_test: bool = False,
    threads: int | None = None,
    device: str | None = None,
    progress: Callable[[str], None] | None = None,
    **settings: Any,
) -> Alignment:
    """Match the entities of two graphs by their names, values and structure.

    Args:
        first: A graph in any form that `load` reads, or a folder in DBP15K's or OpenEA's layout.
        second: The other graph, unless `first` is such a folder.
        seeds: Known matches, as pairs of names: a file, a data frame or a list. False ignores a
            folder's.
        valid: Pairs to choose weights and thresholds on. By default they are split off the seeds.
        test: Pairs to measure the result on.
        votes: Another matcher's pairs, each with a score.
        reviewed: Pairs with a yes or a no.
        recipe: "fast", "best" or "paper".
        out: A folder for the matches.
        overwrite: Replace the alignment in `out`.
        explain: Add each pair's evidence to the tables in `out`.
        complete_test: A match that `test` lacks is wrong.
        threads: By default, all cores.
        device: Where the model trains.
        progress: Called with lines of text.
        **settings: Fields of `AlignmentRecipe`, such as `names`, `text_model` and `seed`, and of
            `PairOptions`, such as `nodes_1`. One that would have no effect is refused.

    Examples:
        ```python
        found = align("data/twins")
        found.links()[0], found.to_dict()["hits@1"]
        ```
    """
    if threads is not None and not 1 <= threads <= 1024:
        raise InputError(f"The number of threads must be from 1 to 1,024, not {threads}.")
    say, placed = progress or (lambda line: None), usable_device(device)
    asked = [name for name, value in settings.items() if value is not None]
    reading = {f.name: settings.pop(f.name) for f in fields(PairOptions) if f.name in settings}
    if isinstance(settings.get("text_model"), PathLike):
        settings["text_model"] = fspath(settings["text_model"])
    planned = alignment_recipe(recipe, None, settings)  # bad settings are refused before reading
    check_applicable(planned, asked, has_votes=votes is not None)
    with claimed_for_alignment(out, overwrite):
        options = PairOptions(**reading)
        model = None if planned.text_model is None else text_model_for(planned.text_model, out)
        pair, test_links = read_pair(
            first, second, seeds, valid, test, votes, options, planned.seed, reviewed
        )
        say(
            f"{pair.sizes[0]:,} and {pair.sizes[1]:,} entities; {len(pair.seeds):,} seed, "
            f"{len(pair.valid):,} validation and {len(test_links):,} test links."
        )
        for note in pair.notes:
            say(note)
        with using_threads(threads):
            prior = Prior.of(pair, alignment_recipe(recipe, pair, settings), model)
            likely = _starting_matches(pair, prior, say)
            is_started = 4 * len(prior.start) > min(pair.sizes)
            chosen = alignment_recipe(recipe, pair, settings, is_started)
            vectors = embed(replace(pair, seeds=likely), chosen, say, placed)
            matching = match(pair, vectors, prior, chosen, say)
            figures = decoding_figures(pair, matching, test_links)
        for note in matching.notes:
            say(note)
        is_complete = complete_test or is_oaei(test)
        alignment = Alignment(pair, matching, test_links, is_complete, figures, model)
        if out is not None:
            alignment.write(out, explain)
    return alignment


def _starting_matches(pair: GraphPair, prior: Prior, say: Say) -> Links:
    """The known and the sure matches that are one-to-one, for the model to train on."""
    likely = prior.likely(pair.given())
    if len(sure := likely[len(pair.given()) :]):
        say(f"Sure matches by {', '.join(prior.used) or 'votes'}: {len(sure):,}.")
    if not len(likely) and not len(prior.offered) and not len(pair.valid):
        raise InputError(
            "There is nothing to start from: no names or values to compare, and no known match. "
            "Give some matches with --seeds, or names with --nodes-1 and --nodes-2."
        )
    return likely[is_one_to_one(likely)]
