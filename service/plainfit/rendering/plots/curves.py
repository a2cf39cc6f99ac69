"""One figure against another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plainfit.rendering.figures import number
from plainfit.rendering.plots import bars, style
from plainfit.rendering.plots.style import DASHES, GREY, Axes, colour, short
from plainfit_models.core import descriptions
from plainfit_models.core.schema import Column

_REPORT_AXES = {
    "roc": ("false positive rate (fallout)", "true positive rate (recall)"),
    "thresholds": ("threshold", "precision and recall"),
    "calibration": ("predicted probability", "share of rows where it came true"),
}
"""Plainer names than those that a report's curves are stored with."""


def curve(part: descriptions.Curve, axes: Axes) -> None:
    x, lines, names = part["x"], [], list(part["series"])
    heights = np.array([*part["series"].values()], dtype=float)
    marker = "o" if len(x) <= 30 else None
    for index, values in enumerate(heights):
        dashes = DASHES[index % len(DASHES)]
        lines += axes.plot(x, values, color=colour(index), ls=dashes, marker=marker, markersize=4)
    if "chosen" in part:
        lines.append(axes.axvline(part["chosen"], color=GREY, linestyle=":", linewidth=1))
        names.append(f"chosen: {number(part['chosen'])}")
    if all(isinstance(each, int) for each in x):
        axes.locator_params(axis="x", integer=True)
    style.name_axes(axes, part["x_label"], part["y_label"])
    axes.grid(alpha=0.25)
    if names != [part["y_label"]]:
        style.legend(axes, lines, names)


def report_curve(name: str, report: Mapping[str, Any], axes: Axes) -> None:
    """One of an evaluation's curves."""
    part = report["curves"][name].copy()
    if name in _REPORT_AXES:
        part["x_label"], part["y_label"] = _REPORT_AXES[name]
    if name in ("thresholds", "cost") and report.get("threshold") is not None:
        part["chosen"] = report["threshold"]
    if name == "abstention" and "abstention" in report:
        part["chosen"] = report["abstention"]["answered"]
    curve(part, axes)
    if name not in ("cost", "learning"):
        axes.set_ylim(-0.02, 1.02)
    if report.get("positive") is None and name in ("roc", "precision_recall"):
        style.note(axes, "Each curve is one class against the rest.")
        style.note_omitted(axes, len(part["series"]), len(report["per_class"]), "classes")
    if name == "calibration":
        positive = report.get("positive")
        judged = "each row's likeliest class" if positive is None else f"“{short(positive)}”"
        style.note(axes, f"The probabilities are those of {judged}.")


def effect(found: Mapping[str, Any], column: Column, axes: Axes) -> None:
    """The mean answer for each value of a column: bars for categories, and a line for numbers."""
    values, answers = found["values"], found["predictions"]
    mean = "mean prediction"
    if "toward" in found:
        mean = f"mean probability of “{short(found['toward'])}”"
    if column.type in ("categorical", "time") and values:
        bars.draw_bars(axes, values, answers, mean)
        axes.set_ylabel(short(column.name, 24))
        style.note_omitted(axes, len(values), len(column.levels), "values", "commonest")
        return
    x = np.array(values, dtype="datetime64[s]" if column.type == "date" else float)
    axes.plot(x, answers, color=colour(0), marker="o", markersize=4)
    style.name_axes(axes, column.name, mean)
    if column.type == "date":
        axes.figure.autofmt_xdate(rotation=40)
    axes.grid(alpha=0.25)


def residuals(report: Mapping[str, Any], axes: Axes) -> None:
    predicted = np.array(report["residuals"]["predicted"], dtype=float)
    errors = report["residuals"]["actual"] - predicted
    axes.scatter(predicted, errors, s=14, alpha=0.6, color=colour(0), linewidths=0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    style.name_axes(axes, "predicted", "actual − predicted")
    if len(predicted) < report["row_count"]:
        style.note(axes, f"Only {len(predicted):,} of {report['row_count']:,} rows are drawn.")
