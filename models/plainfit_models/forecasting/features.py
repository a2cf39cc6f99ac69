"""What a regression is told of a period ahead of time, and the table that it is told in."""

import numpy as np

from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.forecasting.layout import Layout
from plainfit_models.forecasting.panel import Panel, Query
from plainfit_models.preprocessing.calendar import calendar_part

_HOLIDAY_REACH = 10
"""In days. A holiday that is further away than this makes no difference."""
_WEEKDAY = Column("weekday", "categorical", tuple(range(7)))
_MONTH = Column("month", "categorical", tuple(range(1, 13)))

CYCLIC_NUMBERS = {"hour", "day of the month", "day of the year"}
"""Trees can cut these. A line would take them for a trend, which ends when they start again."""

Features = dict[str, Array]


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
        found |= numeric(holiday_features(layout, query.periods))
    given = {column: query.known[column.name] for column in layout.known}
    given |= {c: panel.attributes[c.name][query.series] for c in layout.attributes}
    # The quotes keep a user's column apart from a derived one of the same name.
    return found | {Column(f'"{c.name}"', c.type, c.levels): cells for c, cells in given.items()}


def holiday_features(layout: Layout, periods: Array) -> Features:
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
