"""A clusterer's training rows: along one column, in two, or in two principal components."""

from dataclasses import replace

import numpy as np

from plainfit.rendering.plots import style
from plainfit.rendering.plots.scatters import draw_points, label_ticks, note_sample
from plainfit.rendering.plots.style import Axes, colour
from plainfit_models.artifact import Artifact
from plainfit_models.clustering.mixtures import Mixture
from plainfit_models.core.descriptions import Description
from plainfit_models.core.model import Model
from plainfit_models.core.table import Array, Table
from plainfit_models.meta.wrapping import Chosen
from plainfit_models.preprocessing.design_matrix import DesignMatrix

_CURVE_POINTS = 400


def draw(artifact: Artifact, parts: Description, axes: Axes) -> None:
    """One or two numeric columns are the axes. A row that lacks one of them has no position."""
    model, sample = artifact.model, artifact.sample
    features, labels = model.schema.features, model.predict(sample).values
    are_axes = len(features) == len(model.schema.numbers) <= 2
    has_gaps = np.asarray(np.isnan(sample.numbers(model.schema.numbers)).any(axis=1))
    if not are_axes:
        _in_components(model, _filled_by_cluster(sample, labels), labels, parts, axes)
    elif len(features) == 1:
        _along_one_column(model, sample.take(~has_gaps), labels[~has_gaps], axes)
    else:
        _in_two_columns(model, sample.take(~has_gaps), labels[~has_gaps], parts, axes)
    note_sample(axes, sample)
    if has_gaps.any():
        fate = "are not drawn" if are_axes else "are drawn at their cluster's mean for it"
        style.note(axes, f"{has_gaps.sum():,} of them lack a number, and {fate}.")


def _names(model: Model) -> list[str]:
    return [f"cluster {label}" for label in model.labels]


def _span(cells: Array) -> float:
    return float(np.ptp(cells)) if len(cells) else 0.0


def _along_one_column(model: Model, rows: Table, labels: Array, axes: Axes) -> None:
    """A mixture's curves over the rows, or for another model a line of rows for each cluster."""
    [column] = model.schema.features
    cells = rows[column.name]
    while isinstance(model, Chosen):
        model = model.inner
    label_ticks(axes.xaxis, column, _span(cells))
    if not (isinstance(model, Mixture) and _span(cells)):
        draw_points(axes, cells, labels, labels, _names(model))
        axes.set_yticks(np.unique(labels))
        style.name_axes(axes, column.name, "cluster")
        return
    margin = _span(cells) / 4
    x = np.union1d(np.linspace(cells.min() - margin, cells.max() + margin, _CURVE_POINTS), cells)
    densities = np.exp(model.log_joint(Table(model.schema, {column.name: x}, np.arange(len(x)))))
    for cluster, curve in enumerate(densities.T):
        axes.plot(x, curve, color=colour(cluster))
    axes.plot(x, densities.sum(axis=1), color=style.GREY, linestyle=":", linewidth=1)
    draw_points(axes, cells, np.zeros(len(cells)), labels, _names(model))
    style.name_axes(axes, column.name, "density")
    style.note(axes, "Each curve is a cluster's density times its weight. Their sum is dotted.")


def _in_two_columns(
    model: Model, rows: Table, labels: Array, parts: Description, axes: Axes
) -> None:
    first, second = model.schema.features
    draw_points(axes, rows[first.name], rows[second.name], labels, _names(model))
    style.name_axes(axes, first.name, second.name)
    label_ticks(axes.xaxis, first, _span(rows[first.name]))
    label_ticks(axes.yaxis, second, _span(rows[second.name]))
    _rings(parts, np.zeros(2), np.eye(2), axes)


def _in_components(
    model: Model, rows: Table, labels: Array, parts: Description, axes: Axes
) -> None:
    design = DesignMatrix.fit(rows, "standard")
    points = design.dense(rows)
    found = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:2].T
    basis = np.pad(found, ((0, 0), (0, 2 - found.shape[1])))
    x, y = (points @ basis).T
    draw_points(axes, x, y, labels, _names(model))
    style.name_axes(axes, "first principal component", "second principal component")
    _rings(parts, design.shifts, basis[: len(design.spreads)] / design.spreads[:, None], axes)


def _filled_by_cluster(rows: Table, labels: Array) -> Table:
    """With each missing number at the mean of the known ones in its row's cluster."""
    columns = dict(rows.columns)
    for column in rows.schema.numbers:
        cells, gaps = rows[column.name], rows.missing(column)
        sums, counts = np.bincount(labels, np.nan_to_num(cells)), np.bincount(labels, ~gaps)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
        columns[column.name] = np.where(gaps, means[labels], cells)
    return replace(rows, columns=columns)


def _rings(parts: Description, origin: Array, projection: Array, axes: Axes) -> None:
    """An ellipse for each Gaussian component. A point x is drawn at (x − origin) @ projection."""
    angles = np.linspace(0, 2 * np.pi, 80)
    centres = (c for part in parts.values() if part["kind"] == "centres" for c in part["centres"])
    for centre in centres:
        means = list(centre["centre"].values())
        if "covariance" in centre and all(isinstance(mean, int | float) for mean in means):
            values, vectors = np.linalg.eigh(projection.T @ centre["covariance"] @ projection)
            ring = (2 * np.sqrt(np.abs(values)) * vectors) @ [np.cos(angles), np.sin(angles)]
            middle = (np.array(means) - origin) @ projection
            axes.plot(*(ring + middle[:, None]), color=colour(int(centre["label"])), linewidth=1.2)
    if axes.lines:
        style.note(axes, "Each ring is two standard deviations out.")
