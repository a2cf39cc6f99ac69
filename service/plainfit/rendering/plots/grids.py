"""Matrices as coloured cells, and a linear model's coefficients."""

from collections.abc import Sequence

import numpy as np

from plainfit.rendering.figures import number
from plainfit.rendering.plots import style
from plainfit.rendering.plots.bars import MOST_BARS, draw_bars, effects
from plainfit.rendering.plots.style import LINE, Axes, short
from plainfit_models.core import descriptions
from plainfit_models.core.table import Array

_MOST_ROWS, _MOST_COLUMNS = 25, 16
_ROW_NAME, _CELLS = 18, 32
"""The characters across that a row's name takes, and that all its cells share."""


def matrix(part: descriptions.Matrix, axes: Axes) -> None:
    values, rows = np.array(part["values"]), part["rows"]
    _grid(axes, values[:_MOST_ROWS], rows[:_MOST_ROWS], part["columns"], part["title"])
    style.note_omitted(axes, _MOST_ROWS, len(rows), "rows")


def coefficients(part: descriptions.Coefficients, axes: Axes) -> None:
    """The same figures as the part's table."""
    if len(part["outputs"]) == 1 and part.get("estimates"):
        effects(part, axes)
        return
    _weightiest(axes, part, np.array(part["values"]), "coefficient")
    style.note(axes, "Each is for one unit of its term, so their sizes cannot be compared.")


def standardised_coefficients(part: descriptions.Coefficients, axes: Axes) -> None:
    """A term's importance is its largest coefficient times its standard deviation."""
    values = np.array(part["values"])
    deviations = np.array(part["importances"]) / np.maximum(np.abs(values).max(axis=0), 1e-300)
    _weightiest(axes, part, values * deviations, "coefficient × the term's standard deviation")


def _weightiest(axes: Axes, part: descriptions.Coefficients, values: Array, measure: str) -> None:
    importances = np.array(part["importances"])
    count = int(np.count_nonzero(importances)) or len(importances)
    top = np.argsort(-importances, kind="stable")[: min(count, MOST_BARS)]
    names, outputs = [part["terms"][term] for term in top], part["outputs"]
    if len(outputs) == 1:
        if "odds_ratios" in part:
            measure += f", in log odds of “{short(outputs[0])}”"
        draw_bars(axes, names, values[0, top].tolist(), measure)
    else:
        _grid(axes, values[:, top].T, names, outputs, measure)
    style.note_omitted(axes, MOST_BARS, count, "terms", "most important")


def _grid(
    axes: Axes, values: Array, rows: Sequence[str], all_columns: Sequence[str], measure: str
) -> None:
    """Cells show their figures where those fit. Otherwise a colour bar gives the scale."""
    values, columns = values[:, :_MOST_COLUMNS], style.distinct(all_columns[:_MOST_COLUMNS], 26)
    names = [style.wrapped(name, _ROW_NAME) for name in style.distinct(rows, 3 * _ROW_NAME - 8)]
    edges = np.cumsum([0, *(style.line_count(name) + 0.4 for name in names)])
    room, longest = _CELLS // len(columns) - 1, max(map(style.length, columns))
    top, signed = float(np.abs(values).max()) or 1.0, bool(values.min() < 0)
    scale = {"cmap": "RdBu" if signed else "Blues", "vmin": -top * signed, "vmax": top}
    mesh = axes.pcolormesh(np.arange(len(columns) + 1), edges, values, **scale)
    middles, upright = (edges[:-1] + edges[1:]) / 2, longest > room
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90 * upright)
    axes.set_yticks(middles, names)
    axes.invert_yaxis()
    texts = {index: number(value, 3) for index, value in np.ndenumerate(values)}
    are_written = max(map(len, texts.values())) <= room
    style.resize(axes, 0.8 + LINE * (edges[-1] + 0.45 * longest * upright + 3 * (not are_written)))
    if are_written:
        for (row, column), text in texts.items():
            ink = "white" if abs(values[row, column]) > 0.6 * top else "black"
            axes.text(column + 0.5, middles[row], text, ha="center", va="center", color=ink)
        axes.set_xlabel(style.wrapped(short(measure, 90), _CELLS))
    else:
        style.colour_bar(axes, mesh, measure)
    style.note_omitted(axes, _MOST_COLUMNS, len(all_columns), "columns")
