"""The columns that hold a series' time, read as moments and written back from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.schema import Column, Value, to_text
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.evaluation import time_columns
from plainfit_models.preprocessing.calendar import calendar_part

_FIRST_YEAR, _LAST_YEAR, _YEARS_AHEAD = 1500, 2200, 50


@dataclass(frozen=True, eq=False)
class TimeAxis(Stored, kind="time_axis"):
    """A date and any time of day, or a year and its parts. Each column has one of the `units`."""

    columns: tuple[Column, ...]
    units: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, names: tuple[str, ...]) -> Self:
        columns = {column.name: column for column in table.schema.features}
        return cls(tuple(columns[name] for name in names), time_columns.units_of(table, names))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def days(self, table: Table) -> Array:
        return time_columns.days(table, self.names, self.units)

    def cells(self, days: Array) -> dict[str, Array]:
        """These moments as a table holds them."""
        found = {}
        for column, unit in zip(self.columns, self.units, strict=True):
            cells = self._figures(days, unit)
            if not column.is_number:
                numbers = np.array(time_columns.level_numbers(column))
                matches = np.column_stack([cells[:, None] == numbers, np.ones(len(cells), bool)])
                cells = matches.argmax(axis=1).astype(np.int32)
            found[column.name] = cells
        return found

    def shown(self, days: Array) -> list[list[Value | None]]:
        """For each column, the values that name these moments as the table did."""
        moments, index = np.unique(days, return_inverse=True)
        columns = []
        for column, unit in zip(self.columns, self.units, strict=True):
            values = _shown(column, self._figures(moments, unit))
            columns.append([values[each] for each in index.tolist()])
        return columns

    def _figures(self, days: Array, unit: str) -> Array:
        if unit == "date":
            return np.floor(days) if "time" in self.units else days
        if unit == "time":
            return np.asarray(np.round(days % 1 * 86_400))
        if "week" in self.units:  # ISO 8601 gives a week to the year of its Thursday.
            days = days + 3 - calendar_part(days, "weekday")
        if unit == "year":
            years = np.floor(days).astype("datetime64[D]").astype("datetime64[Y]")
            return years.astype(np.int64) + 1970.0
        if unit == "week":
            return np.ceil(calendar_part(days, "day_of_year") / 7)
        if unit == "day":
            return calendar_part(days, "day_of_month")
        return np.ceil(calendar_part(days, "month") / (3 if unit == "quarter" else 1))


def _shown(column: Column, figures: Array) -> list[Value | None]:
    if column.is_number:
        return [column.show(figure) for figure in figures]
    levels = dict(zip(time_columns.level_numbers(column), column.levels, strict=True))
    return [levels.get(figure, int(figure)) for figure in figures.tolist()]


def are_years(numbers: Sequence[float]) -> bool:
    return len(numbers) > 0 and all(_FIRST_YEAR <= each <= _LAST_YEAR for each in numbers)


def with_later_years(column: Column, cells: Array) -> tuple[Column, Array]:
    """A category of years such as "FY2024" gains the years to come, so that they can be named."""
    if not are_years(years := time_columns.level_numbers(column)):
        return column, cells
    last = int(max(years))
    prefix = to_text(column.levels[years.index(last)]).removesuffix(str(last))
    later = [f"{prefix}{last + ahead}" for ahead in range(1, _YEARS_AHEAD + 1)]
    codes = np.where(cells < len(years), cells, cells + len(later))
    return replace(column, levels=(*column.levels, *later)), codes
