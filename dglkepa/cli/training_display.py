"""The progress bar, and the clean stop on Ctrl-C."""

import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from dglkepa.cli.output import say

if TYPE_CHECKING:
    from dglkepa.training.progress import Status


class TrainingDisplay:
    """Called after each step. Where standard error is no terminal, it prints a line a check."""

    def __init__(self, bar: Progress) -> None:
        self.bar = bar
        self.task = bar.add_task("starting", total=None, score="", left="")
        self.stepping = self.interrupted = False
        self.last_check: object = None
        self.starts: dict[str, tuple[float, float]] = {}
        """When each stage was first seen, and at which epoch."""

    def __call__(self, status: "Status") -> bool:
        from dglkepa.training.progress import stage_title

        progress = status.progress
        left = self._time_left(status)
        where = f"{stage_title(status.stage)}, epoch {status.epoch:.0f} of {status.epochs:.0f}"
        self.bar.update(
            self.task, description=where, completed=status.epoch, total=status.epochs, left=left
        )
        if progress.history and progress.history[-1] != self.last_check:
            self.last_check = check = progress.history[-1]
            score = (
                "" if check.score is None else f"validation {status.score_name} {check.score:.3f}"
            )
            self.bar.update(self.task, score=score)
            if self.bar.disable and status.stage != "last fit":
                place = f"{stage_title(check.stage)}, epoch {check.epoch:.4g}"
                say(", ".join(filter(None, [f"{place}: loss {check.loss:.4g}", score, left])))
        if self.interrupted and status.stage == "last fit" and progress.step == 1:
            say("The run is saved. A short fit on all facts follows; Ctrl-C again skips it.")
        if progress.ending:  # a last fit may follow, with its own steps
            self.bar.update(self.task, description="fitting the scorer", completed=0)
        return self.should_stop()

    def _time_left(self, status: "Status") -> str:
        """For the steps that are planned, at this stage's pace so far."""
        from dglkepa.ops.compiling import clock

        began, epoch = self.starts.setdefault(status.stage, (clock(), status.epoch))
        epochs = status.epochs * (1 + status.later) - status.epoch
        if status.epoch <= epoch or status.progress.ending or epochs <= 0:
            return ""
        seconds = math.ceil((clock() - began) / (status.epoch - epoch) * epochs)
        return f"{timedelta(seconds=seconds)} left"

    def should_stop(self) -> bool:
        """Once this has been asked, Ctrl-C waits for it to be asked again."""
        self.stepping = True
        return self.interrupted

    def interrupt(self, *_: object) -> None:
        if self.interrupted or not self.stepping:
            raise KeyboardInterrupt
        self.interrupted = True


@contextmanager
def training_display() -> Iterator[TrainingDisplay]:
    """A first Ctrl-C stops training after the present step; a second stops at once."""
    console = Console(stderr=True)
    columns = (
        "{task.description}",
        BarColumn(),
        TextColumn("{task.fields[left]}"),
        TextColumn("{task.fields[score]}"),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        display = TrainingDisplay(bar)
        before = signal.signal(signal.SIGINT, display.interrupt)
        try:
            yield display
        finally:
            signal.signal(signal.SIGINT, before)
