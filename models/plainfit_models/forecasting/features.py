"""What a regression is told of a period: its place in the calendar, and the values before it."""

from typing import NamedTuple

import numpy as np

from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.forecasting.layout import Layout
from plainfit_models.forecasting.panel import Panel, Query
from plainfit_models.preprocessing.calendar import calendar_part

_RECENT_LAGS, _BLOCKS, _SEASONAL_LAGS = 4, 4, 6
_LEAST_BLOCK, _LEAST_SCALE_WINDOW = 3, 24
_HOLIDAY_REACH = 10
"""In days. A holiday that is further away than this makes no difference."""
_YEAR = 364
"""In days. Whole weeks, so that a year before is the same weekday."""
_WEEKDAY = Column("weekday", "categorical", tuple(range(7)))
_MONTH = Column("month", "categorical", tuple(range(1, 13)))

Features = dict[str, Array]


class Lags(NamedTuple):
    """Each row's `features` are measured from its `level`, in units of its `scale`."""

    level: Array
    scale: Array
    features: Features


def lags(panel: Panel, query: Query, origins: Array) -> Lags:
    """What each row's series had shown by the end of its origin, and nothing later."""
    calendar, values = panel.layout.calendar, panel.filled
    season, block = calendar.season, max(calendar.season, _LEAST_BLOCK)
    first = panel.offsets[query.series][:, None]
    last = panel.positions(query.series, origins)[:, None]
    steps = (query.periods - origins)[:, None]

    def window_means(totals: Array, ends: Array, length: int) -> Array:
        ends = np.maximum(ends, first)
        starts = np.maximum(ends - length + 1, first)
        before = np.where(starts > first, totals[starts - 1], 0)
        return np.asarray((totals[ends] - before) / (ends - starts + 1))

    def same_phase(offset: Array | int, cycle: int, count: int) -> Array:
        """The latest `count` known periods in the phase of `last + offset`. The oldest repeats."""
        latest = last + offset + cycle * (-offset // cycle)
        available = np.maximum((latest - first) // cycle, 0)
        found = latest - cycle * np.minimum(np.arange(count), available)
        return np.where(found < first, last, found)

    def effects(positions: Array, cycle: int) -> Array:
        """How far each value was from the mean of the known cycle round it."""
        ends = np.minimum(np.maximum(positions + cycle // 2, first + cycle - 1), last)
        return np.asarray(values[positions] - window_means(panel.totals, ends, cycle))

    blocks = window_means(panel.totals, last - block * np.arange(_BLOCKS), block)
    level, seen = blocks[:, :1], last - first + 1
    change = window_means(panel.total_changes, last, max(2 * season, _LEAST_SCALE_WINDOW))
    scale = np.where(change > 0, change, panel.total_changes[last] / seen)
    recent = values[np.maximum(last - np.arange(_RECENT_LAGS), first)]
    amounts = {f"lag {k + 1}": recent[:, k] for k in range(_RECENT_LAGS)}
    amounts |= {f"mean {k} spans before": blocks[:, k] for k in range(1, _BLOCKS)}
    amounts["mean of all"] = (panel.totals[last] / seen)[:, 0]
    amounts = {name: cells - level[:, 0] for name, cells in amounts.items()}
    amounts["drift"] = ((values[last] - values[first]) / np.maximum(seen - 1, 1))[:, 0]
    for cycle in _cycles(panel.layout):
        positions = same_phase(steps, cycle, _SEASONAL_LAGS)
        shown = effects(positions, cycle)
        amounts[f"seasonal lag ({cycle})"] = values[positions[:, 0]] - level[:, 0]
        amounts[f"second seasonal effect ({cycle})"] = shown[:, 1]
        amounts[f"recent seasonal effect ({cycle})"] = shown[:, :3].mean(axis=1)
        amounts[f"mean seasonal effect ({cycle})"] = shown.mean(axis=1)
        for k in range(3):
            earlier = effects(same_phase(-k - cycle, cycle, 3), cycle).mean(axis=1)
            amounts[f"lag {k + 1}, adjusted ({cycle})"] = amounts[f"lag {k + 1}"] - earlier
        half = window_means(panel.totals, last - cycle * np.arange(2), max(cycle // 2, 1))
        amounts[f"rise of half a cycle ({cycle})"] = half[:, 0] - half[:, 1]
    level, scale = level[:, 0], scale[:, 0]
    unit = np.where(scale > 0, scale, 1)
    features = {name: cells / unit for name, cells in amounts.items()}
    features["noise"] = unit / (np.abs(level) + unit)
    for column in panel.layout.known:
        if column.is_number:
            cells, past = query.known[column.name], panel.known[column.name]
            then = past[same_phase(steps, season, 1)[:, 0]]
            lately = window_means(panel.known_totals[column.name], last, block)[:, 0]
            features[f"{column.name}: over its recent mean"] = cells - lately
            features[f"{column.name}: over its seasonal lag"] = cells - then
            features[f"{column.name}: over its lag"] = cells - past[last[:, 0]]
    return Lags(level, scale, features)


def _cycles(layout: Layout) -> list[int]:
    """The lengths, in periods, of the day, week or year that the series may repeat."""
    calendar = layout.calendar
    year = [calendar.season * _YEAR // 7] if calendar.step_days == 1 else []
    return sorted({calendar.season, calendar.cycle, *year} - {1})


def context(panel: Panel, query: Query) -> dict[Column, Array]:
    """What is known ahead: the calendar, holidays, known columns and the series' attributes."""
    layout = panel.layout
    days, step = layout.calendar.dates(query.periods), layout.calendar.step_days
    found = dict[Column, Array]()
    if step < 1:
        found[Column("hour", "numeric")] = calendar_part(days, "hour")
    if step < 7:
        found[_WEEKDAY] = calendar_part(days, "weekday").astype(np.int32)
        found[Column("day of the month", "numeric")] = calendar_part(days, "day_of_month")
    if step < 28:
        found[Column("day of the year", "numeric")] = calendar_part(days, "day_of_year")
    elif step < 365:
        found[_MONTH] = calendar_part(days, "month").astype(np.int32) - 1
    if len(layout.holidays):
        found |= numeric(_holidays(layout, query.periods))
    given = {column: query.known[column.name] for column in layout.known}
    given |= {c: panel.attributes[c.name][query.series] for c in layout.attributes}
    # The quotes keep a user's column apart from a derived one of the same name.
    return found | {Column(f'"{c.name}"', c.type, c.levels): cells for c, cells in given.items()}


def _holidays(layout: Layout, periods: Array) -> Features:
    starts, ends = layout.calendar.bounds(periods)
    days = np.concatenate([[-np.inf], layout.holidays, [np.inf]])
    starts, ends = np.floor(starts), np.ceil(ends)
    earlier, later = days.searchsorted(starts), days.searchsorted(ends)
    return {
        "holidays": (later - earlier).astype(np.float64),
        "days since a holiday": np.minimum(starts - days[earlier - 1], _HOLIDAY_REACH),
        "days until a holiday": np.minimum(days[later] - ends + 1, _HOLIDAY_REACH),
    }


def numeric(features: Features) -> dict[Column, Array]:
    return {Column(name, "numeric"): cells for name, cells in features.items()}


def regression_table(
    columns: dict[Column, Array], target: Array | None = None, weights: Array | None = None
) -> Table:
    schema = Schema(tuple(columns), "regression", Column("scaled target", "numeric"))
    cells = {column.name: each for column, each in columns.items()}
    return Table(schema, cells, np.arange(len(next(iter(cells.values())))), target, weights)
