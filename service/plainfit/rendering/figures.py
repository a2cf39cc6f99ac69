"""Numbers and other values as a person writes them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
USUAL_DIGITS, _MOST_DIGITS = 4, 12


def digits_for(values: Iterable[object]) -> int:
    """The significant digits that tell these numbers apart: two or three for their spread.

    Other values are ignored, and so is a spread as small as the error of floating point.

    >>> digits_for([0.25, 0.75]), digits_for([51.5074, 51.5312]), digits_for([0.3, 0.1 + 0.2])
    (4, 6, 4)
    """
    numbers = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    if len(set(numbers)) < 2:
        return USUAL_DIGITS
    largest = max(map(abs, numbers))
    spread = max(numbers) / largest - min(numbers) / largest
    needed = 2 + math.ceil(-math.log10(spread)) if spread else USUAL_DIGITS
    return needed if USUAL_DIGITS < needed <= _MOST_DIGITS else USUAL_DIGITS


def table(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    """Each cell as text, with the digits that tell it from the rest of its row and its column."""
    by_column = [digits_for(column) for column in zip_longest(*rows)]
    lines = []
    for row in rows:
        by_row = digits_for(row)
        lines.append([figure(cell, max(by_row, by_column[i])) for i, cell in enumerate(row)])
    return lines


def number(value: float, digits: int = USUAL_DIGITS) -> str:
    """To `digits` significant digits, but never short of the units: 0.2467, 63,142, 1.2 × 10⁻¹⁸."""
    rounded = f"{value + 0.0:.{digits}g}"
    if "e" not in rounded and abs(float(rounded)) < 1000:
        return rounded
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if not exponent:  # An infinity or a NaN.
        return mantissa
    power = int(exponent)
    if -7 < power < 15:
        return _trimmed(f"{value:,.{max(digits - 1 - power, 0)}f}")
    return f"{_trimmed(mantissa)} × 10{str(power).translate(_SUPERSCRIPTS)}"


def _trimmed(decimal: str) -> str:
    return decimal.rstrip("0").removesuffix(".") if "." in decimal else decimal


def signed(value: float, digits: int = USUAL_DIGITS) -> str:
    """An amount that is added to something: +63,142 or -0.25."""
    return f"+{number(value, digits)}" if value > 0 else number(value, digits)


def percent(rate: float) -> str:
    """Only none is 0% and only all is 100%, however near the rest come."""
    if 0 < rate < 0.001 or 0.999 < rate < 1:
        return "<0.1%" if rate < 0.5 else ">99.9%"
    return f"{100 * rate:.1f}".removesuffix(".0") + "%"


def figure(value: object, digits: int = USUAL_DIGITS) -> str:
    """Any value in a few characters. A float is rounded; an integer and a text stay as they are."""
    match value:
        case None:
            return "–"
        case bool():
            return str(value).lower()
        case float():
            return number(value, digits)
        case Mapping():
            return ", ".join(f"{key}: {_inner(item, digits)}" for key, item in value.items())
        case list() | tuple():
            digits = max(digits, digits_for(value))
            return ", ".join(_inner(item, digits) for item in value)
    return str(value)


def _inner(value: object, digits: int) -> str:
    text = figure(value, digits)
    return f"({text})" if isinstance(value, Mapping | list | tuple) else text


def label(value: object) -> str:
    """A class or a user's own value, which is never rounded."""
    if isinstance(value, float):
        return number(value, 15) if "e" in str(value) else str(value)
    return figure(value)
