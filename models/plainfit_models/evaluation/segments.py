"""Scores for the rows that share a column's value, and a warning where they are far worse."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from plainfit_models.core.errors import DataWarning
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Value, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import metrics

_BINS, _MOST_SEGMENTS, _MOST_WARNINGS, _MOST_SEARCHED = 5, 50, 3, 50_000
_FEWEST_ROWS, _LEAST_SHARE, _FEWEST_JUDGED = 30, 0.05, 10
_FALSE_ALARMS = 0.01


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


def scores_by(by: Table, table: Table, answers: Predictions) -> list[dict[str, Any]]:
    """`by` holds the columns to divide by, for every row of the dataset that `table` is from."""
    rows = by.take(table.rows)
    return [
        {
            "column": column.name,
            "value": value,
            "row_count": int(inside.sum()),
            "metrics": metrics.of_answers(table.take(inside), answers.take(inside)),
        }
        for column in by.schema.features
        for value, inside in segments_of(column, rows)
    ]


class _Loss(NamedTuple):
    """A loss for each of the `judged` rows, and the name of the metric that it stands for."""

    metric: str
    judged: Array
    losses: Array

    def is_far_worse(self, inside: float, outside: float) -> bool:
        if self.metric == "recall":
            return 1 - inside < (1 - outside) / 2 and inside > outside + 0.2
        if self.metric == "error rate":
            return inside > max(2 * outside, outside + 0.2)
        return inside > 2.5 * outside

    def shown(self, mean: float) -> str:
        if self.metric == "mean error":
            return f"{mean:,.0f}" if mean >= 1000 else f"{mean:.3g}"
        return f"{1 - mean if self.metric == 'recall' else mean:.0%}"


def _losses(table: Table, answers: Predictions) -> list[_Loss]:
    everyone = np.ones(len(table), dtype=bool)
    if not table.schema.classes:
        errors = np.minimum(np.abs(answers.values - table.y), 1e100)
        is_exact = errors.max() <= 1e-6 * np.ptp(table.y)
        return [] if is_exact else [_Loss("mean error", everyone, errors)]
    wrong, positive = (answers.values != table.y) * 1.0, table.schema.positive
    recall = [] if positive is None else [_Loss("recall", table.y == positive, wrong)]
    return [*recall, _Loss("error rate", everyone, wrong)]


def about_weak_segments(table: Table, answers: Predictions) -> Iterator[DataWarning]:
    """The worst segment of up to three columns, by a z-test with Bonferroni's correction."""
    searched = np.arange(0, len(table), len(table) // _MOST_SEARCHED + 1)
    table, answers = table.take(searched), answers.take(searched)
    losses, fewest = _losses(table, answers), max(_FEWEST_ROWS, _LEAST_SHARE * len(table))
    found, tests = list[tuple[float, str, str]](), 0
    for column in (each for each in table.schema.features if each.type != "text"):
        for value, inside in segments_of(column, table):
            for loss in losses if inside.sum() >= fewest else ():
                own, rest = (loss.losses[side & loss.judged] for side in (inside, ~inside))
                if min(len(own), len(rest)) < _FEWEST_JUDGED:
                    continue
                tests += 1
                if loss.is_far_worse(own.mean(), rest.mean()):
                    noise = loss.losses[loss.judged].std() * (1 / len(own) + 1 / len(rest)) ** 0.5
                    shown = "missing" if value is None else to_text(value)
                    detail = (
                        f'Where "{column.name}" is {shown} '
                        f"({inside.mean():.0%} of the rows), the {loss.metric} is "
                        f"{loss.shown(own.mean())}, against {loss.shown(rest.mean())} elsewhere. "
                        'See "evaluate.by" for each segment\'s scores.'
                    )
                    found.append(((own.mean() - rest.mean()) / noise, column.name, detail))
    least_z, worst = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(tests, 1)), dict[str, str]()
    for z, name, detail in sorted(found, reverse=True):
        if z > least_z and len(worst) < _MOST_WARNINGS:
            worst.setdefault(name, detail)
    for name, detail in worst.items():
        yield {"code": "weak_segment", "detail": detail, "column": name}
