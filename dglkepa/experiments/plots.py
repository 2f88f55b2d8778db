"""A comparison as a picture."""

from pathlib import Path
from typing import Any

from dglkepa.errors import extra
from dglkepa.experiments.comparison import Comparison, Row
from dglkepa.storage.writing import write_atomically
from dglkepa.text import printable

_MARKERS = "osD^vP*X"


def write_plot(comparison: Comparison, path: Path) -> None:
    """A PNG with two panels for each data set: the scores, and the gain against the parameters."""
    with extra("plots", "Plots need"):
        from matplotlib import rc_context
        from matplotlib.figure import Figure

    groups = comparison.by_data()
    models = list(dict.fromkeys(row.model for row in comparison.rows))
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style):
        figure = Figure((11, max(3.6, 0.3 * len(models) + 1) * len(groups)), layout="constrained")
        panels = figure.subplots(len(groups), 2, squeeze=False)
        for (left, right), (data, rows) in zip(panels, groups.items(), strict=True):
            for place, model in enumerate(models):
                own = [row for row in rows if row.model == model]
                look = {"color": f"C{place}", "marker": _MARKERS[place % len(_MARKERS)]}
                _draw(left, right, own, place, rows[0].score, look | {"label": _label(model)})
            _name_axes(left, right, comparison, rows, models)
            left.set_title(_label(data), loc="left")
        write_atomically(path, lambda partial: figure.savefig(partial, format="png", dpi=100))


def _draw(left: Any, right: Any, rows: list[Row], place: int, base: float, look: Any) -> None:
    scores, spreads = [row.score for row in rows], [row.spread or 0 for row in rows]
    if rows[0].value is None:
        left.errorbar(scores, [place], xerr=spreads, **look)
    else:
        left.errorbar([row.value for row in rows], scores, spreads, **look)
    gains = [score - base for score in scores]
    right.errorbar([row.parameters / 1e6 for row in rows], gains, spreads, **look)


def _name_axes(
    left: Any, right: Any, comparison: Comparison, rows: list[Row], models: list[str]
) -> None:
    title, first = comparison.title(rows[0]), _label(models[0])
    if comparison.swept:
        values = sorted({row.value or 0 for row in rows})
        left.set(xlabel=comparison.swept, ylabel=title, xticks=values)
        left.legend(frameon=False)
        first += f" at {comparison.swept} = {rows[0].value:g}"
    else:
        left.set_yticks(range(len(models)), list(map(_label, models)))
        left.set(xlabel=title, ylim=(len(models) - 0.5, -0.5))
    right.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    right.set(xlabel="millions of parameters", ylabel="gain")
    right.set_title(f"Gain over {first}", loc="left")
    for axes in left, right:
        axes.grid(color="0.92")
        axes.ticklabel_format(axis="x", useOffset=False)


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= 48 else f"…{text[-47:]}"
