"""The next periods of a model's series, moved on by any newer rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plainfit_models.core.errors import DataWarning, Refusal, suggestion
from plainfit_models.core.integrity import are_dates
from plainfit_models.core.schema import Value, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.forecasting import assembling
from plainfit_models.forecasting.forecaster import Forecaster
from plainfit_models.forecasting.panel import Key, Panel, Query
from plainfit_models.forecasting.ranges import USUAL_LEVEL

Wanted = Mapping[str, Value | None]
"""The values of some or all of the keys. It names every series that has them."""

_MOST_NEWER_VALUES = 2_000_000
_SECONDS_A_ROW, _SECONDS_A_REFITTED_VALUE = 2e-5, 3e-5


@dataclass(frozen=True)
class Question:
    """`history` has the model's columns and a target, and `future` has the columns alone.

    A key of theirs may have further levels, after the model's own, for new series. Unless it
    `may_correct` the model's values, the history counts only after each series' end.
    """

    horizon: int | None = None
    level: float = USUAL_LEVEL
    wanted: Sequence[Wanted] | None = None
    history: Table | None = None
    future: Table | None = None
    may_correct: bool = True


class Outlook(NamedTuple):
    """One row for each series and period. `table` has them as the model would be asked them."""

    keys: list[Key]
    days: Array
    table: Table
    forecasts: Array
    bounds: Array
    warnings: list[DataWarning]


Admit = Callable[[int, float], None]
"""Is told the rows to come and about how many seconds they will take, and may refuse them."""


def outlook(model: Forecaster, question: Question, admit: Admit = lambda *_: None) -> Outlook:
    panel, warnings = model.panel, list[DataWarning]()
    horizon = question.horizon or panel.layout.horizon
    newer = _newer_panel(panel, question, warnings)
    own, moved = _choose(panel, newer, question.wanted, warnings)
    rows = (len(own) + len(moved)) * horizon
    refitted = int(newer.lengths[moved].sum()) if newer else 0
    admit(rows, _SECONDS_A_ROW * rows + _SECONDS_A_REFITTED_VALUE * refitted)
    parts = []
    if newer and len(moved):
        newer = newer.take(moved)
        parts.append((model.moved_to(newer), np.arange(len(newer)), newer.ends))
    if len(own):
        parts.append((model, own, panel.origins[own]))
    found = [_periods_after(*part, horizon, question) for part in parts]
    if horizon > panel.layout.horizon:
        detail = (
            f"The model was made and tested for {panel.layout.horizon} steps ahead. For more, "
            'train it with a longer "horizon".'
        )
        warnings.append({"code": "beyond_horizon", "detail": detail})
    return _joined(found, warnings)


def _newer_panel(panel: Panel, question: Question, warnings: list[DataWarning]) -> Panel | None:
    if (history := question.history) is None or np.isnan(history.y).all():
        return None
    history = assembling.dated_rows(history.take(~np.isnan(history.y)), panel.layout.time, warnings)
    rows = assembling.period_rows(history, panel.layout, warnings)
    first_sent = int(rows.periods.min())
    if (skipped := first_sent - panel.last_period - 1) > 0 and any(
        key in panel.index_of_key for key in rows.keys
    ):
        detail = (
            f"Training ended at {panel.layout.period_name(panel.last_period)}, and the history "
            f"starts {skipped + 1:,} periods later. Those between were taken as unknown. A request "
            "needs all the rows since training, because none is remembered."
        )
        warnings.append({"code": "gap_in_history", "detail": detail, "count": skipped})
    if not question.may_correct:
        rows = _after_their_ends(panel, rows, warnings)
    return assembling.with_newer(panel, rows, first_sent, _MOST_NEWER_VALUES)


def _after_their_ends(
    panel: Panel, rows: assembling.PeriodRows, warnings: list[DataWarning]
) -> assembling.PeriodRows:
    indices = np.array([panel.index_of_key.get(key, -1) for key in rows.keys])[rows.series]
    is_past = (indices >= 0) & (rows.periods <= panel.ends[indices])
    if count := int(is_past.sum()):
        detail = (
            f"{count:,} of the history's periods are not after their series' end in training, and "
            "were ignored. Correcting the past takes a key with a higher role."
        )
        warnings.append({"code": "past_ignored", "detail": detail, "count": count})
    return rows.take(~is_past)


def _choose(
    panel: Panel, newer: Panel | None, wanted: Sequence[Wanted] | None, warnings: list[DataWarning]
) -> tuple[Array, Array]:
    """The series to forecast from the model's own panel, and those from the newer one."""
    own = np.arange(len(panel))
    moved = np.arange(len(newer) if newer else 0)
    if wanted is not None:
        own, moved = _named([panel, newer], wanted)
    if newer:
        own = own[[panel.keys[index] not in newer.index_of_key for index in own.tolist()]]
        unseen = [i for i in moved.tolist() if newer.keys[i] not in panel.index_of_key]
        warnings += _about(newer, unseen, "were not seen in training", code="new_series")
    if wanted is None:
        why = 'have stopped, and were left out. To forecast one, name it in "series"'
        warnings += _about(panel, own[panel.has_stopped[own]].tolist(), why, code="stopped_series")
        own = own[~panel.has_stopped[own]]
    if newer and newer.last_period > panel.last_period:
        why = "have no newer rows, so their forecasts start where training ended"
        warnings += _about(panel, own.tolist(), why, code="no_newer_rows")
    return own, moved


def _named(panels: Sequence[Panel | None], wanted: Sequence[Wanted]) -> list[Array]:
    """For each panel, the series that are wanted. Each of `wanted` must name at least one."""
    found = [set[int]() for _ in panels]
    for values in wanted:
        matches = [panel.series_with(values) if panel else [] for panel in panels]
        if not any(matches):
            assert panels[0]
            name = ", ".join(
                "(none)" if each is None else to_text(each) for each in values.values()
            )
            nearest = suggestion(name, map(panels[0].name, range(min(len(panels[0]), 1000))))
            detail = f'There is no series "{name[:200]}". {nearest} A new one needs its "history".'
            raise Refusal("unknown_series", detail, "series")
        for indices, more in zip(found, matches, strict=True):
            indices.update(more)
    return [np.array(sorted(indices), dtype=np.int64) for indices in found]


def _about(panel: Panel, series: list[int], what: str, code: str) -> list[DataWarning]:
    if not series:
        return []
    detail = f'{len(series):,} of the series, such as "{panel.name(series[0])[:200]}", {what}.'
    return [{"code": code, "detail": detail, "count": len(series)}]


def _periods_after(
    model: Forecaster, series: Array, origins: Array, horizon: int, question: Question
) -> Outlook:
    panel, layout = model.panel, model.panel.layout
    periods = (origins[:, None] + np.arange(1, horizon + 1)).ravel()
    if not are_dates(days := layout.calendar.dates(periods)):
        raise Refusal("invalid_parameter", "The forecast would pass the year 9999.", "horizon")
    query = Query(series.repeat(horizon), periods, {})
    blank = Table(model.schema, {}, np.arange(len(periods)))
    known = {column.name: blank.blank(column)[column.name] for column in layout.known}
    for future in (model.plans, question.future) if known else ():
        _fill_in(known, panel, query, future)
    warnings = [
        _about_assumed(column.name, count)
        for column in layout.known
        if (count := int((~assembling.is_given(column, known[column.name])).sum()))
    ]
    query = model.completed(query._replace(known=known))
    forecasts = model.forecast(query)
    columns = {name: cells[query.series] for name, cells in panel.key_cells.items()}
    table = Table(model.schema, columns | layout.time.cells(days) | query.known, blank.rows)
    keys = [panel.keys[index] for index in query.series.tolist()]
    bounds = model.bounds(query, forecasts, question.level)
    return Outlook(keys, days, table, forecasts, bounds, warnings)


def _fill_in(known: dict[str, Array], panel: Panel, query: Query, future: Table | None) -> None:
    """Put the future's values into `known`, at the query's rows that they are for."""
    layout = panel.layout
    if future is None or not len(future := future.take(~np.isnan(layout.time.days(future)))):
        return
    future = future.take(~layout.calendar.is_closed(layout.time.days(future)))
    keys, _, key_of_row = assembling.keys_of(future, layout)
    series = np.array([panel.index_of_key.get(key, -1) for key in keys])[key_of_row]
    periods = layout.calendar.periods(layout.time.days(future))
    cells = zip(query.series.tolist(), query.periods.tolist(), strict=True)
    row_of = {cell: row for row, cell in enumerate(cells)}
    asked = zip(series.tolist(), periods.tolist(), strict=True)
    rows = np.array([row_of.get(cell, -1) for cell in asked], dtype=np.int64)
    for column in layout.known:
        given = (rows >= 0) & assembling.is_given(column, future[column.name])
        values, targets = future[column.name][given], rows[given]
        if column.is_number:  # Rows that share a period count by their mean, as in training.
            values = np.bincount(targets, values)[targets] / np.bincount(targets)[targets]
        known[column.name][targets] = values


def _about_assumed(name: str, count: int) -> DataWarning:
    detail = (
        f'No "{name}" was given for some periods, so each series\' recent median was assumed. '
        'Send its values in "future".'
    )
    return {"code": "assumed_future", "detail": detail, "column": name, "count": count}


def _joined(parts: list[Outlook], warnings: list[DataWarning]) -> Outlook:
    first = parts[0]
    if len(parts) == 1:
        return first._replace(warnings=warnings + first.warnings)
    keys = [key for part in parts for key in part.keys]
    columns = {
        name: np.concatenate([part.table[name] for part in parts]) for name in first.table.columns
    }
    assumed = {each["column"]: each for part in parts for each in part.warnings}
    return Outlook(
        keys,
        np.concatenate([part.days for part in parts]),
        replace(first.table, columns=columns, rows=np.arange(len(keys))),
        np.concatenate([part.forecasts for part in parts]),
        np.concatenate([part.bounds for part in parts]),
        [*warnings, *assumed.values()],
    )
