"""Plots with a row for each name. A name stands above its bar, where it has the whole width."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plainfit.rendering import estimates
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


def effects(part: descriptions.Coefficients, axes: Axes) -> None:
    """A linear model's largest effects, each with its 95% interval if it has one."""
    every = [estimates.effect(each) for each in part["estimates"]]
    shown = sorted(every, key=lambda each: -abs(each.value))[:MOST_BARS]
    are_ratios = part["measure"] != "change"
    figures = [estimates.effect_text(each.value, are_ratios) for each in shown]
    indices = _named_rows(axes, [each.name for each in shown], figures)
    for index, each in zip(indices, shown, strict=True):
        ink = colour(int(each.value < 0))
        axes.plot(each.interval, [index] * len(each.interval), color=ink)
        axes.plot(each.value, index, "o", color=ink)
    axes.vlines(np.zeros(len(indices)), indices - _BAR / 2, indices + _BAR / 2, GREY, linewidth=0.8)
    if are_ratios:
        low, high = np.clip(np.array(axes.get_xlim()) / np.log(2), -300, 300)
        doublings = int(np.ceil((high - low) / 6))
        powers = [p for p in range(int(low), int(high) + 1) if p % doublings == 0]
        ratios = 2.0 ** np.array(powers) if len(powers) > 2 else 2 ** np.linspace(low, high, 5)
        axes.set_xticks(np.log(ratios), [number(float(ratio), 3) for ratio in ratios])
    intervals = ", with 95% intervals" * any(each.interval for each in shown)
    style.name_axes(axes, part["measure"] + intervals)
    style.note_omitted(axes, MOST_BARS, len(every), "effects", "largest")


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
    style.note_omitted(axes, len(shown), len(scored), "learners", "best")
    if unscored := len(part["entries"]) - len(scored):
        style.note(axes, f"{unscored} more failed or ran out of time, and have no score.")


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
