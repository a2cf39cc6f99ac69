"""Cyclic features for the day, week and year, which wrap round: 23:59 lies next to 00:00."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.preprocessing.calendar import calendar_part

Part = Literal["day_of_year", "month", "weekday", "hour", "hour_of_week"]

SECONDS_A_DAY = 86_400
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_HOURS = tuple(f"{hour:02}:00" for hour in range(24))
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
LEVELS: dict[Part, tuple[str, ...]] = {
    "month": _MONTHS,
    "weekday": _WEEKDAYS,
    "hour": _HOURS,
    "hour_of_week": tuple(f"{day} {hour}" for day in _WEEKDAYS for hour in _HOURS),
}
PERIODS: dict[Part, float] = {"day_of_year": 365.25, "hour": 24}


def part_name(column: Column, part: Part) -> str:
    return f"{column.name} ({part.replace('_', ' ')})"


def position(column: Column, cells: Array, part: Part) -> Array:
    """How far each date or time is into its cycle, counted from 0, with NaN where it is missing."""
    days = cells / SECONDS_A_DAY if column.type == "time" else cells
    if part == "hour_of_week":
        return np.asarray(24 * calendar_part(days, "weekday") + calendar_part(days, "hour"))
    first = 1 if part in ("month", "day_of_year") else 0
    return calendar_part(days, part) - first


def level_codes(column: Column, cells: Array, part: Part) -> Array:
    """Category codes: each cell's index in `LEVELS[part]`, or one past the end if missing."""
    positions = position(column, cells, part)
    return np.where(np.isnan(positions), len(LEVELS[part]), positions).astype(np.int32)


@dataclass(frozen=True)
class Cycle(Stored, kind="cycle"):
    """The terms of a design matrix for one part of a date or a time.

    With a `harmonic` h they are a Fourier pair, the sine and cosine of 2π·h·position / period.
    With none they are an indicator for each of the part's levels. A missing value is all zeros.
    `share` is the part of the target's variance that they explained in training.
    """

    column: Column
    part: Part
    harmonic: int | None = None
    share: float = 0.0

    @property
    def width(self) -> int:
        return 2 if self.harmonic else len(LEVELS[self.part])

    def terms(self) -> list[str]:
        name = part_name(self.column, self.part)
        if self.harmonic:
            return [f"{name} {wave} {self.harmonic}" for wave in ("sine", "cosine")]
        return [f"{name} = {level}" for level in LEVELS[self.part]]

    def waves(self, cells: Array) -> Array:
        """(rows, 2): the sine and the cosine, with NaN for a missing value."""
        assert self.harmonic
        turns = self.harmonic * position(self.column, cells, self.part) / PERIODS[self.part]
        return np.column_stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)])

    def entries(self, cells: Array) -> tuple[Array, Array]:
        """For each row, the indices of the terms that it sets, and their values."""
        if self.harmonic:
            return np.tile([0, 1], (len(cells), 1)), np.nan_to_num(self.waves(cells))
        codes = level_codes(self.column, cells, self.part)[:, None]
        known = codes < self.width
        return np.where(known, codes, 0), known.astype(np.float64)

    def coordinates(self, cells: Array) -> Array:
        """The sine and cosine, or the level's code, for comparing rows column by column.

        A missing value is NaN.
        """
        if self.harmonic:
            return self.waves(cells)
        return np.floor(position(self.column, cells, self.part))[:, None]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.column.type in ("date", "time"), "column")
        checks.require(self.part in (PERIODS if self.harmonic else LEVELS), "part")
