"""A request for the next periods: its rows are read, forecast, and laid out as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from plainfit.errors import unusable
from plainfit.prediction.answers import Answers
from plainfit.prediction.disclosure import may_read_past, model_shown
from plainfit.prediction.model_cache import LoadedModel
from plainfit.prediction.predictor import Caller, Options, Predictor
from plainfit.records import Json
from plainfit.tabular.grid import quoted
from plainfit.tabular.policy import Policy
from plainfit.tabular.raw_table import Columns, Records
from plainfit.tabular.recipe import Invalid
from plainfit.tabular.row_reader import Batch, RowReader
from plainfit_models.core.errors import DataWarning, suggestion
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Schema, Value, to_text
from plainfit_models.core.table import Table
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.outlook import Outlook, Question, Wanted, outlook
from plainfit_models.forecasting.ranges import USUAL_LEVEL


@dataclass(frozen=True)
class Request:
    """A row of the `history` that has no target gives future values, as one of `future` does."""

    horizon: int | None = None
    interval: float | None = None
    series: list[Any] | None = None
    history: Records | Columns | None = None
    future: Records | None = None
    prefix: str = ""

    @classmethod
    def from_json(cls, body: Json) -> "Request":
        said = {key: value for key, value in body.items() if value is not None}
        for key in said.keys() & {"history", "future"}:
            said[key] = Records.checked(said[key], key)
        return cls(**said)


class Forecasts(NamedTuple):
    """`rows` has the keys, the time and the known columns, each of one of the `types`."""

    rows: Columns
    types: list[str]
    answers: Answers

    def as_json(self, loaded: LoadedModel, prefix: str) -> Json:
        given, answers = self.rows.values, self.answers
        names = [*given, *answers.column_names(given, prefix)]
        lines = zip(zip(*given.values(), strict=True), answers.rows(), strict=True)
        body = {"model": loaded.name, "version": loaded.version}
        body["forecasts"] = [dict(zip(names, (*row, *own), strict=True)) for row, own in lines]
        return body | ({"ids": answers.ids} if answers.ids else {}) | {"warnings": answers.warnings}


def forecaster_of(loaded: LoadedModel) -> Forecaster:
    if not isinstance(loaded.model, Forecaster):
        detail = (
            f"{loaded.name}@{loaded.version} is a model for {loaded.model.schema.task}. Send its "
            'rows to /predict, or train a version with "forecast": {}.'
        )
        raise unusable("not_a_forecast", detail, "model")
    return loaded.model


def forecast(
    loaded: LoadedModel, request: Request, predictor: Predictor, caller: Caller
) -> Forecasts:
    model, warnings = forecaster_of(model_shown(loaded, caller.role)), list[DataWarning]()
    for rows in (request.history, request.future):
        predictor.check_limits(len(rows or ()))
    history = _read(loaded, request.history, warnings, with_target=True)
    future = _read(loaded, request.future, warnings, with_target=False)
    if history and not future:
        future = history.take(np.isnan(history.y))
    wanted = None if request.series is None else _wanted(loaded, request.series)
    level = request.interval or USUAL_LEVEL

    def admit(rows: int, seconds: float) -> None:
        predictor.check_limits(rows)
        predictor.expect_work(seconds, caller)

    question = Question(request.horizon, level, wanted, history, future, may_read_past(caller.role))
    found = outlook(model, question, admit)
    answers = Answers([], [*found.forecasts.tolist()], warnings + found.warnings)
    answers.intervals, answers.found = found.bounds.tolist(), Predictions(found.forecasts)
    answers.warnings += model.input_warnings(found.table, answers.warnings)
    batch = Batch(found.table, len(found.table), [])
    predictor.announce(loaded, batch, answers, Options(interval=level), caller)
    types = [column.type for column in model.schema.features]
    return Forecasts(_shown(model, found), list(types), answers)


def _shown(model: Forecaster, found: Outlook) -> Columns:
    layout = model.panel.layout
    known = ([*map(column.show, found.table[column.name].tolist())] for column in layout.known)
    values = [*zip(*found.keys, strict=True), *layout.time.shown(found.days), *known]
    return Columns(dict(zip((column.name for column in layout.inputs), values, strict=True)))


def history_reader(loaded: LoadedModel) -> RowReader:
    """It reads the target as one more column."""
    schema = forecaster_of(loaded).schema
    assert schema.target
    with_target = Schema((*schema.features, schema.target), "forecast")
    return RowReader(with_target, loaded.reader.readings, None)


def _read(
    loaded: LoadedModel,
    rows: Records | Columns | None,
    warnings: list[DataWarning],
    with_target: bool,
) -> Table | None:
    """The keys and the time are required. Any other column may be absent, with a warning."""
    if not rows:
        return None
    model = forecaster_of(loaded)
    layout, target = model.panel.layout, model.schema.target
    assert target
    reader = history_reader(loaded) if with_target else loaded.reader
    batch = reader.read(rows, Policy(absent="missing"))
    keys = {column.name for column in layout.keys}
    required = {*keys, *layout.time.names}
    if not layout.known or (isinstance(rows, Records) and with_target):
        required.add(target.name)
    for warning in batch.warnings:
        column, is_absent = warning.get("column"), warning["code"] == "absent_column"
        if is_absent and column in required:
            detail = warning["detail"].removesuffix(" It was taken as missing.")
            raise unusable("absent_column", detail, "history" if with_target else "future")
        if not (column in keys and warning["code"] == "unseen_category"):
            warnings.append(warning)
    table = _with_new_keys(batch, layout.keys)
    return replace(table, target=table[target.name]) if with_target else table


def _with_new_keys(batch: Batch, keys: Sequence[Column]) -> Table:
    """A key that training never saw names a new series, so it becomes a further level."""
    table = batch.table
    features, cells = {c.name: c for c in table.schema.features}, dict(table.columns)
    for key in (key for key in keys if key.name in batch.unseen):
        texts = {row: text.strip() for row, text in batch.unseen[key.name].items()}
        codes = {text: len(key.levels) + i for i, text in enumerate(dict.fromkeys(texts.values()))}
        features[key.name] = replace(key, levels=(*key.levels, *codes))
        missing = len(key.levels) + len(codes)
        cells[key.name] = np.array(
            [
                code if code < len(key.levels) else codes.get(texts.get(row, ""), missing)
                for row, code in zip(table.rows.tolist(), table[key.name].tolist(), strict=True)
            ],
            dtype=np.int32,
        )
    schema = replace(table.schema, features=tuple(features.values()))
    return replace(table, schema=schema, columns=cells)


def _wanted(loaded: LoadedModel, series: list[Any]) -> list[Wanted]:
    """Each is an object of keys and values, or the first key's value alone."""
    keys = {column.name: column for column in forecaster_of(loaded).panel.layout.keys}
    if not keys:
        raise unusable("invalid_parameter", "This model has one series, and no keys.", "series")

    def read(name: str, value: Any) -> Value | None:
        if name not in keys:
            detail = f"{quoted(name)} is no key of the series. {suggestion(name, keys)}"
            raise unusable("unknown_column", detail, "series")
        try:
            cell = loaded.reader.recipes[name].read(value)
        except Invalid as why:
            detail = f"In {quoted(name)}, {quoted(str(value))} {why}."
            raise unusable("invalid_value", detail, "series") from None
        is_unseen = keys[name].type == "categorical" and cell > len(keys[name].levels)
        return to_text(value).strip() if is_unseen else keys[name].show(cell)

    objects = (each if isinstance(each, dict) else {next(iter(keys)): each} for each in series)
    return [{name: read(name, value) for name, value in each.items()} for each in objects]
