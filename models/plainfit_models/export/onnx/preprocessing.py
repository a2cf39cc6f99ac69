"""Calendar parts, compression and the design matrix, inside a graph."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.table import LARGEST_NUMBER, Array
from plainfit_models.export.onnx.graph import Graph, Tensor
from plainfit_models.preprocessing import calendar
from plainfit_models.preprocessing.calendar import CalendarPart
from plainfit_models.preprocessing.compression import Compression
from plainfit_models.preprocessing.cycles import LEVELS, PERIODS, SECONDS_A_DAY, Cycle, Part
from plainfit_models.preprocessing.date_parts import DatePart
from plainfit_models.preprocessing.design_matrix import DesignMatrix

_FURTHEST_DAY = 10**7
_DAYS_FROM_1_AD_TO_1970 = 719_162
_DAYS_IN_400_YEARS, _DAYS_IN_100_YEARS, _DAYS_IN_4_YEARS = 146_097, 36_524, 1461


@dataclass(frozen=True)
class Rows:
    """Each column as a (rows, 1) tensor of what a `Table` holds: doubles, or levels' codes."""

    graph: Graph
    columns: dict[str, Tensor]

    def __getitem__(self, name: str) -> Tensor:
        return self.columns[name]

    def with_columns(self, more: dict[str, Tensor]) -> Self:
        return replace(self, columns=self.columns | more)

    def repeated(self, values: Array) -> Tensor:
        """The same values for every row."""
        shape = next(iter(self.columns.values())).op("Shape")
        return self.graph.op("Expand", values.astype(np.float64)[None], shape)


def calendar_part(days: Tensor, part: CalendarPart) -> Tensor:
    known = days.filled(0).op("Clip", -_FURTHEST_DAY, _FURTHEST_DAY)
    seconds = (known * SECONDS_A_DAY).op("Round")
    whole_days = seconds // SECONDS_A_DAY
    if part == "hour":
        found = (seconds - whole_days * SECONDS_A_DAY) / 3600
    elif part == "weekday":
        found = (whole_days + 3) % 7
    else:
        elapsed, is_leap = _day_of_year(whole_days)
        index = (elapsed + is_leap * 365).as_index()
        found = index.look_up(_in_common_and_leap_year(part)[:, None])
    return found.filled(np.nan, where_missing=days)


def _day_of_year(whole_days: Tensor) -> tuple[Tensor, Tensor]:
    """The days since 1 January, and 1 in a leap year, by the Gregorian calendar's cycles."""
    day = (whole_days + _DAYS_FROM_1_AD_TO_1970) % _DAYS_IN_400_YEARS
    century = (day // _DAYS_IN_100_YEARS).op("Min", 3)
    day -= century * _DAYS_IN_100_YEARS
    four_years = day // _DAYS_IN_4_YEARS
    day -= four_years * _DAYS_IN_4_YEARS
    year = (day // 365).op("Min", 3)
    skips_leap = four_years.op("Equal", 24).op("And", century.op("Less", 3))
    is_leap = year.op("Equal", 3).op("And", skips_leap.op("Not"))
    return day - year * 365, is_leap.as_double()


def _in_common_and_leap_year(part: CalendarPart) -> Array:
    days = np.arange("1971", "1973", dtype="datetime64[D]").astype(np.float64)
    return calendar.calendar_part(days, part)


def _position(column: Column, cells: Tensor, part: Part) -> Tensor:
    days = cells / SECONDS_A_DAY if column.type == "time" else cells
    if part == "hour_of_week":
        return calendar_part(days, "weekday") * 24 + calendar_part(days, "hour")
    found = calendar_part(days, part)
    return found - 1 if part in ("month", "day_of_year") else found


def _level_codes(column: Column, cells: Tensor, part: Part) -> Tensor:
    return _position(column, cells, part).filled(len(LEVELS[part])).as_index()


def date_part(part: DatePart, rows: Rows) -> Tensor:
    days = rows[part.date.name]
    if not part.column.is_number:
        return _level_codes(part.date, days, part.part)
    assert part.part != "hour_of_week"
    values = calendar_part(days, part.part)
    return (values * 3600).op("Round") if part.part == "hour" else values


def compressed(compression: Compression, rows: Rows) -> Rows:
    """ONNX Runtime's Asinh takes no doubles, so it is sign(x)·ln(|x| + √(x² + 1))."""
    columns = {}
    for name, centre in compression.centres.items():
        x = (rows[name] - centre) / max(compression.spreads[name], 1e-100)
        size = x.op("Abs")
        root = size.op("Greater", 1e100).where(size, (size * size + 1).op("Sqrt"))
        logarithm = (size + root).op("Log")
        columns[name] = x.op("Less", 0).where(logarithm.op("Neg"), logarithm)
    return rows.with_columns(columns)


def scaled_numbers(design: DesignMatrix, rows: Rows) -> Tensor:
    """The numeric terms, of which there must be some."""
    numbers = rows.graph.beside([rows[column.name] for column in design.number_columns])
    scaled = (numbers.filled(design.means) - design.shifts) / design.spreads
    return scaled.op("Clip", -LARGEST_NUMBER, LARGEST_NUMBER)


def design_times(design: DesignMatrix, rows: Rows, weights: Array, offsets: Array) -> Tensor:
    """The design matrix times `weights`, plus `offsets`. A level looks its row of weights up."""
    weights, total = weights.astype(np.float64), rows.repeated(offsets)
    if design.number_columns:
        total += scaled_numbers(design, rows) @ weights[: len(design.means)]
    for column in design.schema.categories:
        total += rows[column.name].look_up(_with_missing(weights[design.spans[column.name]]))
    for cycle, span in design.cycle_spans:
        cells = rows[cycle.column.name]
        if cycle.harmonic:
            total += _waves(cycle, cells) @ weights[span]
        else:
            codes = _level_codes(cycle.column, cells, cycle.part)
            total += codes.look_up(_with_missing(weights[span]))
    return total


def _with_missing(weights: Array) -> Array:
    return np.vstack([weights, np.zeros(weights.shape[1])])


def _waves(cycle: Cycle, cells: Tensor) -> Tensor:
    turns = _position(cycle.column, cells, cycle.part) * cycle.harmonic / PERIODS[cycle.part]
    angle = turns.filled(0) * (2 * math.pi)
    cosine = (angle + math.pi / 2).op("Sin")  # Older ONNX Runtimes have no Cos for doubles.
    return cells.graph.beside([angle.op("Sin"), cosine]).filled(0, where_missing=cells)
