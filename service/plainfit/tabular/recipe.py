"""A column's recipe: how any value, from any source, is read as the training rows' were."""

import math
from contextlib import suppress
from copy import copy
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import Any, Self, TypedDict

import numpy as np

from plainfit.tabular.grid import TypedCell
from plainfit.tabular.values import dates
from plainfit.tabular.values.categories import folded, loose
from plainfit.tabular.values.dates import Date
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import (
    Number,
    parse_quantity,
    read_number,
    shifted,
    unit_symbol,
)
from plainfit.tabular.values.times import read_time, spell_exact_time
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import LARGEST_NUMBER

Parsed = Number | Date | timedelta
Figure = float | datetime | timedelta
_SEVERAL = -1


class Reading(TypedDict, total=False):
    """A recipe as it is stored, with a dataset's column and with a model.

    `missing` takes the place of the usual markers, and `also_missing` adds to them. With
    `fraction`, 20% is 0.2 and not 20. `infinite` has the numbers that stand for -inf and inf.
    `first_year` starts the century of two-digit years. `utc_offsets` are those that the times
    had, in minutes; a column without the key is held in UTC.
    """

    decimal: str
    grouped: bool
    unit: str
    fraction: bool
    infinite: list[float]
    date_format: str
    first_year: int
    day_numbers: bool
    utc_offsets: list[int]
    boolean: bool
    missing: list[str]
    also_missing: list[str]
    replace: dict[str, str | None]


class Invalid(Exception):
    """A value cannot be read. The argument ends the sentence "The value … "."""


class Recipe:
    """Reads a value in four steps: replace it, see if it is missing, parse it and convert it.

    Text is converted by the column's decimal mark, unit and order of dates. A value that its
    source had typed, such as JSON's number or a workbook's date, keeps that value.

    >>> recipe = Recipe(Column("fee", "numeric"), {"decimal": ",", "grouped": True,
    ...                                            "missing": ["-999"], "replace": {"ten": "10"}})
    >>> [recipe.read(value) for value in ("2.125", 2.125, "ten", -999)]
    [2125.0, 2.125, 10.0, nan]
    """

    def __init__(self, column: Column, reading: Reading) -> None:
        self.column, self.reading = column, reading
        self.replacements = reading.get("replace", {})
        self.missing = len(column.levels)
        self.blank = {"categorical": self.missing, "text": ""}.get(column.type, np.nan)
        self._markers = reading.get("missing")
        self._more_markers = set(reading.get("also_missing", ()))
        self._levels = _Levels(column)
        self._unit = unit_symbol(reading.get("unit", ""))
        self._notation = reading
        # The markers and the replaced texts, by the values that a source would have typed them as.
        self._special = {
            typed: text
            for text in (*self._more_markers, *(self._markers or ()), *self.replacements)
            for typed in self._typed_forms(text)
        }
        self._missing_values = {
            typed for typed, text in self._special.items() if self.is_marker(text)
        }

    def in_notation(self, notation: Reading) -> Self:
        """This recipe for a source that has its own decimal mark or order of dates."""
        other = copy(self)
        other._notation = self.reading | notation
        return other

    def read(self, value: Any) -> Any:
        """The cell as a table holds it; for an unseen category, one past the missing one."""
        text, typed = _text_and_typed(value)
        name, unit = self._name(text, typed), getattr(value, "unit", "")
        if name not in self.replacements:
            return self.blank if self.is_marker(name) else self._read(text, typed, unit)
        # A replacement was written for the training file, whatever notation this source has.
        text = self.replacements[name] or ""
        as_trained = self.in_notation({"grouped": True})
        return self.blank if self.is_marker(text) else as_trained._read(text, None, unit)

    def _read(self, text: str, typed: Any, unit: str) -> Any:
        if not text:
            return self.blank
        if self.column.type == "text":
            return text
        if self.column.type == "categorical":
            return self._category(text, typed)
        figure = self.convert(self._parse(text, typed, unit), typed is not None)
        return self.blank if figure is None else _as_number(figure)

    def replaced_text(self, value: Any) -> str | None:
        """The key of `replacements` that applies to a value, if any does."""
        name = self._name(*_text_and_typed(value))
        return name if name in self.replacements else None

    def convert(self, parsed: Parsed, is_typed: bool) -> Figure | None:
        """The last step of `read`, for a value that is already parsed. None is a missing one."""
        figure: Figure
        if isinstance(parsed, Number):
            figure = self._number(parsed, is_typed)
        elif isinstance(parsed, Date):
            figure = self._moment(parsed)
        else:
            figure = parsed
        return None if figure in self._missing_values else figure  # -999,0 is the marker -999.

    def is_marker(self, text: str) -> bool:
        """Where none are listed, a column that was uploaded as figures has the usual ones."""
        if text in self._more_markers:
            return True
        if self._markers is not None:
            return text in self._markers
        return bool(self.column.is_number or self.reading) and text.casefold() in MISSING_FIGURE

    def known_codes(self) -> dict[str | None, int]:
        """For reading many categories at once: the code of each spelling that training had."""
        codes: dict[str | None, int] = {}
        for spelling in (*self._levels.exact, *self.replacements, None):
            with suppress(Invalid):
                if (code := self.read(spelling)) <= self.missing:
                    codes[spelling] = code
        return codes

    def special_numbers(self) -> set[float]:
        """For reading many numbers at once: those that are replaced, or that mean missing."""
        return {typed for typed in self._special if isinstance(typed, float)}

    def _name(self, text: str, typed: Any) -> str:
        """The text under which a value would be listed as a marker or a replacement."""
        if typed is None or text in self.replacements or text in self._levels.exact:
            return text
        return self._special.get(_comparable(typed), text)

    def _typed_forms(self, text: str) -> list[Any]:
        """What a marker or a replaced text would be if a source had typed it."""
        if number := read_number(text):
            # Replacing "1,234" or "5%" corrects a spelling, and says nothing of 1234 or of 5.
            is_listed = text in (self._markers or ())
            sure = is_listed or not (number.is_ambiguous or number.unit)
            forms = [number.given(self.reading.get("decimal", "."))] if sure else []
            return forms + ([number.point] if text == _text_and_typed(number.point)[0] else [])
        if text.casefold() in ("true", "false"):
            return [text.casefold()]
        if self.column.type != "date" and (seconds := read_time(text)) is not None:
            return [timedelta(seconds=seconds)]
        with suppress(Invalid):
            return [self._moment(self._parse_date(text, None))]
        return []

    def _category(self, text: str, typed: Any) -> int:
        if text not in self._levels.exact and not isinstance(typed, bool):
            with suppress(Invalid):
                text, typed = self._as_level(text, typed)
        code = self._levels.find(text, typed)
        if code == _SEVERAL:
            raise Invalid("could be several of its categories; send it as text, exactly")
        return self.missing + 1 if code is None else code

    def _as_level(self, text: str, typed: Any) -> tuple[str, Any]:
        """Numbers or dates that were trained on as categories are spelt as their levels are."""
        if "decimal" in self.reading and (typed is None or text.endswith("%")):
            parsed = _parse_number(text, typed, "%")
            number = self._number(parsed, typed is not None)
            return _text_and_typed(number)
        if "date_format" in self.reading or "utc_offsets" in self.reading:
            moment = self._moment(self._parse_date(text, typed))
            return dates.date_to_text(moment), typed
        return text, typed

    def _parse(self, text: str, typed: Any, unit: str) -> Parsed:
        if self.column.type == "numeric":
            return _parse_number(text, typed, unit)
        if self.column.type == "date":
            return self._parse_date(text, typed)
        return timedelta(seconds=_seconds(text))

    def _parse_date(self, text: str, typed: Any) -> Date:
        if isinstance(typed, date):
            return Date.exactly(_comparable(typed))
        parsed = dates.parse_date(text, self._notation.get("date_format", ""), compact=True)
        if not parsed and (day := dates.parse_day_number(text)):
            # A smaller number may count days from 1970, unless the column has had Excel's.
            parsed = day if self.reading.get("day_numbers") or day.either.year >= 1980 else None
        if not parsed:
            raise Invalid(_NO_DATE)
        return parsed

    def _number(self, parsed: Number, is_typed: bool) -> float:
        if parsed.is_ambiguous and not settles(self._notation, parsed):
            raise Invalid(f"could be {parsed.point:.15g} or {parsed.comma:.15g}")
        number = parsed.given(self._notation.get("decimal", "."))
        if parsed.unit:
            number = self._in_own_unit(number, parsed.unit, is_typed)
        if math.isinf(number) and len(limits := self.reading.get("infinite", ())) == 2:
            return limits[number > 0]
        if abs(number) > LARGEST_NUMBER:
            raise Invalid("is too large")
        return number

    def _in_own_unit(self, number: float, unit: str, is_typed: bool) -> float:
        """A typed percentage is a fraction. A column of no unit takes that, or any currency."""
        if unit_symbol(unit) != self._unit and (self._unit or (unit == "%" and not is_typed)):
            held = f"in {self.reading['unit']}" if self._unit else "plain numbers"
            raise Invalid(f"is in {unit}, and the column was {held}")
        wants_fraction = self.reading.get("fraction", False) or not self._unit
        if unit != "%" or is_typed == wants_fraction:
            return number
        return shifted(number, 2 if is_typed else -2)

    def _moment(self, parsed: Date) -> datetime:
        return self.local_moment(parsed).replace(tzinfo=None)

    def local_moment(self, parsed: Date) -> datetime:
        """A date on the column's clock, still with any offset."""
        if not (moment := parsed.given(self._notation.get("date_format", ""))):
            raise Invalid(_EITHER_ORDER if parsed.is_ambiguous else _NO_DATE)
        try:
            if not parsed.has_century:
                first_year = self.reading.get("first_year", dates.USUAL_FIRST_YEAR)
                moment = moment.replace(year=dates.in_century(moment.year, first_year))
            return self._on_own_clock(moment) if moment.tzinfo else moment
        except (ValueError, OverflowError):
            raise Invalid(_NO_DATE) from None

    def _on_own_clock(self, moment: datetime) -> datetime:
        """That is the clock on the wall, unless either the column or the value is in UTC."""
        offsets = self.reading.get("utc_offsets", [0])
        if offsets == [0]:
            return moment.astimezone(UTC)
        if not offsets or 0 in offsets or moment.utcoffset():
            return moment
        if len(offsets) > 1:
            raise Invalid("is in UTC, and the column had local times; give its local offset")
        return moment.astimezone(timezone(timedelta(minutes=offsets[0])))


_NO_DATE = "is not a date as the column had them; write it as 2024-12-31"
_EITHER_ORDER = "could start with the day or the month; write it as 2024-12-31"


def settles(reading: Reading, number: Number) -> bool:
    """Whether a column has had the mark that is in an ambiguous number such as 1,234."""
    decimal = reading.get("decimal", ".")
    as_fraction = min(number.given("."), number.given(","), key=abs)
    return reading.get("grouped", False) or number.given(decimal) == as_fraction


def _as_number(figure: Figure) -> float:
    """As a table holds it: a date as days, and a time as seconds."""
    if isinstance(figure, datetime):
        return dates.days(figure)
    return figure.total_seconds() if isinstance(figure, timedelta) else figure


def _parse_number(text: str, typed: Any, unit: str) -> Number:
    if typed is None and (parsed := parse_quantity(text)):
        return parsed
    if isinstance(typed, bool) or not isinstance(typed, int | float):
        raise Invalid("is not a number")
    if isinstance(typed, int) and abs(typed) > LARGEST_NUMBER:
        raise Invalid("is too large")
    return Number(float(typed), float(typed), unit)


def _seconds(text: str) -> float:
    if (seconds := read_time(text)) is None:
        raise Invalid("is not a time; write it as 08:30 or 1:05:00")
    return seconds


def _text_and_typed(value: Any) -> tuple[str, Any]:
    """A value as an upload would spell it, and as its source typed it, or None for text."""
    if isinstance(value, TypedCell):
        return str(value), value.value
    if isinstance(value, str):
        return value.strip(), None
    if not isinstance(value, int | float | None):
        raise Invalid("is not a single value")
    if value is None or value != value:
        return "", None
    return repr(value).lower().removesuffix(".0"), value


def _comparable(typed: Any) -> Any:
    """One form for each kind of typed value. A boolean is text, or it would equal 0 or 1."""
    match typed:
        case bool():
            return to_text(typed)
        case datetime():
            return typed
        case date():
            return datetime.combine(typed, time())
        case time():
            return timedelta(seconds=_seconds(typed.isoformat()))
    return typed


class _Levels:
    """A column's categories, to be found by ever looser spellings."""

    def __init__(self, column: Column) -> None:
        levels = list(enumerate(column.levels))
        self._symbols = column.symbols
        self.exact = {level: code for code, level in levels if isinstance(level, str)}
        self._folded = {} if column.symbols else {folded(level): code for code, level in levels}
        self._loose: dict[str, int] = {}
        self._times: dict[str, int] = {}
        for code, level in levels:
            self._loose[loose(level)] = _SEVERAL if loose(level) in self._loose else code
            if (seconds := read_time(to_text(level))) is not None:
                self._times.setdefault(spell_exact_time(seconds), code)

    def find(self, text: str, typed: Any) -> int | None:
        """Symbols that are sent as text keep their letter case."""
        for spelling in (text, f"{text}.0") if isinstance(typed, float) else (text,):
            if spelling in self.exact:
                return self.exact[spelling]
        if (code := self._folded.get(folded(text))) is not None:
            return code
        if self._times and (seconds := read_time(text)) is not None:
            return self._times.get(spell_exact_time(seconds))
        return None if self._symbols and typed is None else self._loose.get(loose(text))
