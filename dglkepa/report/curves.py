"""The learning curve and the calibration plot."""

from collections.abc import Callable, Sequence
from math import ceil, floor, log10

import numpy as np

from dglkepa.report.shapes import Dot, Drawing, Label, Line, Point, path
from dglkepa.training.progress import Check, Progress, stage_title

WIDTH, HEIGHT = 500, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, WIDTH - 20, 26, HEIGHT - 44


def draw_curves(progress: Progress, kept: Check, score_name: str) -> dict[str, Drawing]:
    """Loss and validation score by epoch, by their titles, as far as they were measured."""
    losses = [(check, check.loss) for check in progress.history]
    scores = [(check, check.score) for check in progress.history if check.score is not None]
    # Each stage counts its epochs from 0.
    starts, done = {}, 0.0
    for stage, epochs in progress.epochs.items():
        starts[stage], done = done, done + epochs
    curves = {f"Validation {score_name}": scores, "Loss for a step": losses}
    return {
        title: _chart(title, values, starts, kept) for title, values in curves.items() if values
    }


def _chart(
    title: str, values: Sequence[tuple[Check, float]], starts: dict[str, float], kept: Check
) -> Drawing:
    epochs = [starts[check.stage] + check.epoch for check, _ in values]
    xs, ys = _ticks([0, *epochs]), _ticks([0, *(value for _, value in values)])
    at, lines, labels = _axes(xs, ys, "epoch")
    dots, stages = [], dict[str, list[Point]]()
    for epoch, (check, value) in zip(epochs, values, strict=True):
        stages.setdefault(check.stage, []).append(at(epoch, value))
        style = "best" if (check.stage, check.step) == (kept.stage, kept.step) else "small"
        dots.append(
            Dot(
                at(epoch, value),
                f"Epoch {epoch:.4g}, {stage_title(check.stage)}: {value:.4g}",
                style,
            )
        )
    for stage, points in stages.items():
        lines.append(Line(path("M", *points), "curve"))
        if starts[stage]:
            top, bottom = at(starts[stage], ys[-1]), at(starts[stage], ys[0])
            lines.append(Line(path("M", top, "L", bottom), "skipped"))
    return Drawing(WIDTH, HEIGHT, f"{title} by epoch", lines, dots, labels)


def draw_calibration(chances: np.ndarray, true: np.ndarray) -> Drawing:
    """For each tenth of probability, the share that is true, with two standard errors."""
    ticks = _ticks([0, 1])
    at, lines, labels = _axes(ticks, ticks, "probability given")
    lines.append(Line(path("M", at(0, 0), "L", at(1, 1)), "skipped"))
    bins, dots = np.minimum(9, (10 * chances).astype(int)), []
    for own in (bins == each for each in np.unique(bins)):
        count, given, share = int(own.sum()), chances[own].mean(), true[own].mean()
        # Wilson's interval, which holds for a few answers too.
        centre = (share * count + 2) / (count + 4)
        reach = 2 * (count * share * (1 - share) + 1) ** 0.5 / (count + 4)
        ends = at(given, centre - reach), at(given, centre + reach)
        lines.append(Line(path("M", ends[0], "L", ends[1]), "branch"))
        dots.append(Dot(at(given, share), f"{count:,} at {given:.2f}: {share:.2f} true"))
    return Drawing(WIDTH, HEIGHT, "; ".join(dot.title for dot in dots), lines, dots, labels)


def _axes(
    xs: list[float], ys: list[float], name: str
) -> tuple[Callable[[float, float], Point], list[Line], list[Label]]:
    """Where a pair of values lies, and the rules and numbers at these ticks."""

    def at(x: float, y: float) -> Point:
        across, up = (x - xs[0]) / (xs[-1] - xs[0]), (y - ys[0]) / (ys[-1] - ys[0])
        return complex(_LEFT + across * (_RIGHT - _LEFT), _BOTTOM - up * (_BOTTOM - _TOP))

    lines = [Line(path("M", at(0, y), "L", at(xs[-1], y)), "rule") for y in ys]
    labels = [Label(at(0, y) - 8, f"{y:,g}", anchor="end", style="axis") for y in ys]
    labels += [Label(at(x, ys[0]) + 14j, f"{x:,g}", style="axis") for x in xs]
    labels.append(Label(at(xs[-1] / 2, ys[0]) + 34j, name, style="axis"))
    return at, lines, labels


def _ticks(values: Sequence[float]) -> list[float]:
    """Up to seven round numbers that span the values."""
    low, high = min(values), max(values)
    span = high - low or 1.0
    power = 10.0 ** floor(log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= span)
    first = floor(low / step)
    return [step * i for i in range(first, max(ceil(high / step), first + 1) + 1)]
