"""A forecast's report: its errors at the rolling origins, beside the seasonal naive's."""

from typing import Any

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.scoring import Report, residuals
from plainfit_models.forecasting.backtest import Backtest, Fold
from plainfit_models.forecasting.blending import kinds_among
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.ranges import USUAL_LEVEL, Ranges
from plainfit_models.forecasting.seasonal_naive import SeasonalNaive

_MOST_SERIES = 200
_POWERS = {"mase": 1, "rmsse": 2}


def ranges_by_kind(test: Backtest, forecasts: Array, rows: Array) -> tuple[Ranges, Ranges]:
    """For dense and for sparse series, from the errors on some rows."""
    errors = forecasts - test.actual
    dense, sparse = (
        Ranges.fit(errors[own], test.spreads[own], test.steps[own])
        for own, _ in kinds_among(test, rows)
    )
    return dense, sparse


def report_of(test: Backtest, forecasts: Array, baseline: Array) -> Report:
    layout, every = test.panel.layout, np.ones(len(forecasts), dtype=bool)
    is_held = _is_in_range(test, forecasts)
    origins = [layout.period_name(fold.past.ends.max()) for fold in test.folds]
    fold_scores = [mase(test, forecasts, test.fold == fold) for fold in range(len(origins))]
    return {
        "method": "forward",
        "row_count": len(forecasts),
        "origins": origins,
        "metrics": _figures(test, forecasts, every) | {"coverage": float(is_held.mean())},
        "baseline": _figures(test, baseline, every) | {"repeats": repeated(test)},
        "fold_scores": {"metric": "mase", "scores": fold_scores},
        "by_step": [
            {"step": step, **_beside_baseline(test, forecasts, baseline, is_held, rows)}
            for step in range(1, layout.horizon + 1)
            if (rows := test.steps == step).any()
        ],
        "by_series": _by_series(test, forecasts, baseline),
        "residuals": residuals(forecasts, test.actual),
        "warnings": [],
    }


def later_scores(model: Forecaster, table: Table) -> Report:
    """A stored model's `metrics` and `baseline` on later rows, with the end of training as origin.

    A series that it does not have has no scale, and so no part in `mase` and `rmsse`.
    """
    panel, (query, is_unknown) = model.panel, model.query_of(table)
    test = Backtest(panel, [Fold(panel, np.arange(len(panel)), query, table.y)])
    forecasts, every = model.predict(table).values, np.ones(len(table), dtype=bool)
    lows, highs = model.ranges(table, forecasts, USUAL_LEVEL).T

    def figures(answers: Array) -> dict[str, Any]:
        scaled = {name: mase(test, answers, ~is_unknown, power) for name, power in _POWERS.items()}
        return _figures(test, answers, every) | scaled

    coverage = float(np.mean((lows <= table.y) & (table.y <= highs)))
    return {
        "metrics": figures(forecasts) | {"coverage": coverage},
        "baseline": figures(test.forecasts(SeasonalNaive(), Run())) | {"repeats": repeated(test)},
    }


def repeated(test: Backtest) -> str:
    """What the seasonal naive repeats."""
    calendar = test.panel.layout.calendar
    if calendar.season == 1:
        return "the last value"
    if calendar.step_days < 1:
        return (
            f"the same time of the {'day' if calendar.season < calendar.cycle else 'week'} before"
        )
    return "the same weekday before" if calendar.step_days < 7 else "the same season before"


def _is_in_range(test: Backtest, forecasts: Array) -> Array:
    """Whether each value lay in the 80% range that the errors at the other origins give."""
    reach = np.empty(len(forecasts))
    for fold in range(len(test.folds)):
        own = test.fold == fold
        kinds = ranges_by_kind(test, forecasts, own if own.all() else ~own)
        dense, sparse = (r.reach(USUAL_LEVEL, test.spreads[own], test.steps[own]) for r in kinds)
        reach[own] = np.where(test.is_sparse[own], sparse, dense)
    return np.asarray(np.abs(forecasts - test.actual) <= reach * (1 + 1e-9))


def mase(
    test: Backtest, forecasts: Array, rows: Array | None = None, power: int = 1
) -> float | None:
    errors = test.scaled_errors(forecasts, power, rows)
    return None if np.isnan(errors).all() else float(np.nanmean(errors))


def _figures(test: Backtest, forecasts: Array, rows: Array) -> dict[str, Any]:
    actual, errors = test.actual[rows], np.abs(forecasts - test.actual)[rows]
    total, squared = np.abs(actual).sum(), float(np.mean(errors**2))
    return {
        **{name: mase(test, forecasts, rows, power) for name, power in _POWERS.items()},
        "mae": float(errors.mean()),
        "rmse": squared**0.5,
        "wape": float(errors.sum() / total) if total else None,
        "r2": 1 - squared / float(actual.var()) if np.ptp(actual) > 0 else None,
    }


def _beside_baseline(
    test: Backtest, forecasts: Array, baseline: Array, is_held: Array, rows: Array
) -> dict[str, Any]:
    own = _figures(test, forecasts, rows)
    return {name: own[name] for name in ("mase", "mae", "rmse", "wape")} | {
        "coverage": float(is_held[rows].mean()),
        "baseline_mase": mase(test, baseline, rows),
    }


def _by_series(test: Backtest, forecasts: Array, baseline: Array) -> list[dict[str, Any]]:
    """The series with the largest errors come first."""
    panel, counts = test.panel, np.bincount(test.series, minlength=len(test.panel))
    maes = np.bincount(test.series, np.abs(forecasts - test.actual), len(panel)) / counts.clip(1)
    scaled = {"mase": forecasts, "baseline_mase": baseline}
    scaled = {name: test.scaled_errors(each, 1) for name, each in scaled.items()}
    return [
        {
            "series": panel.key_values(series),
            "mae": float(maes[series]),
            **{
                name: None if np.isnan(e[series]) else float(e[series])
                for name, e in scaled.items()
            },
        }
        for series in np.argsort(-maes, kind="stable")[:_MOST_SERIES].tolist()
        if counts[series]
    ]
