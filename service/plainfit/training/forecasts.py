"""The part of a training job that makes a forecast, whether it was asked for or found fitting."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plainfit.datasets.labelled_rows import rows_with_target
from plainfit.datasets.storage import StoredRows
from plainfit.jobs.context import JobContext
from plainfit.records import Dataset, Json
from plainfit.tabular.grid import quoted
from plainfit.training.forecast_request import resolve_forecast
from plainfit.training.spec import Evaluate, TrainingRequest
from plainfit.training.tables import column_of
from plainfit_models import catalog
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Table
from plainfit_models.evaluation.plan import PERIOD_SHARE
from plainfit_models.evaluation.report import Trained
from plainfit_models.forecasting import training
from plainfit_models.forecasting.assembling import latest_outcomes
from plainfit_models.forecasting.layout import Layout
from plainfit_models.forecasting.method import Method
from plainfit_models.forecasting.options import MOST_KNOWN, Options, varying_columns
from plainfit_models.forecasting.time_axis import with_later_years
from plainfit_models.warming import FOR_FORECASTS, warm


class Fitted(NamedTuple):
    """The `request` has every guess resolved, and the `table` has the rows that were learned."""

    request: TrainingRequest
    table: Table
    trained: Trained


def as_forecast(request: TrainingRequest, asked: TrainingRequest, table: Table) -> TrainingRequest:
    """The request as a forecast, if `auto` was given a series and nothing that a forecast lacks.

    Its other columns are known, so that the model is asked the same rows as a regression would be.
    """
    structure = request.structure
    is_open = asked.task is None and asked.evaluate == Evaluate() and not asked.params.get("metric")
    is_plain = not (request.weight or request.exposure or table.schema.texts)
    if not (request.algorithm == "auto" and structure.is_series and is_open and is_plain):
        return request
    time_and_keys = {*structure.time, *(structure.keys or ())}
    if not time_and_keys <= table.columns.keys():
        return request
    varying = varying_columns(table, structure.keys or ())
    if len(known := [name for name in varying if name not in time_and_keys]) > MOST_KNOWN:
        return request
    forecast = {"time": [*structure.time], "keys": [*(structure.keys or ())], "known": known}
    return replace(
        request, task="forecast", forecast=forecast | {"combine": "mean"}, evaluate=Evaluate()
    )


def fit(
    job: JobContext,
    dataset: Dataset,
    stored: StoredRows,
    request: TrainingRequest,
    asked: TrainingRequest,
) -> Fitted:
    run = job.run
    learner = catalog.parse({"algorithm": request.algorithm, "params": request.params})
    request, outline = resolve_forecast(dataset, request, learner)
    table, options = _table(stored, outline, run), Options.from_json(request.forecast or {})
    if job.is_log(dataset["id"]) and options.time and options.keys is not None:
        table = latest_outcomes(table, [*options.time, *options.keys])
    is_unasked = asked.forecast is None and asked.task is None and request.algorithm == "auto"
    if is_unasked:  # It is then tested as far ahead as any other model of these rows would be.
        options = replace(options, share_ahead=PERIOD_SHARE)
    run.progress(0, "compiling the kernels")  # Compiling would use the time limit up.
    warm(FOR_FORECASTS)
    run.seed, run.full_trace, started = request.seed, request.trace == "full", time.perf_counter()
    model, report = training.train(
        table,
        options,
        run,
        method=learner if isinstance(learner, Method) else None,
        time_limit=request.params.get("time_limit", training.USUAL_SECONDS),
        origins=request.evaluate.folds,
    )
    layout = model.panel.layout
    features = list(dict.fromkeys(each.name for each in (*layout.inputs, *layout.attributes)))
    if is_unasked:
        run.warn(_about_series(options))
    else:
        run.warnings += _about_unused(table, features, layout.calendar.step_name)
    request = replace(
        request,
        features=features,
        types={name: kind for name, kind in request.types.items() if name in features},
        forecast=options.resolved(layout),
    )
    report |= _question(layout)
    shown = None if request.evaluate.method == "none" else report
    rows = replace(table.select([column.name for column in layout.inputs]), schema=model.schema)
    trained = Trained(model, time.perf_counter() - started, shown, None)
    return Fitted(request, rows_with_target(rows, run.warnings), trained)


def _table(stored: StoredRows, outline: Schema, run: Run) -> Table:
    """Rows with no target stay, since a blank is not the same as an absent period."""
    assert outline.target
    found = list[DataWarning]()
    features = [with_later_years(*column_of(stored, column, found)) for column in outline.features]
    target, values = column_of(stored, outline.target, found)
    for warning in found:
        run.warn(warning)
    schema = Schema(tuple(column for column, _ in features), "forecast", target)
    cells = {column.name: cells for column, cells in features}
    return Table(schema, cells, np.arange(len(values)), values)


def _question(layout: Layout) -> Json:
    time, step = layout.time.names, layout.calendar.step_name
    step = step if step[0].isdigit() else f"one {step}"
    ahead = f"up to {layout.horizon:,} periods" if layout.horizon > 1 else "one period"
    return {
        "order_by": time[0] if len(time) == 1 else time,
        "group": None,
        "question": f"The score is for forecasts {ahead} ahead, where a period is {step}.",
    }


def _about_series(options: Options) -> DataWarning:
    time = options.time or ()
    names = " and ".join(map(quoted, (*time, *(options.keys or ()))))
    detail = (
        f"There is one row for each {names}, so this is a time series, and the model forecasts "
        'it. For a model that does not use the latest values, set "task" to "regression".'
    )
    return {"code": "time_series", "detail": detail, "column": time[0]}


def _about_unused(table: Table, used: list[str], step: str) -> list[DataWarning]:
    unused = [name for name in varying_columns(table, ()) if name not in used]
    if not unused:
        return []
    detail = (
        f"{', '.join(map(quoted, unused[:10]))}{' and others' * (len(unused) > 10)} went unused. "
        f'If you will know a column for each {step} ahead, as you may a price, name it in "known".'
    )
    return [{"code": "column_left_out", "detail": detail, "column": unused[0]}]
