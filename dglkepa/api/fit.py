"""From data to a trained run."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from dglkepa.api.cluster import FilePath, hand_over, lead, leading
from dglkepa.api.destination import destination
from dglkepa.api.request import read_request
from dglkepa.api.run import Run
from dglkepa.api.starting import choose_start, text_model_for
from dglkepa.api.training import completed, last_fit_share, train_here, with_scorer
from dglkepa.data.facts import Facts
from dglkepa.data.options import ReadOptions
from dglkepa.distributed.supervisor import DEFAULT_TIMEOUT
from dglkepa.nn.base import EdgeModel
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device
from dglkepa.training.progress import Status
from dglkepa.training.recipe import Recipe
from dglkepa.training.stopping import Stopper


def fit(
    data: Any,
    model: str | type[EdgeModel] | None = None,
    recipe: str | Recipe | None = None,
    *,
    options: ReadOptions | None = None,
    features: Any = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = False,
    init_from: Run | FilePath | None = None,
    refit: bool | None = None,
    max_seconds: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    workers: int = 1,
    hosts: FilePath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    on_start: Callable[[Facts], object] | None = None,
    on_step: Callable[[Status], bool | None] | None = None,
    **settings: Any,
) -> Run:
    """Train on whatever `load` reads, and keep the weights that validate best.

    `model` is a name, or your own subclass of `EdgeModel`. `recipe` is "fast" (the default),
    "best", "paper", a `Recipe` or a .json file from `tune`. `settings` such as `dim`, `epochs`,
    `seed` and `encoder` replace its fields. `features` are node features, for an encoder to read,
    or "text". Names, descriptions and attributes are evidence unless `names=False`, and
    `text_model` names a sentence-transformers model that reads them too.
    The other keywords of `load`, such as `nodes` and `undirected`, replace those of `options`.

    With `out`, every check is saved there, and `resume` goes on from the last. With `overwrite`,
    a run there stays until the new one has finished. `init_from` starts from another run's
    vectors, matched by name. Training ends with a short fit on all facts, held-out ones too:
    `refit=True` trains anew on them, and `refit=False` leaves that out.
    `on_start` gets the facts as training will use them. `on_step` gets the status after each step,
    and interrupts training by returning True. `max_seconds` is for all steps together. A run that
    is stopped either way still gets averaged weights and its short fit.

    `workers` processes train, each with `threads` and on a GPU of its own if `device` is "cuda".
    With a `hosts` file, `data` is what `partition` wrote, and the other hosts call `join`. A
    process or host that is stuck or absent for `timeout` seconds ends the job with a `JobError`.
    """
    stopper, placed = Stopper(on_step, max_seconds), str(usable_device(device))
    options = (options or ReadOptions()).taking(settings)
    with using_threads(threads), ExitStack() as until_saved:
        with leading(data, hosts, workers, device, threads, timeout) as supervisor:
            # 1. Lock the folder, read the data, and find the weights to start from.
            target = until_saved.enter_context(destination(out, overwrite, resume))
            request = read_request(data, options, model, recipe, features, settings)
            resumed = Run.load(target.resumed, request.kind) if target.resumed else None
            had_ended = resumed and resumed.progress.ending
            start = choose_start(request, resumed, init_from, placed, stopper)
            text_model = text_model_for(start, request, resumed)
            progress = start.checkpoint.progress
            keeps_last_fit = refit in (None, progress.refit)
            progress.refit = progress.refit if refit is None else refit
            if resumed and had_ended and resumed.state.final_model and not progress.ending:
                target.spare_the_run()  # checkpoints have no last fit
            if on_start:
                on_start(start.facts)

            # 2. Train, saving at every check.
            stopper.start_clock(last_fit_share(start.facts, progress.refit))
            if resumed and progress.ending:
                trained = resumed.state
            elif supervisor is None:
                trained = train_here(start, placed, target.checkpoints, stopper.watch)
            else:
                hand_over(supervisor, start, target.checkpoints)
                del start, request, resumed  # the first worker has its own copy
                trained = lead(supervisor, stopper.should_stop)

        # 3. Fit the scorer and a model of all facts, and save them too.
        state = trained if keeps_last_fit else replace(trained, final_model=None)
        state = completed(state, placed, stopper)
        if not stopper.interrupted:
            state = with_scorer(state, placed, text_model)
        folder = target.finish(state, is_saved=state is trained, interrupted=stopper.interrupted)
    return Run(state, folder)
