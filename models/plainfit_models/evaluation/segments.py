"""Scores for the rows that share a column's value, and how often each segment gets each answer."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NotRequired, TypedDict

import numpy as np

from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Value
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import metrics

_BINS, _MOST_SEGMENTS = 5, 50
_FEWEST_REFERENCE_ROWS = 30


class Selection(TypedDict):
    """The `rate` at which a segment gets one `answer`, and its `ratio` to the highest rate.

    That is the rate of the column's segment `reference`. The intervals are at 95%, and the ratio's
    is null for the reference itself, or where no row gets the answer.
    """

    answer: Value
    rate: float
    interval: list[float]
    reference: Value | None
    ratio: float | None
    ratio_interval: list[float] | None


class Segment(TypedDict):
    """Of two classes, `selection` is for the positive one and then the other."""

    column: str
    value: Value | None
    row_count: int
    metrics: metrics.Figures
    selection: NotRequired[list[Selection]]


def effective_rows(weights: Array) -> float:
    """Kish's effective sample size: how many equal rows would give as precise a mean."""
    return float(weights.sum() ** 2 / (weights @ weights))


def banded(column: Column, cells: Array, edges: Sequence[float]) -> tuple[Column, Array]:
    """A number as a category of bands. A value on an edge is in the band above it.

    >>> banded(Column("age", "numeric"), np.array([25.0]), [25, 60])[0].levels
    ('under 25', '25 to under 60', '60 and over')
    """
    edges = sorted(set(edges))
    shown = [column.show(edge) for edge in edges]
    between = (f"{low} to under {high}" for low, high in pairwise(shown))
    levels = (f"under {shown[0]}", *between, f"{shown[-1]} and over")
    codes = np.where(np.isnan(cells), len(levels), np.searchsorted(edges, cells, side="right"))
    return Column(column.name, "categorical", levels), codes.astype(np.int32)


def segments_of(column: Column, rows: Table) -> Iterator[tuple[Value | None, Array]]:
    """Each segment's value and mask. Many numbers are cut into fifths; missing ones come last."""
    cells, missing = rows[column.name], rows.missing(column)
    values, counts = np.unique(cells[~missing], return_counts=True)
    if column.is_number and len(values) > 2 * _BINS:
        cuts = np.quantile(cells[~missing], np.arange(1, _BINS) / _BINS, method="lower")
        bins = np.where(missing, -1, np.unique(cuts).searchsorted(cells))
        for index in np.unique(bins[~missing]):
            inside = cells[bins == index]
            low, high = column.show(inside.min()), column.show(inside.max())
            yield (low if low == high else f"{low} to {high}"), bins == index
    else:
        for value in np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_SEGMENTS]]):
            yield column.show(value), cells == value
    if missing.any():
        yield None, missing


def scores_by(by: Table, table: Table, answers: Predictions) -> list[Segment]:
    """`by` holds the columns to divide by, for every row of the dataset that `table` is from."""
    rows, positive, found = by.take(table.rows), table.schema.positive, []
    for column in by.schema.features:
        masks = dict(segments_of(column, rows))
        segments = [
            Segment(
                column=column.name,
                value=value,
                row_count=int(inside.sum()),
                metrics=metrics.of_answers(table.take(inside), answers.take(inside)),
            )
            for value, inside in masks.items()
        ]
        # Either class may be the one that people hope for, so both are compared.
        for label in () if positive is None else (positive, 1 - positive):
            selections = _selections(masks, table, answers.values == label, label)
            for segment, selection in zip(segments, selections, strict=True):
                segment.setdefault("selection", []).append(selection)
        found += segments
    return found


def _selections(
    masks: dict[Value | None, Array], table: Table, is_selected: Array, label: int
) -> Iterator[Selection]:
    """A segment of a few rows is the reference only if all are that small."""
    weights = table.row_weights
    rates = {v: float(np.average(is_selected[m], weights=weights[m])) for v, m in masks.items()}
    sizes = {value: round(effective_rows(weights[mask])) for value, mask in masks.items()}
    intervals = {value: metrics.wilson_interval(rates[value], sizes[value]) for value in masks}
    reference = max(masks, key=lambda value: (sizes[value] >= _FEWEST_REFERENCE_ROWS, rates[value]))
    highest = rates[reference]
    for value, rate in rates.items():
        of_ratio = ratio_interval(rate, intervals[value], highest, intervals[reference])
        yield Selection(
            answer=table.schema.classes[label],
            rate=rate,
            interval=intervals[value],
            reference=reference,
            ratio=rate / highest if highest else None,
            ratio_interval=None if value == reference else of_ratio,
        )


def ratio_interval(
    above: float, of_above: Sequence[float], below: float, of_below: Sequence[float]
) -> list[float] | None:
    """The interval of a ratio of two rates, from each one's own (Donner and Zou's MOVER, 2012)."""
    if not below:
        return None

    def quadratic(rate: float, end: float) -> float:
        return end * (2 * rate - end)

    product = above * below
    low_above, high_above = (quadratic(above, end) for end in of_above)
    low_below, high_below = (quadratic(below, end) for end in of_below)
    low = low_above / (product + max(product**2 - low_above * high_below, 0) ** 0.5) if above else 0
    high = (product + max(product**2 - high_above * low_below, 0) ** 0.5) / low_below
    return [float(low), float(high)]
