"""Warnings that a score should not be taken at face value."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from plainfit_models.core.errors import DataWarning, about_rows
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.calibration import Reliability
from plainfit_models.evaluation.series import Series

# Below this a table is an exercise, or too small for two scores to be told apart.
_FEWEST_ROWS_TO_OVERFIT = 50


def about_scores(report: dict[str, Any], is_ordered: bool = False) -> Iterator[DataWarning]:
    """Warn of a model that does not beat the baseline, or that overfits.

    Ordered rows get no advice on overfitting, since later ones are harder for any model.
    """
    figures, baseline, training = report["metrics"], report["baseline"], report.get("training")
    if "accuracy" in figures:
        error, usual, what = figures["error_rate"], 1 - baseline["accuracy"], "the commonest class"
        overfitted = training and error - training["error_rate"] > max(0.1, error / 2)
    else:
        error, usual, what = figures["rmse"], baseline["rmse"], baseline.get("repeats", "the mean")
        overfitted = training and error - training["rmse"] > max(0.2 * usual, error / 2)
    if cost := report.get("cost"):  # A cheap threshold is often less accurate.
        error, usual = cost["per_row"], min(cost["baseline"], cost["all_positive"])
        what = "the cheaper class"
    if error >= usual - 1e-12:
        detail = f"The model is no better than always answering {what}."
        if report.get("positive") is not None and baseline["accuracy"] > 0.8 and not cost:
            detail += ' With a rare class, look at recall, and try "class_weight" or "threshold".'
        yield {"code": "no_better_than_baseline", "detail": detail}
    if overfitted and not is_ordered and report["row_count"] >= _FEWEST_ROWS_TO_OVERFIT:
        detail = "The model does far better on its training rows than on held-out ones. Trust the"
        yield {
            "code": "overfitting",
            "detail": f"{detail} held-out score, and try a simpler model.",
        }


def about_calibration(table: Table, answers: Predictions) -> Iterator[DataWarning]:
    """Warn of a calibration error that is both large and well beyond chance."""
    if answers.probabilities is None or len(table) < 100:
        return
    found = Reliability.of(table, answers.probabilities)
    draws = len(table if table.groups is None else np.unique(table.groups))
    if found.error > max(0.05, 2 * found.error_by_chance(draws)):
        worst = (found.shares * np.abs(found.predicted - found.observed)).argmax()
        positive = table.schema.positive
        what = "its answer" if positive is None else f'"{to_text(table.schema.classes[positive])}"'
        detail = (
            f"The probabilities are off by {100 * found.error:.0f} points on average: where the "
            f"model gives {what} {found.predicted[worst]:.0%}, that is right "
            f'{found.observed[worst]:.0%} of the time. Train with "calibrate": true to '
            "fix that. If you did, the tested rows are unlike the training rows."
        )
        yield {"code": "miscalibrated", "detail": detail}


def about_columns(table: Table, rng: np.random.Generator) -> Iterator[DataWarning]:
    if len(table) < 20:
        return
    sample = table.take(rng.permutation(len(table))[:5000])
    for column in table.schema.without_exposure().features:
        is_trend = table.order is not None and column.type == "date"
        if not is_trend and _leaks_target(sample, column):
            detail = (
                f'"{column.name}" alone predicts the target almost perfectly. If it is not known '
                "at the time of predicting, exclude it."
            )
            yield {"code": "target_leak", "detail": detail, "column": column.name}


def _leaks_target(table: Table, column: Column) -> bool:
    """Whether rows that are neighbours in this column all but always share their target.

    Of a text, only its presence is looked at.
    """
    cells = table.missing(column) * 1 if column.type == "text" else table[column.name]
    order = np.argsort(cells, kind="stable")
    y, paired = table.y[order], np.diff(cells[order]) == 0
    if table.schema.traits.answers_numbers:
        gaps, chance = np.diff(y) ** 2, 2 * y.var()
        # A few far values are far from their neighbours in any column.
        gaps = np.minimum(gaps, np.quantile(gaps, 0.98))
        chance = min(chance, float(np.quantile(np.diff(table.y) ** 2, 0.75)))
    else:
        gaps, chance = (np.diff(y) != 0) * 1.0, 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    if not column.is_number:
        return bool(paired.mean() > 0.5 and gaps[paired].mean() < 0.01 * chance)
    borders = np.count_nonzero(np.bincount(y)) - 1 if table.schema.classes else 0
    return bool(2 * borders < len(y) and gaps.sum() - borders < 0.01 * chance * len(y) and chance)


def about_series(series: Series) -> DataWarning:
    each = "".join(f' and "{name}"' for name in (*series.time[1:], *series.keys))
    detail = (
        f'There is one row for each "{series.time[0]}"{each}, so this is a time series. It was '
        f"scored on later rows than it learned from, against repeating {series.season}."
    )
    return {"code": "time_series", "detail": detail, "column": series.time[0]}


def about_overlap(
    test: Table, shared: Array, model: str = "the model", are_all_known: bool = True
) -> list[DataWarning]:
    """`shared` has the indices of the test rows that were trained on, as far as those are known."""
    if not len(shared):
        return []
    detail = (
        f"{'' if are_all_known else 'At least '}{len(shared):,} of the {len(test):,} rows match "
        f"rows that {model} was trained on, so its score flatters it."
    )
    return [about_rows({"code": "test_overlap", "detail": detail}, test.rows[shared])]
