"""The three ways in which training starts: afresh, from a checkpoint, and from another run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from dglkepa.api.loading import FilePath
from dglkepa.api.request import Request
from dglkepa.api.resuming import facts_to_resume
from dglkepa.api.run import Run
from dglkepa.api.saving import RunState
from dglkepa.api.texts import load_text_model
from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.lexical.model import TextModel
from dglkepa.training.building import start_model
from dglkepa.training.carry_over import carry_over, keep_earlier_split, with_removal_note
from dglkepa.training.presets import make_recipe
from dglkepa.training.progress import Checkpoint
from dglkepa.training.race import raced_recipe
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import Start
from dglkepa.training.stopping import Stopper
from dglkepa.training.store import fresh_squares
from dglkepa.training.trainers import Trainers

_ENCODER = ("encoder", "encoder_layers", "feature_width")


class Plan(NamedTuple):
    start: Start
    text_model: TextModel | None
    trained: RunState | None
    """A resumed run that has no training left."""
    outdates_last_fit: bool
    """Whether a finished run is to train further."""


def make_plan(
    request: Request,
    resumed: Run | None,
    init_from: Run | FilePath | None,
    refit: bool | None,
    trainers: Trainers,
    stopper: Stopper,
    announce: Callable[[Facts], object],
) -> Plan:
    """`announce` gets the facts as soon as they are settled."""
    was_whole = bool(resumed and resumed.progress.ending and resumed.state.final_model)
    start = _choose_start(request, resumed, init_from, trainers.device, stopper, announce)
    trainers.check(start.recipe)
    progress, done = start.checkpoint.progress, None
    if resumed and progress.ending:
        keeps_last_fit = refit in (None, progress.refit)
        done = resumed.state if keeps_last_fit else replace(resumed.state, final_model=None)
    progress.refit = progress.refit if refit is None else refit
    return Plan(start, _text_model(start, request, resumed), done, was_whole and not done)


def _choose_start(
    request: Request,
    resumed: Run | None,
    init_from: Run | FilePath | None,
    device: str,
    stopper: Stopper,
    announce: Callable[[Facts], object],
) -> Start:
    if resumed is not None:
        start = resumed_start(resumed, request, may_keep_split=init_from is not None)
    elif init_from is not None:
        earlier = init_from if isinstance(init_from, Run) else Run.load(init_from, request.kind)
        start = start_from(earlier, request)
    elif isinstance(request.recipe, Recipe):
        start = _start(request, request.facts, request.recipe.but(**request.asked))
    else:
        announce(facts := request.facts)
        with stopper.racing() as seconds:
            name = request.recipe or "fast"
            raced = raced_recipe(name, facts, request.asked, request.kind, device, seconds)
        return _start(request, facts, raced)
    announce(start.facts)
    return start


def _text_model(start: Start, request: Request, resumed: Run | None) -> TextModel | None:
    """Loaded before training, also where only an earlier run's recipe names it."""
    is_done = resumed and resumed.state.learnt and start.checkpoint.progress.ending
    if request.text_model or is_done or not (start.recipe.names and start.recipe.circles):
        return request.text_model
    return load_text_model(start.recipe.model_dump(), start.facts, has_features=False)


def _start(
    request: Request, facts: Facts, recipe: Recipe, checkpoint: Checkpoint | None = None
) -> Start:
    if recipe.feature_width and request.features is None and checkpoint is None:
        raise InputError("This recipe's encoder reads node features. Pass them as `features`.")
    if recipe.tuned_on and request.recipe and checkpoint is None:
        facts = recipe.tuned_on.checked(facts)
    model = start_model(facts, recipe, request.kind, request.features)
    return Start(facts, recipe, model, checkpoint or Checkpoint())


def resumed_start(run: Run, request: Request, may_keep_split: bool) -> Start:
    """The saved settings hold. Only `epochs` may change, upward."""
    facts = facts_to_resume(run, request, may_keep_split)
    wanted = _with_recipe(run.recipe, request.recipe, request.asked)
    more_epochs = wanted.epochs > run.recipe.epochs
    _refuse_changes(
        run.recipe,
        wanted,
        set(Recipe.model_fields) - ({"epochs"} if more_epochs else set()),
        f"--resume of the run in {run.folder}",
    )
    progress = run.progress
    if progress.ending == "diverged":
        raise InputError(f"The run in {run.folder} diverged. Train anew with a lower `rate`.")
    if more_epochs:
        progress.ending = None
    if not (progress.ending or run.state.has_optimiser):
        raise InputError(
            f"The run in {run.folder} has no optimiser file, so it cannot go on where it stopped. "
            "To start from its vectors, use --init-from and a new folder."
        )
    return _start(request, facts, wanted, run.state.checkpoint)


def start_from(earlier: Run, request: Request) -> Start:
    """The model stays the earlier run's, and so does the recipe unless another is named."""
    facts = keep_earlier_split(earlier.facts, _with_match_note(earlier, request.facts))
    facts = with_removal_note(earlier.facts, facts, earlier.progress.removed)
    recipe = request.recipe
    shape = earlier.recipe.model_options() | earlier.recipe.model_dump(include={"model", *_ENCODER})
    kind = type(earlier.model)
    if isinstance(recipe, str):
        recipe = make_recipe(recipe, facts, shape | {"preset": earlier.recipe.preset}, kind)
    wanted = (recipe or earlier.recipe).but(**{"warm_start": 0} | request.asked)
    _refuse_changes(earlier.recipe, wanted, set(shape), "--init-from")
    start = _start(replace(request, kind=kind), facts, wanted)
    weights = earlier.measured_model.state_dict()
    if wanted.feature_width:
        del weights["entity_encoder.inputs"]
    carry_over(weights, earlier.facts, start.model.state_dict(), facts, wanted.reverse)
    # With Adagrad's sums, the first steps are as small as the last ones were.
    sums = earlier.state.checkpoint.state_of("squares")
    squares = fresh_squares(dict(start.model.named_parameters()), wanted)
    carry_over(sums, earlier.facts, squares, facts, wanted.reverse)
    start.checkpoint.state = {f"squares:{name}": each for name, each in squares.items()}
    return start


def _with_recipe(saved: Recipe, recipe: str | Recipe | None, asked: dict[str, Any]) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe.but(**asked)
    return saved.but(**asked, name=recipe or saved.name)


def _refuse_changes(saved: Recipe, wanted: Recipe, fixed: set[str], option: str) -> None:
    for name in sorted(fixed):
        if getattr(saved, name) != getattr(wanted, name):
            raise InputError(
                f"{option} cannot change {'the recipe' if name == 'name' else name} from "
                f"{getattr(saved, name)!r} to {getattr(wanted, name)!r}."
            )


def _with_match_note(earlier: Run, facts: Facts) -> Facts:
    """Say how many names carry over. With node features, the entities may all be new."""
    entities = sum(name in earlier.facts.entities for name in facts.entities)
    relations = sum(name in earlier.facts.relations for name in facts.relations)
    if not (entities or (relations and earlier.recipe.feature_width)):
        raise InputError(
            "--init-from matches entities by name, and the earlier run has none of this graph's. "
            f"Its names look like {earlier.facts.entities[0]!r}, and these like "
            f"{facts.entities[0]!r}."
        )
    note = (
        f"Carried over from the earlier run, by name: {entities:,} of {len(facts.entities):,} "
        f"entities and {relations:,} of {len(facts.relations):,} relations."
    )
    return replace(facts, notes=(*facts.notes, note))
