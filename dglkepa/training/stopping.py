"""Making the most of training that is stopped, with no change to how it would have gone on."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dglkepa.errors import InputError
from dglkepa.ops.compiling import clock
from dglkepa.training.averaging import Average
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Check, Status, Weights

_GROWTH, _NEWEST_SHARE = 1.08, 0.2
"""The recent mean takes the weights in each time that the steps have grown by this factor, with
this share. So at any step, nine tenths of it come from the last 55% of the steps."""


class Kept(NamedTuple):
    check: Check
    weights: Weights


class RecentMean:
    """A mean of recent weights. At a stop, it stands in for a stage's averaging or cool-down."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.average = trainer, Average({})

    def follow(self) -> None:
        """Call it after every step."""
        trainer = self.trainer
        step, recipe = trainer.progress.step, trainer.stage.recipe
        # An encoder's vectors take a pass over the whole graph each time.
        is_wanted = recipe.average or (recipe.cool_down and not recipe.encoder)
        if not is_wanted or 2 * step < trainer.stage.objective.steps_per_epoch:
            self.average.state.clear()
        elif int(math.log(step + 1, _GROWTH)) > int(math.log(step, _GROWTH)):
            trainer.store.inspect(lambda: None)
            self.average.add(trainer.model, _NEWEST_SHARE)

    def or_present(self, check: Check | None) -> Kept:
        """The mean or the present weights, by validation. `check` is of those, if they had one."""
        trainer, model = self.trainer, self.trainer.model
        present = Kept(check or trainer.measure(), trainer.weights())
        if not self.average.state:
            return present
        self.average.add(model, _NEWEST_SHARE)
        self.average.move_into(model)
        mean = Kept(trainer.measure(), trainer.weights())
        model.load_state_dict(present.weights)
        return max(mean, present, key=lambda kept: kept.check.score or 0)


class Stopper:
    """Stops training when `on_step` says so, or in time for what is to follow it.

    Under a time limit, the later stages and the last fit each get their share of the time, as
    they would have had their share of the steps.
    """

    def __init__(
        self,
        on_step: Callable[[Status], bool | None] | None,
        max_seconds: float | None,
        now: Callable[[], float] | None = None,
    ) -> None:
        if max_seconds is not None and not max_seconds > 0:
            raise InputError(f"The time limit must be above 0 seconds, not {max_seconds}.")
        self.on_step, self.seconds = on_step, max_seconds or math.inf
        self.interrupted, self._now = False, now or clock
        self.start_clock(0)

    @contextmanager
    def racing(self) -> Iterator[float]:
        """The seconds that the race of presets may take. Training has the rest."""
        began, allowed = self._now(), self.seconds / 4
        yield allowed
        self.seconds -= min(allowed, self._now() - began)

    def start_clock(self, last_fit: float) -> None:
        """`last_fit` is its steps, as a share of the last stage's."""
        self._last_fit, self._stage, self._began = last_fit, "", self._now()
        self._deadline = self._began + self.seconds
        self.out_of_time = False
        self._spare = self._allowed = math.inf  # for all that follows a stop; for its present stage

    def should_stop(self, status: Status) -> bool:
        """Whether training should stop after this step."""
        is_interrupted, now = self.interrupts(status), self._now()
        if status.stage != self._stage:
            self._stage, self._began = status.stage, now
        left = self._deadline - now
        if not (is_interrupted or self.out_of_time):
            self.out_of_time = left <= (now - self._began) * self._to_follow(status)
            self._spare = left if self.out_of_time else math.inf
        return self.interrupted or self.out_of_time

    def watch(self, trainer: Trainer) -> bool:
        return self.should_stop(trainer.status())

    def interrupts(self, status: Status) -> bool:
        """Whether `on_step` asks for a stop, and has not before."""
        is_new = bool(self.on_step and self.on_step(status)) and not self.interrupted
        self.interrupted |= is_new
        return is_new

    def hurry(self, trainer: Trainer) -> bool:
        """After a stop: fit this stage into its share of the time that was left. It is true if
        the stage is interrupted."""
        status, step = trainer.status(), trainer.progress.step
        is_interrupted, now = self.interrupts(status), self._now()
        if step == 1:  # the first may compile kernels, and is not timed
            is_last = trainer.stage.last_step is not None
            self._allowed = self._spare / (1 if is_last else 1 + self._to_follow(status))
            self._began = now
            if self._allowed < math.inf:
                self._spare -= self._allowed
        elif step:
            trainer.shorten(1 + (step - 1) * self._allowed / max(now - self._began, 1e-9))
        return is_interrupted

    def _to_follow(self, status: Status) -> float:
        """The steps that come after this stage, as a share of its own."""
        return status.later + self._last_fit * (status.later or 1)
