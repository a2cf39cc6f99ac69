"""Calendar parts of a date, such as its weekday, month and hour, which people's habits follow."""

from typing import Literal

import numpy as np

from plainfit_models.core.table import Array

CalendarPart = Literal["weekday", "month", "day_of_year", "day_of_month", "hour"]
_FURTHEST_DAY = 10**7


def calendar_part(days: Array, part: CalendarPart) -> Array:
    """One part of dates that are held as days since 1970, with NaN for a missing date.

    Weekdays count from 0 for Monday, hours from 0 with their fraction, and the rest from 1.

    >>> noon_on_leap_day = np.array([19_782.5])
    >>> [calendar_part(noon_on_leap_day, part).item() for part in ("weekday", "month", "hour")]
    [3.0, 2.0, 12.0]
    """
    # Rounding to seconds keeps nine o'clock from being held as 8:59:59.999.
    seconds = np.round(np.clip(days, -_FURTHEST_DAY, _FURTHEST_DAY) * 86_400)
    whole_days = np.floor(seconds / 86_400)
    if part == "hour":
        return np.asarray((seconds - whole_days * 86_400) / 3600)
    if part == "weekday":
        return np.asarray((whole_days + 3) % 7)
    missing = np.isnan(days)
    dates = np.where(missing, 0, whole_days).astype(np.int64).view("datetime64[D]")
    if part == "month":
        elapsed = dates.astype("datetime64[M]").view(np.int64) % 12
    else:
        start = dates.astype("datetime64[Y]" if part == "day_of_year" else "datetime64[M]")
        elapsed = (dates - start).view(np.int64)
    return np.where(missing, np.nan, elapsed + 1.0)
