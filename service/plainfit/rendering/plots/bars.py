"""Plots with a row for each name. A name stands above its bar, where it has the whole width."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plainfit.rendering.figures import number, percent
from plainfit.rendering.plots import style
from plainfit.rendering.plots.style import GREY, LINE, LINE_LENGTH, Axes, colour
from plainfit_models.core import descriptions

MOST_BARS = 20
_BAR = 0.7
"""A bar's thickness, in lines of text."""


def _named_rows(
    axes: Axes, names: Sequence[object], figures: Sequence[str], bars_each: int = 1
) -> Any:
    """Write each name on the left and its figure on the right. Returns where their bars go."""
    width = LINE_LENGTH - max(map(len, figures), default=0) - 4
    top, indices = 0.0, []
    beside = {"transform": axes.get_yaxis_transform(), "va": "bottom"}
    for name, figure in zip(style.distinct(names, 3 * width - 10), figures, strict=True):
        text = style.wrapped(name, width)
        top += style.line_count(text) + 0.6
        axes.text(0, top, text, **beside)
        axes.text(1, top, figure, ha="right", **beside)
        indices.append(top + _BAR / 2)
        top += _BAR * bars_each
    axes.set(ylim=(top + 0.4, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    style.resize(axes, 0.65 + LINE * top)
    return np.array(indices)


def draw_bars(axes: Axes, names: Sequence[object], values: Sequence[float], measure: str) -> None:
    indices = _named_rows(axes, names, [number(value) for value in values])
    axes.barh(indices, values, _BAR, color=[colour(int(value < 0)) for value in values])
    axes.vlines(np.zeros(len(indices)), indices - _BAR / 2, indices + _BAR / 2, GREY, linewidth=0.8)
    style.name_axes(axes, measure)


def bars(part: descriptions.Bars, axes: Axes) -> None:
    draw_bars(axes, part["names"][:MOST_BARS], part["values"][:MOST_BARS], part["label"])
    style.note_omitted(axes, MOST_BARS, len(part["names"]), "bars", "largest")


def importance(items: list[dict[str, Any]], axes: Axes) -> None:
    shown = items[:MOST_BARS]
    names, values = [each["column"] for each in shown], [each["importance"] for each in shown]
    draw_bars(axes, names, values, "score lost when the column is shuffled")
    style.note_omitted(axes, MOST_BARS, len(items), "columns", "most important")


def leaderboard(part: descriptions.Leaderboard, axes: Axes) -> None:
    scored = [entry for entry in part["entries"] if entry["score"] is not None]
    shown = scored[:MOST_BARS]
    scores = [number(entry["score"] or 0) for entry in shown]
    indices = _named_rows(axes, [entry["name"] for entry in shown], scores)
    for rank, (index, entry) in enumerate(zip(indices, shown, strict=True)):
        ink = GREY if entry["significant"] else colour(rank == 0)
        axes.plot(entry["interval"] or [], [index] * len(entry["interval"] or []), color=ink)
        axes.plot(entry["score"], index, "x" if entry["significant"] else "o", color=ink)
    style.name_axes(axes, f"{part['metric']}, with 95% intervals")
    if any(entry["significant"] for entry in shown):
        style.note(axes, "× is behind the leader by more than chance.")
    style.note_omitted(axes, len(shown), len(part["entries"]), "learners", "best")


def shares(
    labels: Sequence[object], training: Sequence[float], live: Sequence[float], axes: Axes
) -> None:
    """A column's bins: the share of the training rows in each, above the share of live rows."""
    figures = [f"{percent(was)} → {percent(now)}" for was, now in zip(training, live, strict=True)]
    indices = _named_rows(axes, labels, figures, bars_each=2)
    handles = [
        axes.barh(indices, training, _BAR, color="#999999"),
        axes.barh(indices + _BAR, live, _BAR, color=colour(0)),
    ]
    axes.xaxis.set_major_formatter(lambda share, _: percent(share))
    axes.locator_params(axis="x", nbins=5)
    style.name_axes(axes, "share of rows")
    style.legend(axes, handles, ["training", "live"])
