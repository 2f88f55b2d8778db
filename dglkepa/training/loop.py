"""The training loop: stages of steps, with validation, early stopping and resumable state."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from dglkepa.nn.base import EdgeModel
from dglkepa.nn.fields import sparse_gradients
from dglkepa.ops.compiling import clock
from dglkepa.ops.devices import own_random_state
from dglkepa.ops.launch import copied
from dglkepa.training.averaging import Average
from dglkepa.training.progress import Check, Checkpoint, Progress, Status, Weights
from dglkepa.training.recipe import Recipe
from dglkepa.training.store import LocalStore, Store

_MOST_STEPS_BETWEEN_CHECKS = 2000
_AVERAGED = 30


class Objective(Protocol):
    steps_per_epoch: int
    state: dict[str, Tensor]
    """What `loss` remembers between steps. Checkpoints keep it."""

    def loss(self, step: int, store: Store) -> Tensor:
        """The loss of step number `step`, on entity rows from `store.pull`."""
        ...


@dataclass(frozen=True)
class Stage:
    """A stretch of training, which ends on its best weights."""

    name: str
    model: EdgeModel
    objective: Objective
    recipe: Recipe
    steps: int
    validate: Callable[[], float] | None = None
    """A score for the present weights, higher for better. Without it the last ones are kept."""
    context: Callable[[], AbstractContextManager[object]] = nullcontext
    """Entered around every step and validation."""
    last_step: int | None = None
    """Where to end, if that is before the schedule's end."""
    store: Callable[[EdgeModel, Recipe], LocalStore] = LocalStore
    fine_tunes: bool = False
    """Whether it goes on with the optimiser's state of the stage before, and not with a new one."""


@contextmanager
def _training_mode(model: EdgeModel, seed: int, step: int) -> Iterator[None]:
    """Dropout is on, and torch's random numbers depend on the seed and the step alone."""
    with own_random_state(model.device), sparse_gradients.on():
        generator = torch.default_generator
        generator.manual_seed(hash((seed, step)) % 2**32)
        if model.device.type == "cuda":
            torch.cuda.default_generators[model.device.index].manual_seed(generator.initial_seed())
        model.train()
        try:
            yield
        finally:
            model.eval()


class Trainer:
    """Trains `model` through `stages`, whose models are that one or share its weights."""

    def __init__(
        self, model: EdgeModel, stages: Sequence[Stage], checkpoint: Checkpoint | None = None
    ) -> None:
        checkpoint = checkpoint or Checkpoint()
        self.model, self.stages, self._planned = model, list(stages), stages
        self.progress, self.best = checkpoint.progress, checkpoint.best
        if checkpoint.current:
            model.load_state_dict(checkpoint.current)
        # With another number of workers, an epoch has another number of steps.
        epochs = self.progress.epochs.get(self.stage.name, 0)
        self.progress.step = round(epochs * self.stage.objective.steps_per_epoch)
        self.stage.objective.state.update(checkpoint.state_of("objective"))
        self.average = Average(checkpoint.state_of("average"))
        self._unread: Tensor | float = 0.0
        self._open_store(checkpoint.state_of("squares"))

    def _open_store(self, squares: Weights) -> None:
        with self.stage.context():
            self.store = self.stage.store(self.stage.model, self.stage.recipe)
        self.store.begin(squares)

    @property
    def stage(self) -> Stage:
        return self.stages[self.progress.stage]

    def steps(self) -> Iterator[Check | None]:
        """Train, yielding after each step, with its check if it had one. The caller may break
        off at any yield. `keep_best` comes after."""
        progress = self.progress
        while progress.ending is None:
            with self.stage.context():
                if not self._step():
                    progress.ending = "diverged"
                    return
                self._average_if_due()
                check = self._check() if self._check_is_due() else None
            if check is not None:
                self._move_on_if_done()
            yield check

    def run(self) -> Progress:
        """Train to the end, and leave the best weights in the model."""
        for _ in self.steps():
            pass
        self.keep_best()
        return self.progress

    def shorten(self, steps: float) -> None:
        """Fit the present stage's schedule into that many steps, or its own if they are fewer. At
        least one is left to take."""
        planned = self._planned[self.progress.stage]
        count = max(self.progress.step + 1, int(min(steps, planned.steps)))
        last_step = planned.last_step and min(planned.last_step, count)
        self.stages[self.progress.stage] = replace(planned, steps=count, last_step=last_step)

    def keep_best(self) -> None:
        if self.best:
            self.model.load_state_dict(self.best)

    def weights(self) -> Weights:
        """A copy of the model's, on the CPU."""
        return {name: copied(w) for name, w in self.model.state_dict().items()}

    def checkpoint(self) -> Checkpoint:
        """A view of the present state: save it before the next step."""
        self._read_loss()
        state = {f"squares:{name}": value for name, value in self.store.squares.items()}
        state |= {f"objective:{name}": value for name, value in self.stage.objective.state.items()}
        state |= {f"average:{name}": value for name, value in self.average.state.items()}
        current, state = (
            {name: tensor.cpu() for name, tensor in tensors.items()}
            for tensors in (self.model.state_dict(), state)
        )
        return Checkpoint(self.progress, current, self.best, state)

    def status(self) -> Status:
        stage, per_epoch = self.stage, self.stage.objective.steps_per_epoch
        present, *later = self._planned[self.progress.stage :]
        return Status(
            stage="last fit" if stage.last_step else stage.name,
            epoch=self.progress.step / per_epoch,
            epochs=(stage.last_step or stage.steps) / per_epoch,
            later=sum(each.steps for each in later) / present.steps,
            score_name=stage.recipe.score_name,
            progress=self.progress,
        )

    def is_finite(self) -> bool:
        weights = self.model.parameters()
        if not math.isfinite(float(self._unread)):
            return False
        return bool(self.store.inspect(lambda: all(w.detach().sum().isfinite() for w in weights)))

    def measure(self) -> Check:
        """A check of the present weights that changes nothing."""
        stage, progress = self.stage, self.progress
        self._read_loss()
        with stage.context():
            score = self.store.inspect(stage.validate or (lambda: None))
        return Check(
            stage=stage.name,
            step=progress.step,
            epoch=progress.step / stage.objective.steps_per_epoch,
            loss=progress.loss_sum / max(1, progress.loss_steps),
            score=score,
        )

    def improves(self, check: Check) -> bool:
        """Whether `check` displaces the best so far. A stage's first check always does."""
        best = self.progress.best
        if best is None or best.stage != check.stage or check.score is None or best.score is None:
            return True
        return check.score >= best.score

    def _read_loss(self) -> None:
        loss, self._unread = float(self._unread), 0.0
        self.progress.loss_sum += loss if math.isfinite(loss) else 0

    def _step(self) -> bool:
        stage, progress = self.stage, self.progress
        started = clock()
        with _training_mode(stage.model, stage.recipe.seed, progress.step):
            loss = stage.objective.loss(progress.step, self.store)
        value = self.store.backward(loss)
        if isinstance(value, Tensor):  # on a GPU, which reading it would hold up
            self._unread, value = self._unread + value, 0.0
        if not math.isfinite(value):
            return False
        cooling = stage.recipe.cool_down * stage.steps
        self.store.update(
            min(1.0, max(0, stage.steps - progress.step) / cooling) if cooling else 1.0
        )
        progress.step += 1
        progress.epochs[stage.name] = progress.step / stage.objective.steps_per_epoch
        progress.loss_sum += value
        progress.loss_steps += 1
        progress.train_seconds += clock() - started
        return True

    def _average_if_due(self) -> None:
        span, left = (
            self.stage.recipe.average * self.stage.steps,
            self.stage.steps - self.progress.step,
        )
        if not (self._at_the_end() or left % math.ceil(max(1, span / _AVERAGED)) == 0):
            return
        if span and left < span:
            self.store.inspect(lambda: None)
            self.average.add(self.model)
        if self._at_the_end():
            self.average.move_into(self.model)

    def _at_the_end(self) -> bool:
        return self.progress.step >= (self.stage.last_step or self.stage.steps)

    def _check_is_due(self) -> bool:
        stage = self.stage
        planned = stage.recipe.epochs * stage.objective.steps_per_epoch
        # A check costs in proportion to the graph, so on a large one they are further apart.
        most = max(_MOST_STEPS_BETWEEN_CHECKS, 3 * stage.objective.steps_per_epoch)
        interval = min(-(-planned // stage.recipe.checks), most)
        return self.progress.step % interval == 0 or self._at_the_end()

    def _check(self) -> Check | None:
        progress = self.progress
        if not self.is_finite():
            progress.ending = "diverged"
            return None
        check = self.measure()
        progress.history.append(check)
        progress.loss_sum, progress.loss_steps = 0, 0
        if self.improves(check):
            progress.best = check
            self.best.clear()
            self.best.update(self.weights())
        return check

    def _move_on_if_done(self) -> None:
        stage, progress = self.stage, self.progress
        patience = stage.recipe.patience
        best_epoch = progress.best.epoch if progress.best else math.inf
        waited = progress.step - best_epoch * stage.objective.steps_per_epoch
        if not self._at_the_end() and (patience is None or waited <= patience * stage.steps):
            return
        if stage is self.stages[-1]:
            progress.ending = "finished" if self._at_the_end() else "stopped early"
            return
        self.keep_best()
        progress.stage, progress.step = progress.stage + 1, 0
        self.average = Average({})
        self._open_store(self.store.squares if self.stage.fine_tunes else {})
