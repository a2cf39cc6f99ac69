"""A column's recipe: how any value, from any source, is read as the training rows' were."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, TypedDict

import numpy as np

from plainfit.tabular.grid import TypedCell
from plainfit.tabular.values import dates
from plainfit.tabular.values.categories import folded, loose
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import read_number
from plainfit.tabular.values.times import read_time, spell_exact_time
from plainfit_models.core.schema import Column, to_text
from plainfit_models.core.table import LARGEST_NUMBER

_SEVERAL = -1


class Reading(TypedDict, total=False):
    """How a column's cells were read, and so how a value to predict is."""

    decimal: str
    grouped: bool
    unit: str
    date_format: str
    boolean: bool
    missing: list[str]
    replace: dict[str, str | None]


class Invalid(Exception):
    """Its argument ends the sentence "The value … "."""


class Recipe:
    """Reads a value in an upload's three steps: replace it, see if it is missing, and convert it.

    Text is converted by the column's decimal mark, unit and order of dates. A value that its
    source had typed, such as JSON's number or a workbook's date, is taken as it is.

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
        self._levels = _Levels(column)
        self._special = {
            typed: text
            for text in (*(self._markers or ()), *self.replacements)
            for typed in self._typed_forms(text)
        }

    def read(self, value: Any) -> Any:
        """The cell as a table holds it; for an unseen category, one past the missing one."""
        text, typed = _text_and_typed(value)
        named = text
        if typed is not None and text not in self.replacements and text not in self._levels.exact:
            named = self._special.get(_comparable(typed), text)
        replaced = named in self.replacements
        if replaced:
            named, typed = self.replacements[named] or "", None
            text = named
        if not text or self.is_marker(named):
            return self.blank
        match self.column.type:
            case "text":
                return text
            case "categorical":
                return self._category(text, typed)
            case "date":
                return dates.days(self._date(text, typed))
            case "time":
                return _seconds(text)
        number = self._number(text, typed, sure=replaced)
        is_marker = number in self._special and self.is_marker(self._special[number])
        return self.blank if is_marker else number  # -999,0 is the marker -999 too.

    def is_marker(self, text: str) -> bool:
        """Where none are listed, a column that was uploaded as figures has the usual ones."""
        if self._markers is not None:
            return text in self._markers
        return bool(self.column.is_number or self.reading) and text.casefold() in MISSING_FIGURE

    def takes_unit(self, unit: str) -> bool:
        """Where training had no unit, any currency is let through, but not a percent sign."""
        trained_on = self.reading.get("unit", "")
        return unit in ("", trained_on) or not (trained_on or unit == "%")

    def settles(self, text: str) -> bool:
        """Whether training had the mark in an ambiguous number such as 1,234."""
        return self.reading.get("decimal", ".") in text or self.reading.get("grouped", False)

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

    def _typed_forms(self, text: str) -> list[Any]:
        """What a marker or a replaced text would be if a source had typed it."""
        if number := read_number(text):
            # Replacing "1,234" or "5%" corrects a spelling, and says nothing of 1234 or of 5.
            sure = self.is_marker(text) or not (number.is_ambiguous or number.unit)
            forms = [number.given(self.reading.get("decimal", "."))] if sure else []
            return forms + ([number.point] if text == _text_and_typed(number.point)[0] else [])
        if (seconds := read_time(text)) is not None:
            return [timedelta(seconds=seconds)]
        return [text.casefold()] if text.casefold() in ("true", "false") else [*self._dates(text)]

    def _category(self, text: str, typed: Any) -> int:
        if typed is None and text not in self._levels.exact:
            # Numbers or dates that were trained on as categories still have their own spelling.
            with suppress(Invalid):
                if "decimal" in self.reading:
                    typed = self._number(text, None)
                    text, _ = _text_and_typed(typed)
                elif "date_format" in self.reading:
                    text = dates.spell_date(self._date(text, None))
        code = self._levels.find(text, typed)
        if code == _SEVERAL:
            raise Invalid("could be several of its categories; send it as text, exactly")
        return self.missing + 1 if code is None else code

    def _number(self, text: str, typed: Any, sure: bool = False) -> float:
        """A replacement is `sure` to be spelt with the column's own decimal mark."""
        if typed is not None:
            if isinstance(typed, bool) or not isinstance(typed, int | float):
                raise Invalid("is not a number")
            if abs(typed) > LARGEST_NUMBER:
                raise Invalid("is too large")
            return float(typed)
        if not (number := read_number(text)):
            raise Invalid("is not a number")
        if not self.takes_unit(number.unit):
            raise Invalid(f"is in {number.unit}, and the training data was not")
        if number.is_ambiguous and not (sure or self.settles(text)):
            raise Invalid(f"could be {number.point:.15g} or {number.comma:.15g}")
        return number.given(self.reading.get("decimal", "."))

    def _date(self, text: str, typed: Any) -> datetime:
        found = {_comparable(typed)} if isinstance(typed, date) else self._dates(text)
        if len(found) != 1:
            what = (
                "could start with the day or the month"
                if found
                else "is not a date as training had them"
            )
            raise Invalid(f"{what}; write it as 2024-12-31")
        return found.pop()

    def _dates(self, text: str) -> set[datetime]:
        given = self.reading.get("date_format")
        orders = [given] if given else [dates.DAY_FIRST, dates.MONTH_FIRST]
        return {found for order in orders if (found := dates.read_date(text, order, compact=True))}


def typed_moment(text: str) -> TypedCell:
    """A date or a time that was typed once, and that we have spelt as ISO 8601 does."""
    seconds = read_time(text)
    value = datetime.fromisoformat(text) if seconds is None else timedelta(seconds=seconds)
    return TypedCell(text, value)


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
