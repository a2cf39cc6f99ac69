"""Numbers and other values as a person writes them."""

from collections.abc import Mapping

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, digits: int = 4) -> str:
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


def signed(value: float, digits: int = 4) -> str:
    """An amount that is added to something: +63,142 or -0.25."""
    return f"+{number(value, digits)}" if value > 0 else number(value, digits)


def percent(rate: float) -> str:
    """Only none is 0% and only all is 100%, however near the rest come."""
    if 0 < rate < 0.001 or 0.999 < rate < 1:
        return "<0.1%" if rate < 0.5 else ">99.9%"
    return f"{100 * rate:.1f}".removesuffix(".0") + "%"


def figure(value: object) -> str:
    """Any value in a few characters. A float is rounded; an integer and a text stay as they are."""
    match value:
        case None:
            return "–"
        case bool():
            return str(value).lower()
        case float():
            return number(value)
        case Mapping():
            return ", ".join(f"{key}: {_inner(item)}" for key, item in value.items())
        case list() | tuple():
            return ", ".join(map(_inner, value))
    return str(value)


def _inner(value: object) -> str:
    return f"({figure(value)})" if isinstance(value, Mapping | list | tuple) else figure(value)


def label(value: object) -> str:
    """A class or a user's own value, which is never rounded."""
    if isinstance(value, float):
        return number(value, 15) if "e" in str(value) else str(value)
    return figure(value)
