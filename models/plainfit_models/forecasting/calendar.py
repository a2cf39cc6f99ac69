"""Numbering the periods of a series, so that consecutive periods have consecutive numbers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
_FIRST_MONDAY = 4 * DAY
_MONTH = 365.25 / 12 * DAY
_MONTH_END = 31
_LEAST_SHARE_OF_GAPS = 0.1
_LEAST_WEEKS_TO_SHOW_CLOSING = 3
_LONGEST_WEEKLY_CYCLE = 700


@dataclass(frozen=True, eq=False)
class Calendar(Stored, ABC):
    """Converts between moments, which are days since 1970, and the numbers of periods."""

    @abstractmethod
    def periods(self, days: Array) -> Array:
        """The period of each moment. A moment between periods belongs to the next one."""

    @abstractmethod
    def dates(self, periods: Array) -> Array:
        """The moment by which the table names each period, such as a month's last day."""

    @abstractmethod
    def bounds(self, periods: Array) -> tuple[Array, Array]:
        """The moments at which each period starts and ends."""

    @property
    @abstractmethod
    def season(self) -> int:
        """The periods in the shortest cycle that habits follow: a day, a week or a year."""

    @property
    @abstractmethod
    def step_days(self) -> float:
        """The usual length of a period."""

    @property
    @abstractmethod
    def step_name(self) -> str:
        """One period in words, such as "month" or "15 minutes"."""

    @property
    def cycle(self) -> int:
        """The season, or the week where the season is a day."""
        return self.season

    def is_closed(self, days: Array) -> Array:
        """Whether each moment lies between periods, as a Sunday does between working days."""
        return np.zeros(len(days), dtype=bool)


@dataclass(frozen=True, eq=False)
class MonthCalendar(Calendar, kind="month_calendar"):
    """Periods of so many `months`, each named by a `day` of the month `offset` months into it.

    A day that a month lacks means its last.
    """

    months: int
    offset: int = 0
    day: int = 1

    @classmethod
    def of(cls, days: Array, months: int) -> "MonthCalendar":
        """The calendar that names periods as most of these moments do, or else by their start."""
        month = _month_numbers(days)
        day = np.floor(days) - _first_days(month) + 1
        days_left = _first_days(month + 1) - np.floor(days)
        if np.mean(days_left <= 3) > 0.9 and _majority(days_left, 0) == 1:
            day = np.full(len(days), _MONTH_END)
        return cls(months, _majority(month % months, 0), _majority(day, 1))

    def periods(self, days: Array) -> Array:
        return _month_numbers(days) // self.months

    def dates(self, periods: Array) -> Array:
        month = periods * self.months + self.offset
        return np.asarray(np.minimum(_first_days(month) + self.day, _first_days(month + 1)) - 1)

    def bounds(self, periods: Array) -> tuple[Array, Array]:
        return _first_days(periods * self.months), _first_days((periods + 1) * self.months)

    @property
    def season(self) -> int:
        return 1 if 12 % self.months else 12 // self.months

    @property
    def step_days(self) -> float:
        return self.months * 365.25 / 12

    @property
    def step_name(self) -> str:
        return _in_words(self.months, {12: "year", 3: "quarter", 1: "month"})

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(0 <= self.offset < self.months and 1 <= self.day <= _MONTH_END, "months")


@dataclass(frozen=True, eq=False)
class ClockCalendar(Calendar, kind="clock_calendar"):
    """Slots of so many `seconds` from the second `start`, each named `offset` seconds into it.

    Where only some slots of each week are periods, such as working days or opening hours,
    `open_slots` lists them in order.
    """

    seconds: int
    start: int = _FIRST_MONDAY
    offset: int = 0
    open_slots: tuple[int, ...] = ()

    @classmethod
    def of(cls, days: Array, seconds: int) -> "ClockCalendar":
        """The calendar that names periods as most of these moments do, or else by their start."""
        elapsed = _seconds(days) - _FIRST_MONDAY
        offset = _majority(elapsed % seconds, -1)
        if offset < 0:
            return cls(seconds, open_slots=_open_slots(elapsed, seconds))
        if seconds <= DAY:
            return cls(seconds, offset=offset, open_slots=_open_slots(elapsed, seconds))
        # A holiday can move a week's date either way, so the date is the middle of its period.
        lead = seconds // DAY // 2 * DAY
        return cls(seconds, _FIRST_MONDAY + offset - lead, lead)

    def _slots(self, days: Array) -> Array:
        return np.asarray((_seconds(days) - self.start) // self.seconds)

    def periods(self, days: Array) -> Array:
        if not self.open_slots:
            return self._slots(days)
        weeks, slots = np.divmod(self._slots(days), WEEK // self.seconds)
        return np.asarray(weeks * len(self.open_slots) + np.searchsorted(self.open_slots, slots))

    def _start_seconds(self, periods: Array) -> Array:
        if not self.open_slots:
            return np.asarray(self.start + periods * self.seconds)
        weeks, index = np.divmod(periods, len(self.open_slots))
        slots = np.array(self.open_slots)[index]
        return np.asarray(self.start + weeks * WEEK + slots * self.seconds)

    def dates(self, periods: Array) -> Array:
        return np.asarray((self._start_seconds(periods) + self.offset) / DAY)

    def bounds(self, periods: Array) -> tuple[Array, Array]:
        starts = self._start_seconds(periods)
        return starts / DAY, (starts + self.seconds) / DAY

    def is_closed(self, days: Array) -> Array:
        if not self.open_slots:
            return super().is_closed(days)
        return ~np.isin(self._slots(days) % (WEEK // self.seconds), self.open_slots)

    @property
    def _periods_a_week(self) -> int:
        return len(self.open_slots) or WEEK // self.seconds

    @property
    def season(self) -> int:
        if self.seconds >= WEEK:
            return max(round(364 * DAY / self.seconds), 1)
        if DAY % self.seconds:
            return 1
        if self.seconds == DAY:
            return self._periods_a_week
        open_days = len({slot * self.seconds // DAY for slot in self.open_slots}) or 7
        periods_a_day, uneven = divmod(self._periods_a_week, open_days)
        if periods_a_day > _LONGEST_WEEKLY_CYCLE * 3:
            return 1
        return self._periods_a_week if uneven else periods_a_day

    @property
    def cycle(self) -> int:
        has_week = DAY % self.seconds == 0 and self._periods_a_week <= _LONGEST_WEEKLY_CYCLE
        return self._periods_a_week if has_week else self.season

    @property
    def step_days(self) -> float:
        return self.seconds / DAY

    @property
    def step_name(self) -> str:
        if self.open_slots and self.seconds == DAY:
            return "working day"
        units = {WEEK: "week", DAY: "day", HOUR: "hour", 60: "minute", 1: "second"}
        return _in_words(self.seconds, units)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.seconds > 0, "seconds")
        checks.require(list(self.open_slots) == sorted(set(self.open_slots)), "open_slots")


def usual_step(series: Array, days: Array) -> float:
    """The days from one period to the next: the shortest gap that is common within series.

    Moments with no common gap, such as the times of orders, are grouped by day.
    """
    order = np.lexsort((days, series))
    gaps = np.diff(_seconds(days)[order])[np.diff(series[order]) == 0]
    months = np.round(gaps / _MONTH)
    is_months = (months > 0) & (np.abs(gaps - months * _MONTH) < 3.5 * DAY)
    if len(np.unique(days % 7)) > 1:  # Months differ in length, unlike runs of four weeks.
        gaps = np.where(is_months, months * _MONTH, gaps)
    sizes, counts = np.unique(gaps[gaps > 0], return_counts=True)
    common = sizes[counts >= _LEAST_SHARE_OF_GAPS * counts.sum()]
    return float(common[0] / DAY) if len(common) else 1.0


def keeps_to_days_of_month(days: Array, step_days: float) -> bool:
    """Whether uneven dates come two or three times a month, mostly on the same days of it."""
    moments, times = np.unique(np.floor(days)), round(_MONTH / DAY / step_days)
    if times not in (2, 3) or len(moments) < 3 * times or np.ptp(moments % step_days) == 0:
        return False
    month = _month_numbers(moments)
    day = np.where(_first_days(month + 1) - moments == 1, -1, moments - _first_days(month))
    counts = np.sort(np.unique(day, return_counts=True)[1])
    return bool(counts[-times:].sum() > len(moments) / 2)


def calendar_of(days: Array, step_days: float) -> Calendar:
    """The calendar for moments that are about `step_days` apart, or are to be grouped so."""
    moments, months = np.unique(days), round(step_days / (365.25 / 12))
    is_whole_weeks = step_days % 7 == 0 and len(np.unique(moments % 7)) == 1
    if months and not is_whole_weeks and abs(step_days / months - 30) < 2.5:
        return MonthCalendar.of(moments, months)
    return ClockCalendar.of(moments, max(round(step_days * DAY), 1))


def _open_slots(elapsed: Array, seconds: int) -> tuple[int, ...]:
    """The slots of the week that have rows, if the others are empty by more than chance."""
    if DAY % seconds:
        return ()
    slots_a_week = WEEK // seconds
    used, weeks = np.unique(np.unique(elapsed // seconds) % slots_a_week, return_counts=True)
    if len(used) == slots_a_week or np.median(weeks) < _LEAST_WEEKS_TO_SHOW_CLOSING:
        return ()
    return tuple(used.tolist())


def _seconds(days: Array) -> Array:
    return np.asarray(np.round(days * DAY), dtype=np.int64)


def _month_numbers(days: Array) -> Array:
    return (_seconds(days) // DAY).view("datetime64[D]").astype("datetime64[M]").view(np.int64)


def _first_days(months: Array) -> Array:
    first_days = months.astype("datetime64[M]").astype("datetime64[D]")
    return first_days.view(np.int64).astype(np.float64)


def _majority(values: Array, otherwise: int) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()]) if 2 * counts.max() > len(values) else otherwise


def _in_words(length: int, units: dict[int, str]) -> str:
    size = next(size for size in units if length % size == 0)
    return units[size] if length == size else f"{length // size} {units[size]}s"
