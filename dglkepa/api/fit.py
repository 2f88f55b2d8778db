"""From data to a trained run."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from dglkepa.api.cluster import FilePath, hand_over, lead, read_data, supervisor_of
from dglkepa.api.run import Run
from dglkepa.api.saving import KIND, RunState, write_state
from dglkepa.api.starting import Request, fresh_start, resumed_start, start_from
from dglkepa.api.training import refitted, train_here, with_circles
from dglkepa.data.facts import Facts
from dglkepa.data.features import read_features
from dglkepa.data.options import ReadOptions
from dglkepa.distributed.supervisor import DEFAULT_TIMEOUT
from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.registry import model_class, model_name
from dglkepa.ops import threads as using_threads
from dglkepa.ops.devices import usable_device
from dglkepa.storage.folder import MANIFEST, check_target
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Status
from dglkepa.training.recipe import Recipe, recipe_in
from dglkepa.training.stages import Start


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
    refit: bool = False,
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
    `seed` and `encoder` replace its fields. `features` are node features, for an encoder to read.
    The other keywords of `load`, such as `nodes` and `undirected`, replace those of `options`.

    With `out`, every check is saved there, and `resume` goes on from the last. `init_from` starts
    from another run's vectors, matched by name. `refit` ends with a last fit on all facts, held-out
    ones too. `on_start` gets the facts as training will use them. `on_step` gets the status after
    each step, and stops training by returning True.

    `workers` processes train, each with `threads` and on a GPU of its own if `device` is "cuda".
    With a `hosts` file, `data` is what `partition` wrote, and the other hosts call `join`. A
    process or host that is stuck or absent for `timeout` seconds ends the job with a `JobError`.
    """
    if max_seconds is not None and not max_seconds > 0:
        raise InputError(f"The time limit must be above 0 seconds, not {max_seconds}.")
    folder = None if out is None else Path(out).expanduser()
    if resume and (folder is None or overwrite):
        raise InputError("--resume needs the run's folder as --out, and rules out --overwrite.")
    options = (options or ReadOptions()).taking(settings)
    placed, deadline, interrupted = str(usable_device(device)), math.inf, False

    def should_stop(status: Status) -> bool:
        nonlocal interrupted
        interrupted = bool(on_step and on_step(status))
        return interrupted or time.monotonic() > deadline

    def watch(trainer: Trainer) -> bool:
        return should_stop(trainer.status())

    with using_threads(threads):
        with ExitStack() as stack:
            supervisor = None
            if workers != 1 or hosts is not None:
                supervisor = supervisor_of(data, hosts, workers, device, threads, timeout)
                if supervisor.place:
                    raise InputError("Only the first host calls fit. This one calls join.")
                stack.enter_context(supervisor)  # from here on, the other hosts hear of any error
            if folder is not None:
                check_target(folder, overwrite or resume, KIND)
            request, state = _request(data, options, model, recipe, features, settings), None
            if resume and folder is not None and (folder / MANIFEST).exists():
                start, state = _resumed(folder, request)
            elif init_from is not None:
                start = start_from(_opened(init_from, request), request)
            else:
                start = fresh_start(request)
            if on_start:
                on_start(start.facts)
            if state is None:
                if supervisor is not None:
                    hand_over(supervisor, start, folder)
                if folder is not None:
                    folder.mkdir(parents=True, exist_ok=True)
                deadline = time.monotonic() + (max_seconds or math.inf)
                if supervisor is None:
                    state = train_here(start, placed, folder, watch)
                else:
                    del start, request  # the first worker has its own copy
                    state = lead(supervisor, should_stop)
        saved = state
        if refit and state.checkpoint.progress.ending and state.final_model is None:
            deadline = min(deadline, time.monotonic() + (max_seconds or math.inf))
            state = refitted(state, placed, watch)
        if not interrupted:
            state = with_circles(state, placed)
        if folder is not None and state is not saved:
            write_state(folder, state)
    return Run(state, folder and folder.resolve())


def _request(
    data: Any,
    options: ReadOptions,
    model: str | type[EdgeModel] | None,
    recipe: str | Recipe | None,
    features: Any,
    settings: dict[str, Any],
) -> Request:
    kind = None if model is None or isinstance(model, str) else model_class(model)
    facts = read_data(data, options)
    asked = {"model": model_name(kind) if kind else model} | settings
    rows = None
    if features is not None:
        rows = torch.from_numpy(read_features(features, data, facts).for_entities(facts))
        asked |= {"encoder": asked.get("encoder") or "rgcn", "feature_width": rows.shape[1]}
    asked = {name: value for name, value in asked.items() if value is not None}
    return Request(facts, recipe_in(recipe) or recipe, asked, kind, rows)


def _opened(run: Run | FilePath, request: Request) -> Run:
    return run if isinstance(run, Run) else Run.load(run, request.kind)


def _resumed(folder: Path, request: Request) -> tuple[Start, RunState | None]:
    """Where to go on from; and the run itself, if there is nothing left to train."""
    run = Run.load(folder, request.kind)
    start = resumed_start(run, request)
    return start, run.state if start.checkpoint.progress.ending else None
