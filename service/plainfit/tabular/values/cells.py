"""One column's values to predict, each read as that column's were in training."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from plainfit.tabular.profile import Reading
from plainfit.tabular.values import dates
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import is_code, read_number
from plainfit_models.core.schema import Column, Value, spell
from plainfit_models.core.table import LARGEST_NUMBER


class Invalid(Exception):
    """Its argument ends the sentence "The value … "."""


def folded(value: Value) -> str:
    """What spellings share that differ only in letter case, width or the kind of space."""
    return " ".join(unicodedata.normalize("NFKC", spell(value)).casefold().split())


def loose(value: Value) -> str:
    """What 501, "501.0" and "00501" have in common, and true and "TRUE"."""
    text = folded(value)
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    number = read_number(text)
    if number and not number.unit and number.point is not None and not is_code(text):
        return spell(number.point).removesuffix(".0")
    return text


def merged_levels(
    values: Sequence[Value], counts: Sequence[int], fold: bool
) -> tuple[tuple[Value, ...], list[int]]:
    """The sorted levels, and each value's. With `fold`, the commonest spelling stands for all.

    >>> merged_levels(["YES", "Yes", "no"], [1, 5, 2], fold=True)
    (('no', 'Yes'), [1, 1, 0])
    """
    keys = [(folded(v), "" if fold else v) if isinstance(v, str) else (v, "") for v in values]
    commonest = {
        keys[i]: values[i] for i in sorted(range(len(values)), key=lambda i: (counts[i], values[i]))
    }
    codes = {key: code for code, key in enumerate(sorted(commonest))}
    return tuple(commonest[key] for key in codes), [codes[key] for key in keys]


class CellReader:
    """Reads one column's values as a table holds them."""

    def __init__(self, column: Column, reading: Reading) -> None:
        self.column, self.reading = column, reading
        self.codes: dict[Any, int] = {
            level: code for code, level in enumerate(column.levels) if isinstance(level, str)
        }
        self.codes[None] = self.missing = len(column.levels)
        self.similar: dict[str, int] = {}
        for code, level in enumerate(column.levels):
            self.similar[loose(level)] = -1 if loose(level) in self.similar else code
        self.folded = {} if column.symbols else {folded(v): c for c, v in enumerate(column.levels)}

    def read(self, value: Any) -> Any:
        """The cell; for an unseen category, one past the missing one."""
        if not isinstance(value, str | int | float | None):
            raise Invalid("is not a single value")
        value = value.strip() if isinstance(value, str) else None if value != value else value
        if self.column.type == "text":
            return "" if value is None or value in self.reading.get("missing", ()) else spell(value)
        if self.column.type == "categorical":
            return self._category(value)
        markers = self.reading.get("missing")
        if value in (None, "") or (
            value in markers if markers is not None else str(value).casefold() in MISSING_FIGURE
        ):
            return np.nan
        return self._date(value) if self.column.type == "date" else self._number(value)

    def _category(self, value: Value | None) -> int:
        if value is None or value == "":
            return self.missing
        text = spell(value)
        if (code := self.codes.get(text, self.folded.get(folded(text)))) is not None:
            return code
        if text in self.reading.get("missing", ()):
            return self.missing
        if self.column.symbols and isinstance(value, str):
            return self.missing + 1
        if (code := self.similar.get(loose(value), self.missing + 1)) < 0:
            raise Invalid("could be several of its categories; send it as text, exactly")
        return code

    def _number(self, value: Any) -> float:
        if not isinstance(value, str):
            if isinstance(value, bool) or abs(value) > LARGEST_NUMBER:
                raise Invalid("is not a number" if isinstance(value, bool) else "is too large")
            return float(value)
        if not (number := read_number(value)):
            raise Invalid("is not a number")
        decimal, unit = self.reading.get("decimal", "."), self.reading.get("unit", "")
        if number.unit and number.unit != unit and (unit or number.unit == "%"):
            raise Invalid(f"is in {number.unit}, and the training data was not")
        if number.is_ambiguous and decimal not in value and not self.reading.get("grouped"):
            raise Invalid(f"could be {number.point:.15g} or {number.comma:.15g}")
        return number.given(decimal)

    def _date(self, value: Any) -> float:
        text, given = spell(value), self.reading.get("date_format")
        orders = [given] if given else [dates.DAY_FIRST, dates.MONTH_FIRST]
        found = {
            moment for order in orders if (moment := dates.read_date(text, order, compact=True))
        }
        if len(found) != 1:
            what = (
                "could start with the day or the month"
                if found
                else "is not a date as training had them"
            )
            raise Invalid(f"{what}; write it as 2024-12-31")
        return dates.days(found.pop())
