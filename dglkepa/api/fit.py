"""From data to a trained run."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from dglkepa.api.cluster import lead, leading
from dglkepa.api.destination import destination
from dglkepa.api.loading import FilePath
from dglkepa.api.request import read_request
from dglkepa.api.run import Run
from dglkepa.api.saving import write_state
from dglkepa.api.starting import make_plan
from dglkepa.api.training import completed, trained, with_scorer
from dglkepa.data.facts import Facts
from dglkepa.data.options import ReadOptions
from dglkepa.distributed.supervisor import DEFAULT_TIMEOUT
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import tables_on_disk
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device
from dglkepa.training.progress import Status
from dglkepa.training.recipe import Recipe
from dglkepa.training.stopping import Stopper
from dglkepa.training.trainers import Trainers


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

    Args:
        data: Whatever `load` reads, a run's folder, or with `hosts` what `partition` wrote.
        model: A name such as "transd-pa", or your own subclass of `EdgeModel`. By default the
            recipe's.
        recipe: "fast" (the default), "best", "paper", a `Recipe`, or a .json file from `tune`.
        options: How to read files, as a `ReadOptions`.
        features: Node features for an encoder to read, of shape (entities, width); or "text".
        out: A folder. Every validation saves a checkpoint there.
        overwrite: Replace the run in `out`. It stays until the new one has finished.
        resume: Go on from the last checkpoint in `out`.
        init_from: A run or its folder, whose vectors are the start. They are matched by name.
        refit: Training ends with a short fit on all facts, held-out ones too. True trains anew on
            them instead, and False leaves that out.
        max_seconds: For all steps together. A run that it stops still gets averaged weights and its
            short fit.
        threads: For each worker. By default, all cores.
        device: "cpu" (the default), "cuda" or "cuda:N". Each worker gets a GPU of its own.
        workers: How many processes train on this machine.
        hosts: A file that lists the hosts. The others call `join`.
        timeout: A process or host that is stuck or absent for so many seconds ends the job with a
            `JobError`.
        on_start: Called with the facts as training will use them.
        on_step: Called with the status after each step. It stops training by returning True.
        **settings: Fields of the `Recipe` to replace, such as `dim`, `epochs`, `seed`, `names` and
            `text_model`; and the keywords of `load`, such as `nodes` and `undirected`.
    """
    stopper, trainers = Stopper(on_step, max_seconds), Trainers(str(usable_device(device)))
    options = (options or ReadOptions()).taking(settings)
    with using_threads(threads), ExitStack() as until_saved:
        with leading(data, hosts, workers, device, threads, timeout) as supervisor:
            # 1. Load the data, and the run that is to go on.
            target = until_saved.enter_context(destination(out, overwrite, resume))
            request = read_request(data, options, model, recipe, features, settings)
            resumed = Run.load(target.resumed, request.kind) if target.resumed else None

            # 2. Plan: the recipe, and the weights to start from.
            with tables_on_disk.on(supervisor is not None):
                announce = on_start or (lambda facts: None)
                plan = make_plan(request, resumed, init_from, refit, trainers, stopper, announce)
            if plan.outdates_last_fit:
                target.spare_the_run()  # checkpoints have no last fit

            # 3. Train, saving at every check, and make the last fit.
            if plan.trained:
                stopper.start_clock(0)
                state, is_saved = completed(plan.trained, trainers, stopper), False
            elif supervisor:
                state, is_saved = lead(supervisor, plan.start, stopper, target.checkpoints), False
            else:
                save = partial(write_state, target.checkpoints) if target.checkpoints else None
                state, is_saved = trained(plan.start, trainers, stopper, save)

        # 4. Fit the scorer.
        whole = (
            state if stopper.interrupted else with_scorer(state, trainers.device, plan.text_model)
        )

        # 5. Save.
        is_saved = (is_saved and whole is state) or (resumed is not None and whole is resumed.state)
        folder = target.finish(whole, is_saved, stopper.interrupted)
    return Run(whole, folder)
