"""Curves, bars and maps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plainfit.rendering.plots.style import COLOURS, DASHES, Axes, colour, legend, rows_tall, short
from plainfit_models.core import descriptions

_ROWS = 20


def curve(part: descriptions.Curve, axes: Axes) -> None:
    x, lines = part["x"], []
    for place, values in enumerate(part["series"].values()):
        dashes = DASHES[place % len(DASHES)]
        marker = "o" if len(x) <= 30 else None
        lines += axes.plot(
            x,
            np.array(values, dtype=float),
            color=colour(place),
            linestyle=dashes,
            marker=marker,
            markersize=4,
        )
    if "chosen" in part:
        axes.axvline(part["chosen"], color=COLOURS[-1], linestyle=":", linewidth=1)
    if all(isinstance(each, int) for each in x):
        axes.locator_params(axis="x", integer=True)
    elif (x[0], x[-1]) == (0, 1):  # One rate against another.
        axes.set_ylim(-0.02, 1.02)
    axes.set(xlabel=part["x_label"], ylabel=part["y_label"])
    axes.grid(alpha=0.25)
    if len(lines) > 1:
        legend(axes, lines, list(part["series"]))


def _bars(axes: Axes, names: list[str], values: Any, label: str) -> None:
    rows_tall(axes, len(names))
    axes.barh(range(len(names)), values, color=[colour(value < 0) for value in values])
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.axvline(0, color=COLOURS[-1], linewidth=0.8)
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))


def coefficients(part: descriptions.Coefficients, axes: Axes) -> None:
    """Scaled by each term's spread, since coefficients in different units cannot be compared."""
    importances, values = np.array(part["importances"]), np.array(part["values"])
    top = np.argsort(-importances, kind="stable")[:_ROWS]
    scaled = (values * importances / np.maximum(np.abs(values).max(axis=0), 1e-300))[:, top]
    names = [part["terms"][term] for term in top]
    if len(values) == 1:
        _bars(
            axes,
            names,
            scaled[0],
            f"effect of one standard deviation on: {short(part['outputs'][0], 24)}",
        )
    else:
        _map(axes, scaled.T, names, part["outputs"])


def bars(part: descriptions.Bars, axes: Axes) -> None:
    _bars(axes, part["names"][:_ROWS], part["values"][:_ROWS], part["label"])


def importance(items: list[dict[str, Any]], axes: Axes) -> None:
    shown = items[:_ROWS]
    _bars(
        axes,
        [each["column"] for each in shown],
        [each["importance"] for each in shown],
        "score lost when shuffled",
    )


def matrix(part: descriptions.Matrix, axes: Axes) -> None:
    _map(axes, np.array(part["values"])[:25], part["rows"][:25], part["columns"])
    if len(part["rows"]) > 25:
        axes.set_xlabel("the first 25 rows")


def _map(axes: Axes, values: Any, rows: list[str], columns: list[str]) -> None:
    values, columns = values[:, :40], [short(name, 26) for name in columns[:40]]
    slanted = sum(map(len, columns)) > 40
    rows_tall(
        axes,
        len(rows),
        max(6.4, 2.5 + 0.3 * len(columns)),
        0.8 + slanted * 0.055 * max(map(len, columns)),
    )
    top, signed = float(np.abs(values).max()) or 1.0, bool(values.min() < 0)
    mesh = axes.pcolormesh(values, cmap="RdBu" if signed else "Blues", vmin=-top * signed, vmax=top)
    turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **turned)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [short(name, 30) for name in rows])
    axes.invert_yaxis()
    if len(columns) > 8:
        axes.figure.colorbar(mesh).solids.set_rasterized(False)
        return
    for (row, column), value in np.ndenumerate(values):
        ink = "white" if abs(value) > 0.6 * top else "black"
        text = f"{value:.3f}" if 0.001 <= abs(value) < 10 else f"{value:.2g}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, fontsize=9)


def leaderboard(part: descriptions.Leaderboard, axes: Axes) -> None:
    entries = [entry for entry in part["entries"] if entry["score"] is not None][:_ROWS]
    rows_tall(axes, len(entries), 7.4)
    for place, entry in enumerate(entries):
        ink = COLOURS[-1] if entry["significant"] else colour(place == 0)
        axes.plot(entry["interval"] or [], [place] * len(entry["interval"] or []), color=ink)
        axes.plot(entry["score"], place, "x" if entry["significant"] else "o", color=ink)
    axes.set_yticks(
        range(len(entries)), [short(entry["name"], 48) for entry in entries], fontsize=9
    )
    axes.set(
        xlabel=f"{part['metric']}, with 95% intervals (× is behind)",
        ylim=(len(entries) - 0.4, -0.6),
    )
    axes.grid(axis="x", alpha=0.25)


def effect(found: Mapping[str, Any], column_type: str, axes: Axes) -> None:
    values, answers = found["values"], found["predictions"]
    label = f"mean probability of {short(found['toward'])}" if "toward" in found else "mean answer"
    if column_type in ("categorical", "time") and values:
        _bars(axes, values, answers, label)
        axes.set_ylabel(short(found["column"]))
        return
    x = np.array(values, dtype="datetime64[s]" if column_type == "date" else float)
    axes.plot(x, answers, color=colour(0), marker="o", markersize=4)
    axes.set(xlabel=short(found["column"]), ylabel=label)
    axes.tick_params(axis="x", labelrotation=30 * (column_type == "date"))
    axes.grid(alpha=0.25)


def residuals(points: dict[str, list[float]], axes: Axes) -> None:
    predicted = np.array(points["predicted"], dtype=float)
    axes.scatter(
        predicted, points["actual"] - predicted, s=14, alpha=0.6, color=colour(0), linewidths=0
    )
    axes.axhline(0, color=COLOURS[-1], linewidth=0.8)
    axes.set(xlabel="predicted", ylabel="actual − predicted")
