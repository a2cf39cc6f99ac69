"""Training rows in two dimensions."""

import math
from typing import Any

import numpy as np

from plainfit.rendering.plots import style
from plainfit.rendering.plots.style import MARKERS, Axes, colour, short
from plainfit_models.artifact import Artifact
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table

_GRID, _MOST_LEVELS = 80, 14
_CLOCK_STEPS = (1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 21_600, 43_200)


def draw_points(axes: Axes, x: Array, y: Array, groups: Array, labels: Any) -> None:
    present = np.unique(groups).tolist()
    handles = [
        axes.scatter(
            x[groups == g],
            y[groups == g],
            s=20,
            color=colour(g),
            marker=MARKERS[g % len(MARKERS)],
            edgecolors="white",
            linewidths=0.3,
        )
        for g in present
    ]
    style.legend(axes, handles, [labels[group] for group in present])


def note_sample(axes: Axes, sample: Table) -> None:
    style.note(axes, f"The marks are a sample of {len(sample):,} training rows.")


def label_ticks(axis: Any, column: Column, span: float) -> None:
    """Show an axis of days as dates, and one of seconds as round times."""
    from matplotlib.ticker import MultipleLocator

    if column.type in ("date", "time"):
        axis.set_major_formatter(lambda value, _: str(column.show(round(value))))
    if column.type == "date":
        axis.get_major_locator().set_params(nbins=3)
    if column.type == "time":
        whole_days = 86_400 * math.ceil(span / 5 / 86_400)
        step = next((step for step in _CLOCK_STEPS if span <= 5 * step), whole_days)
        axis.set_major_locator(MultipleLocator(step))


def _ruler(axis: Any, column: Column, sample: Table) -> tuple[Array, Array]:
    """The values to ask about along one axis, and where the rows lie on it."""
    cells = sample[column.name]
    if not column.is_number:
        names = style.distinct(column.levels[:_MOST_LEVELS], 16)
        shown = np.arange(max(len(names), 1))
        upright = axis.axis_name == "x" and sum(map(style.length, names)) > 24
        axis.set_ticks(shown[: len(names)], names, rotation=90 * upright)
        values = f"values of “{short(column.name)}”"
        style.note_omitted(axis.axes, len(names), len(column.levels), values)
        style.heighten(axis.axes, 6 * upright)
        jitter = np.random.default_rng(len(column.name)).uniform(-0.3, 0.3, len(cells))
        return shown, np.where(cells < len(names), cells + jitter, np.nan)
    known = cells[~np.isnan(cells)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    margin = (high - low) / 20 or 1
    label_ticks(axis, column, high - low)
    return np.linspace(low - margin, high + margin, _GRID), cells


def regions(artifact: Artifact, axes: Axes) -> None:
    from matplotlib.colors import ListedColormap

    model, sample = artifact.model, artifact.sample
    first, second = model.schema.features
    (xs, x), (ys, y) = _ruler(axes.xaxis, first, sample), _ruler(axes.yaxis, second, sample)
    style.name_axes(axes, first.name, second.name)
    style.note(axes, "The background is the model's answer.")
    note_sample(axes, sample)
    if unplaced := int(np.isnan(x + y).sum()):
        style.note(axes, f"{unplaced:,} of them are missing a value, and are not drawn.")
    cells = dict(
        zip((first.name, second.name), (each.ravel() for each in np.meshgrid(xs, ys)), strict=True)
    )
    answers = model.predict(Table(model.schema, cells, np.arange(len(xs) * len(ys)))).values
    spans = [
        (
            v[0] - (v[1] - v[0] if len(v) > 1 else 1) / 2,
            v[-1] + (v[1] - v[0] if len(v) > 1 else 1) / 2,
        )
        for v in (xs, ys)
    ]
    shown = {
        "origin": "lower",
        "extent": (*spans[0], *spans[1]),
        "aspect": "auto",
        "interpolation": "none",
    }
    grid = answers.reshape(len(ys), len(xs))
    if model.labels:
        tints = ListedColormap([colour(index) for index in range(len(model.labels))])
        axes.imshow(grid, cmap=tints, vmin=-0.5, vmax=len(model.labels) - 0.5, alpha=0.22, **shown)
        draw_points(axes, x, y, sample.y, model.labels)
    else:
        image = axes.imshow(grid, cmap="viridis", **shown)
        axes.scatter(
            x,
            y,
            c=sample.y,
            cmap="viridis",
            norm=image.norm,
            s=20,
            edgecolors="white",
            linewidths=0.5,
        )
        style.heighten(axes, 4)
        style.colour_bar(axes, image, model.schema.target.name if model.schema.target else "")
