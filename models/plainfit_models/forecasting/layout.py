"""What each column is to a table's series, and how its rows become periods."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array
from plainfit_models.forecasting.calendar import Calendar
from plainfit_models.forecasting.time_axis import TimeAxis

Absent = Literal["zero", "unknown"]
"""What a period without a row means."""
Combine = Literal["sum", "mean"]
"""How the rows of one series in one period become one value."""

LONGEST_HORIZON = 2000


@dataclass(frozen=True, eq=False)
class Layout(Stored, kind="series_layout"):
    """`keys` name a series, and `attributes` are columns that never change within one.

    The caller gives the future values of the `known` columns. `holidays` are days since 1970, in
    order. `horizon` is the number of steps ahead that the model is made for. `row_gap` is the
    usual number of days between the rows that are combined. A `relative` known column is always
    positive, as a price is, so its changes are measured as shares.
    """

    time: TimeAxis
    keys: tuple[Column, ...]
    known: tuple[Column, ...]
    attributes: tuple[Column, ...]
    calendar: Calendar
    holidays: Array
    horizon: int
    absent: Absent
    combine: Combine | None
    row_gap: float
    relative: tuple[str, ...]

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The columns of a row to predict."""
        return (*self.keys, *self.time.columns, *self.known)

    def change(self, name: str, cells: Array, reference: Array) -> Array:
        """How far a known column is from a reference, in a form that series can share."""
        unit = np.where(reference > 0, reference, 1) if name in self.relative else 1
        return np.asarray((cells - reference) / unit)

    def period_name(self, period: int) -> str:
        """A period as the table would write it."""
        parts = self.time.shown(self.calendar.dates(np.array([period])))
        return " ".join(str(part) for [part] in parts)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.numbers("holidays", ANY_LENGTH)
        checks.require(1 <= self.horizon <= LONGEST_HORIZON, "horizon")
