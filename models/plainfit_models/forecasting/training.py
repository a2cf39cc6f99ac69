"""Training a forecast: find the series, test each method on their past, and blend the best."""

import time
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from plainfit_models.algorithms.linear_regression import LinearRegression
from plainfit_models.core.errors import DataWarning, OutOfTime
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.core.usual_inputs import UsualInputs
from plainfit_models.evaluation.scoring import Report
from plainfit_models.forecasting import blending, report
from plainfit_models.forecasting.autoregression import BOOSTING, Autoregression
from plainfit_models.forecasting.backtest import Backtest
from plainfit_models.forecasting.calendar_regression import CalendarRegression
from plainfit_models.forecasting.exponential_smoothing import ExponentialSmoothing
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.harmonic_regression import HarmonicRegression
from plainfit_models.forecasting.intermittent import Intermittent
from plainfit_models.forecasting.method import Method
from plainfit_models.forecasting.options import Options, find_panel
from plainfit_models.forecasting.panel import Panel
from plainfit_models.forecasting.seasonal_naive import SeasonalNaive
from plainfit_models.forecasting.theta import Theta

_BASELINE = SeasonalNaive.name
USUAL_SECONDS, _USABLE_TIME = 60, 0.9
_TESTED_VALUES_A_SECOND, _LEAST_TESTED_SERIES = 2500, 20
_EXAMPLES_A_SECOND, _MOST_EXAMPLES = 4500, 400_000


class Trained(NamedTuple):
    model: Forecaster
    report: Report


def train(
    table: Table,
    options: Options,
    run: Run,
    method: Method | None = None,
    time_limit: float = USUAL_SECONDS,
    origins: int | None = None,
) -> Trained:
    """With no `method`, those that fit in the time limit are blended. The target may have gaps."""
    finish_by = time.monotonic() + _USABLE_TIME * time_limit
    panel = find_panel(table, options, run.warnings)
    test = Backtest.of(_sample(panel, time_limit, run), origins)
    baseline = test.forecasts(SeasonalNaive(), run.child(parallel=True))
    if method:
        methods = {method.name: method}
        tested = {method.name: test.forecasts(method, run.part(0, 0.7))}
    else:
        methods = candidates(panel, time_limit, len(test.folds))
        tested = {_BASELINE: baseline} | _in_time(methods, test, panel, finish_by, run.part(0, 0.7))
        methods[_BASELINE] = SeasonalNaive()
    forecasts, every = np.array(list(tested.values())), np.ones(len(baseline), dtype=bool)
    weights, answers = (
        blending.weigh(test, forecasts, every),
        blending.cross_fitted(test, forecasts),
    )
    if not method:
        _fall_back_to_baseline(test, weights, answers, baseline)
    used = [name for name, column in zip(tested, weights.T, strict=True) if column.any()]
    members = {
        name: methods[name].learn(panel, _fitting(run, index, len(used), traced=bool(method)))
        for index, name in enumerate(used)
    }
    layout, errors = panel.layout, {name: report.mase(test, each) for name, each in tested.items()}
    for name in () if method else tested:
        run.trace(method=name, mase=errors[name])
    model = Forecaster(
        Schema(layout.inputs, "forecast", table.schema.target),
        panel,
        members,
        weights[:, weights.any(axis=0)],
        report.ranges_by_kind(test, answers, every),
        errors,
        _plans(table, panel),
        usual_inputs=UsualInputs.of(table.select([column.name for column in layout.known])),
    )
    found = report.report_of(test, answers, baseline)
    found["warnings"] += _about_score(test, answers, baseline)
    return Trained(model.with_upcoming(), found)


def _plans(table: Table, panel: Panel) -> Table | None:
    layout = panel.layout
    if not layout.known or not (is_open := np.isnan(table.y)).any():
        return None
    columns = {column.name: table[column.name][is_open] for column in layout.inputs}
    return Table(
        Schema(layout.inputs, "forecast", table.schema.target), columns, table.rows[is_open]
    )


def _fitting(run: Run, index: int, count: int, traced: bool) -> Run:
    """The run for one member's last fit. A blend's trace is of its methods, not of their steps."""
    own = run.part(0.7 + 0.3 * index / count, 0.7 + 0.3 * (index + 1) / count)
    return own if traced else replace(own, traced=[], full_trace=False)


def _sample(panel: Panel, time_limit: float, run: Run) -> Panel:
    """As many series as can be tested in the time. One of them reaches the table's last period."""
    share = _TESTED_VALUES_A_SECOND * time_limit / len(panel.values)
    count = max(int(share * len(panel)), _LEAST_TESTED_SERIES)
    if count >= len(panel):
        return panel
    drawn = np.random.default_rng(run.seed).permutation(len(panel))[:count]
    return panel.take(np.union1d(drawn, [panel.ends.argmax()]))


def candidates(panel: Panel, time_limit: float, origins: int) -> dict[str, Method]:
    """Those that suit the series, with the cheap ones first."""
    layout = panel.layout
    examples = int(np.clip(_EXAMPLES_A_SECOND * time_limit / (origins + 1), 1000, _MOST_EXAMPLES))
    linear = Autoregression(learner=LinearRegression(l2=30), by_step=True, examples=2 * examples)
    methods: dict[str, Method] = {
        "theta": Theta(shrink_season=True),
        "linear_autoregression": linear,
    }
    if panel.is_sparse.any():
        methods["intermittent"] = Intermittent()
    has_events = bool(layout.calendar.step_days < 28 or layout.known or len(layout.holidays))
    if has_events:
        methods["harmonic_regression"] = HarmonicRegression()
        methods["calendar_regression"] = CalendarRegression(examples)
    # A median resists outliers, but it is slow to learn rare events, and is zero for sparse demand.
    takes_mean = has_events or panel.is_sparse.mean() > 0.5
    boosting = BOOSTING if takes_mean else replace(BOOSTING, loss="absolute", learning_rate=0.08)
    methods["boosted_autoregression"] = Autoregression(learner=boosting, examples=examples)
    # Each series shows each of the year's weeks too seldom to learn them all alone.
    seasonal: Literal["none"] | None = "none" if 7 <= layout.calendar.step_days < 14 else None
    return methods | {"exponential_smoothing": ExponentialSmoothing(seasonal=seasonal)}


def _in_time(
    methods: dict[str, Method], test: Backtest, panel: Panel, finish_by: float, run: Run
) -> dict[str, Array]:
    """Each method's forecasts, unless testing it would leave no time to fit it and the others."""
    tested, reserved = dict[str, Array](), 0.0
    for index, (name, method) in enumerate(methods.items()):
        run.progress(index / len(methods), f"testing {name}")
        growth = len(panel.values) / len(test.panel.values) if method.fits_each_series else 1
        fit_over_test, started = 1.5 * growth / len(test.folds), time.monotonic()
        deadline = started + (finish_by - reserved - started) / (1 + fit_over_test)
        own = replace(run.child(parallel=True), deadline=min(deadline, run.deadline or deadline))
        try:
            tested[name] = test.forecasts(method, own if tested else run.child(parallel=True))
        except OutOfTime:
            detail = f'There was no time to test {name}. To include it, raise "time_limit".'
            run.warn({"code": "time_limit_reached", "detail": detail})
            continue
        reserved += fit_over_test * (time.monotonic() - started)
    return tested


def _fall_back_to_baseline(test: Backtest, weights: Array, answers: Array, baseline: Array) -> None:
    """Where the blend lost to the first method, the baseline, that takes its place."""
    for index, kind in enumerate(blending.kinds_among(test, test.fold >= 0)):
        if kind.error(test, answers) >= kind.error(test, baseline):
            weights[index] = np.arange(weights.shape[1]) == 0
            answers[kind.rows] = baseline[kind.rows]


def _about_score(test: Backtest, answers: Array, baseline: Array) -> list[DataWarning]:
    whole = blending.Kind(test.fold >= 0, bool(test.is_sparse.mean() > 0.5))
    if whole.error(test, answers) < whole.error(test, baseline):
        return []
    detail = f"The model is no better than always answering {report.repeated(test)}."
    return [{"code": "no_better_than_baseline", "detail": detail}]


def load_kernels() -> None:
    """Call each local method's kernels once, as a real fit would."""
    schema = Schema((Column("day", "date"),), "forecast", Column("y", "numeric"))
    table = Table.of(schema, {"day": range(20), "y": [1, None, *range(2, 20)]})
    panel = find_panel(table, Options(), [])
    for method in (Theta(), Intermittent(), ExponentialSmoothing()):
        method.learn(panel, Run(full_trace=True))
