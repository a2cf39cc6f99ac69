"""What a user may say of a forecast, and finding from the table whatever was not said."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from plainfit_models.core.errors import DataWarning, Refusal
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation.series import key_codes, series_keys
from plainfit_models.evaluation.time_columns import find_times
from plainfit_models.forecasting import assembling
from plainfit_models.forecasting.calendar import calendar_of, keeps_to_days_of_month, usual_step
from plainfit_models.forecasting.layout import LONGEST_HORIZON, Absent, Combine, Layout
from plainfit_models.forecasting.panel import Panel
from plainfit_models.forecasting.public_holidays import holiday_dates
from plainfit_models.forecasting.time_axis import TimeAxis, are_years
from plainfit_models.trees.inputs import MOST_LEVELS

Step = Literal["hour", "day", "week", "month", "quarter", "year"]
_STEP_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.2}
_HORIZON_WITHOUT_SEASON = 3
_MOST_ATTRIBUTES = 20
MOST_KNOWN = 50


@dataclass(frozen=True)
class Options:
    """The `forecast` of a training request. None means "find it".

    A horizon that is found is a season, or the `share_ahead` of the table's periods if longer.
    """

    horizon: int | None = None
    time: tuple[str, ...] | None = None
    keys: tuple[str, ...] | None = None
    known: tuple[str, ...] = ()
    country: str | None = None
    absent: Absent | None = None
    combine: Combine | None = None
    step: Step | None = None
    share_ahead: float = 0

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> Self:
        said = {key: value for key, value in given.items() if value is not None}
        for key in said.keys() & {"time", "keys", "known"}:
            names = [said[key]] if isinstance(said[key], str) else said[key]
            said[key] = tuple(dict.fromkeys(names))
        return cls(**said)

    def resolved(self, layout: Layout) -> dict[str, Any]:
        """As a request would give them, with all that was found."""
        found = {
            "horizon": layout.horizon,
            "time": layout.time.names,
            "keys": [column.name for column in layout.keys],
            "known": [column.name for column in layout.known],
            "absent": layout.absent,
        }
        said = {"country": self.country, "combine": self.combine, "step": self.step}
        return found | {key: value for key, value in said.items() if value}


def find_panel(table: Table, options: Options, warnings: list[DataWarning]) -> Panel:
    """The table's series. A column that is neither known nor constant in each is never read."""
    time = _time(table, options)
    table = assembling.dated_rows(table, time, warnings)
    days = time.days(table)
    if np.isnan(table.y).all():
        raise Refusal("too_few_rows", "No row has both a time and a target.", "dataset")
    columns = {c.name: c for c in table.schema.features if c.name not in time.names}
    others = table.select(columns.keys() - set(options.known))
    keys = options.keys if options.keys is not None else _keys(others, days)
    series = key_codes(table, keys)
    row_step = usual_step(series, days)
    if not options.step and keeps_to_days_of_month(days, row_step):
        detail = (
            "The dates fall on the same few days of each month, such as the 1st and the 15th, so "
            'they have no even step. Train with "step": "month", and "combine": "sum" or "mean".'
        )
        raise Refusal("invalid_parameter", detail, "forecast.step")
    calendar = calendar_of(days, _STEP_DAYS[options.step] if options.step else row_step)
    usual_horizon = max(
        calendar.season if calendar.season > 1 else _HORIZON_WITHOUT_SEASON,
        round(options.share_ahead * len(np.unique(calendar.periods(days)))),
    )
    known = tuple(columns[n] for n in options.known if n in columns and n not in keys)
    layout = Layout(
        time=time,
        keys=tuple(columns[name] for name in keys),
        known=known,
        attributes=_attributes(others, keys),
        calendar=calendar,
        holidays=holiday_dates(options.country, days) if options.country else np.zeros(0),
        horizon=options.horizon or min(usual_horizon, LONGEST_HORIZON),
        absent=options.absent or "unknown",
        combine=options.combine,
        row_gap=math.ceil(row_step),
        relative=tuple(
            c.name for c in known if c.type == "numeric" and not (table[c.name] <= 0).any()
        ),
    )
    rows = assembling.period_rows(table, layout, warnings)
    if options.absent is None and rows.count_absent() and _is_zero_likely(rows, layout):
        layout = replace(layout, absent="zero")
    if count := rows.count_absent():
        warnings.append(_about_absent(count, layout))
    return assembling.panel_of(rows, layout)


def _keys(table: Table, days: Array) -> tuple[str, ...]:
    """Rows with no target may repeat a period, so that no columns tell all the rows apart."""
    if (keys := series_keys(table, days)) is None and (is_blank := np.isnan(table.y)).any():
        keys = series_keys(table.take(~is_blank), days[~is_blank])
    return keys or ()


def _time(table: Table, options: Options) -> TimeAxis:
    """Of several dates, such as a sale's and a shop's opening, the one that changes the most."""
    if options.time:
        axis = TimeAxis.of(table, options.time)
        first, *parts = (column.type for column in axis.columns)
        is_date = first == "date" and parts in ([], ["time"])
        if is_date or ({first, *parts} <= {"numeric", "categorical"} and _are_years(axis, table)):
            return axis
        detail = (
            'The "time" must be a column of dates or years, or a year and its quarter, month or '
            'week. To have a column read as dates, upload the file with "types".'
        )
        raise Refusal("invalid_parameter", detail, "forecast.time")
    candidates = table.select({c.name for c in table.schema.features} - set(options.keys or ()))
    if not (axes := [TimeAxis.of(table, names) for names in find_times(candidates)]):
        raise no_time()
    return max(axes, key=lambda axis: len(np.unique(axis.days(table))))


def no_time() -> Refusal:
    detail = (
        "A forecast needs a column of dates or years, and none was found. Name it in "
        '"forecast.time". If the periods run across the top of the sheet, upload it with "unpivot".'
    )
    return Refusal("no_time", detail, "forecast.time")


def _are_years(axis: TimeAxis, table: Table) -> bool:
    days = axis.days(table)
    return are_years(np.unique(1970 + days[~np.isnan(days)] // 365.25).tolist())


def varying_columns(table: Table, keys: Sequence[str]) -> list[str]:
    """The columns that change within some series."""
    series = key_codes(table, keys)
    first_rows = np.unique(series, return_index=True)[1][series]
    return [
        column.name
        for column in table.schema.features
        for cells in [table[column.name]]
        if not np.array_equal(cells, cells[first_rows], equal_nan=column.is_number)
    ]


def _attributes(table: Table, keys: Sequence[str]) -> tuple[Column, ...]:
    """The columns that differ between series and never within one, if a regression can use them."""
    names = set(varying_columns(table, ())) - set(varying_columns(table, keys))
    usable = (c for c in table.schema.features if c.type in ("numeric", "categorical"))
    attributes = [c for c in usable if c.name in names and len(c.levels) <= MOST_LEVELS]
    return tuple(attributes[:_MOST_ATTRIBUTES])


def _is_zero_likely(rows: assembling.PeriodRows, layout: Layout) -> bool:
    """Whether rows seem to have been written only when there was something to count.

    That is so of orders. Otherwise no row may be zero, and most of the gaps must be in series that
    come within half their usual deviation of zero.
    """
    if layout.combine == "sum":
        return True
    if np.nanmin(rows.values) <= 0:
        return False
    panel = assembling.panel_of(rows, layout)
    least = np.fmin.reduceat(panel.values, panel.offsets[:-1])
    spreads = panel.means(
        np.abs(panel.values - np.repeat(panel.means(panel.values), panel.lengths))
    )
    is_count = not np.any(rows.values % 1 > 0)
    is_near_zero = (least <= spreads / 2) | (is_count & (least == 1))
    gaps = np.add.reduceat(np.isnan(panel.values), panel.offsets[:-1], dtype=np.int64)
    return bool(gaps[is_near_zero].sum() > gaps.sum() / 2)


def _about_absent(count: int, layout: Layout) -> DataWarning:
    other = "unknown" if layout.absent == "zero" else "zero"
    detail = (
        f"{count:,} of the series' periods have no row, and were taken as {layout.absent}. If they "
        f'mean {other}, set "absent" to "{other}".'
    )
    return {"code": "absent_periods", "detail": detail, "count": count}
