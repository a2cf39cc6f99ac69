"""The columns that say when a row happened: a date, or a year with a part of the year."""

import calendar
import re
from collections.abc import Sequence

import numpy as np

from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.names import name_words

Time = tuple[str, ...]
"""The names of the columns that together give a moment, the largest unit first."""

_UNIT_WORDS = {
    "year": {"year", "yr", "fy", "jahr", "année", "annee", "año", "ano", "anno", "jaar"},
    "quarter": {"quarter", "qtr", "q", "quartal", "trimestre", "kwartaal"},
    "month": {"month", "mo", "mon", "mnth", "mth", "monat", "mois", "mes", "mese", "maand"},
    "week": {"week", "wk", "woche", "kw", "semaine", "semana", "settimana"},
    "day": {"day", "tag", "jour", "día", "dia", "giorno", "dag"},
}
_RANGES = {
    "year": (1500, 2200),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day": (1, 31),
}
_CALENDARS = (
    [name.casefold() for name in calendar.month_name[1:]],
    [name.casefold() for name in calendar.day_name],
)
_NUMBERED_PERIOD = re.compile(r"[^\W\d]*\s?(\d{1,4})")


def find_times(table: Table) -> list[Time]:
    """Every way in which the features give a moment: dates first, and lone years last."""
    features = table.schema.features
    dates = [column.name for column in features if column.type == "date"]
    clocks = [column.name for column in features if column.type == "time"]
    times: list[Time] = [(date,) for date in dates]
    times += [(date, clock) for date in dates[:1] for clock in clocks[:1]]
    units = {column.name: unit for column in features if (unit := _unit(table, column))}
    years = [name for name, unit in units.items() if unit == "year"]
    for year in years:
        parts = {
            unit: name
            for name, unit in reversed(units.items())
            if len(years) == 1 or _subject(name) == _subject(year)
        }
        for wanted in (("month", "day"), ("week",), ("month",), ("quarter",)):
            if all(unit in parts for unit in wanted):
                times.append((year, *(parts[unit] for unit in wanted)))
    return times + [(year,) for year in years]


def units_of(table: Table, time: Sequence[str]) -> tuple[str, ...]:
    """What each column of a time counts. A first column that is no date is taken as a year."""
    columns = {column.name: column for column in table.schema.features}
    first, *parts = (columns[name] for name in time)
    if first.type == "date":
        return ("date", *("time" for _ in parts))
    units = (_unit(table, part) or _unit_by_size(_numbers(table, part)) for part in parts[:1])
    return ("year", *units, *("day" for _ in parts[1:]))


def days(table: Table, time: Sequence[str], units: Sequence[str] = ()) -> Array:
    """When each row's period starts, in days since 1970. It is NaN where a part is missing.

    The `units` are by default those that these rows show. Weeks are numbered as in ISO 8601.
    """
    columns = {column.name: column for column in table.schema.features}
    first, *parts = (columns[name] for name in time)
    if first.type == "date":
        return np.asarray(table[first.name] + sum(table[clock.name] / 86_400 for clock in parts))
    months, extra_days = 12 * (_numbers(table, first) - 1970), np.zeros(len(table))
    for part, unit in zip(parts, (units or units_of(table, time))[1:], strict=True):
        numbers = _numbers(table, part)
        if unit == "week":
            fourth_of_january = _first_days(months) + 3
            days_since_monday = (fourth_of_january + 3) % 7
            extra_days += 3 - days_since_monday + 7 * (numbers - 1)
        elif unit == "day":
            extra_days += numbers - 1
        else:
            months += (numbers - 1) * (3 if unit == "quarter" else 1)
    return np.asarray(_first_days(months) + extra_days)


def calendar_indices(words: Sequence[str]) -> list[int] | None:
    """For names of months, or of weekdays, whole or cut short.

    >>> calendar_indices(["April", "DEC", "Sept."]), calendar_indices(["Sun", "Tues"])
    ([3, 11, 8], [6, 1])
    """
    return _indices_in(_CALENDARS[0], words) or _indices_in(_CALENDARS[1], words)


def _indices_in(names: list[str], words: Sequence[str]) -> list[int] | None:
    starts = {name[:end]: i for i, name in enumerate(names) for end in range(3, len(name) + 1)}
    stems = [word.casefold().removesuffix(".") for word in words]
    return [starts[stem] for stem in stems] if all(stem in starts for stem in stems) else None


def _first_days(months: Array) -> Array:
    """The first day of each month, where both are counted from 1970."""
    known = np.nan_to_num(months).clip(-1e6, 1e6).astype(np.int64).astype("datetime64[M]")
    return np.where(np.isnan(months), np.nan, known.astype("datetime64[D]").astype(np.int64))


def _numbers(table: Table, column: Column) -> Array:
    """A column's numbers, where "March", "Q3" and "W03" are all 3. Other words are NaN."""
    if column.is_number:
        return table[column.name]
    if column.type != "categorical":
        return np.full(len(table), np.nan)
    return np.asarray(np.array([*level_numbers(column), np.nan])[table[column.name]])


def level_numbers(column: Column) -> list[float]:
    words = [to_text(level) for level in column.levels]
    if months := _indices_in(_CALENDARS[0], words):
        return [index + 1.0 for index in months]
    matches = map(_NUMBERED_PERIOD.fullmatch, words)
    return [float(match[1]) if match else np.nan for match in matches]


def _unit(table: Table, column: Column) -> str | None:
    """The unit of the calendar that a column is named for, if its values fit that unit."""
    words = set(name_words(column.name))
    for unit in reversed(_UNIT_WORDS):  # "week_of_year" is a week.
        if words & _UNIT_WORDS[unit] and column.type in ("numeric", "categorical"):
            known, (least, most) = _numbers(table, column)[~table.missing(column)], _RANGES[unit]
            fits = ((least <= known) & (known <= most) & (known % 1 == 0)).all()
            is_weekday = unit == "day" and known.max(initial=0) <= 7
            return unit if fits and len(known) and not is_weekday else None
    return None


def _unit_by_size(numbers: Array) -> str:
    most = np.nan_to_num(numbers).max()
    return "quarter" if most <= 4 else "month" if most <= 12 else "week" if most <= 53 else "day"


def _subject(name: str) -> set[str]:
    """What a name says beside its unit, such as "sold" in "year_sold"."""
    return set(name_words(name)).difference(*_UNIT_WORDS.values())
