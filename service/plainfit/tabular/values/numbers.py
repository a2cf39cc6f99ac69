"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

from plainfit_models.core.table import LARGEST_NUMBER

PLAIN = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
"""What every reader takes for a number, and no one for a code."""

DECIMAL_BESIDE = {",": ".", ";": ","}
"""The decimal mark that usually goes with a delimiter."""

_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺%]|USD|EUR|GBP|CHF|JPY|kr\.?|zł)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−]?)\s?(?P<before>{_UNIT})?\s?(?P<inner>[-−(]?)"
    r"(?P<body>[0-9.,](?:[0-9.,'’\s]{0,400}[0-9.])?)(?P<power>[eE][-+]?[0-9]{1,4})?"
    rf"\s?(?P<after>{_UNIT})?(?P<close>[-)])?"
)
_POINTED = re.compile(r"-?(?:(?P<either>[1-9][0-9]{0,2}\.[0-9]{3})|[0-9]{1,15}\.[0-9]{1,30})")
"""The commonest fractions, which are read at once. In some the point may be between thousands."""
_BODIES = {
    decimal: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<mark>[{group}'’\s])(?:[0-9]{{2,3}}(?P=mark))*[0-9]{{3}})"
        rf"(?:[{decimal}][0-9]*)?"
    )
    for decimal, group in (".,", ",.")
}
_ACCOUNTING_ZERO = re.compile(rf"(?P<before>{_UNIT})\s*[-–]|[-–]\s*(?P<after>{_UNIT})")
_INFINITY = re.compile(r"([-+−]?)(?:inf|infinity|∞)", re.IGNORECASE)
_BOUND = re.compile(r"(<=|>=|[<>≤≥])\s?(.+)")
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "kr.": "kr"}
_CODE = re.compile(r"0[0-9]+|\+[0-9]{8,}|-?[0-9]{16,}")
_MARKS = re.compile(r"[^0-9]")
_FULL_WIDTH = {ord(character) + 0xFEE0: character for character in "0123456789+-.,%$()"}


class Number(NamedTuple):
    """A text's value if the decimal mark is a point, and if it is a comma."""

    point: float | None
    comma: float | None
    unit: str
    is_bound: bool = False

    @property
    def is_ambiguous(self) -> bool:
        return self.point is not None and self.comma is not None and self.point != self.comma

    def given(self, decimal: str) -> float:
        """Its value with this mark, or else with the only one that fits."""
        first, second = (self.point, self.comma) if decimal == "." else (self.comma, self.point)
        return first if first is not None else second or 0.0


def read_number(text: str) -> Number | None:
    """
    >>> read_number("1,234")[:2], read_number("(€ 1.234,50)").comma, read_number("1,2,3")
    ((1234.0, 1.234), -1234.5, None)
    """
    if len(text) < 16 and text.isascii() and text.isdigit():
        return Number(float(text), float(text), "")
    if found := _POINTED.fullmatch(text):
        return Number(float(text), float(text.replace(".", "")) if found["either"] else None, "")
    if not (found := _DRESSED.fullmatch(text if text.isascii() else text.translate(_FULL_WIDTH))):
        zero = _ACCOUNTING_ZERO.fullmatch(text)
        return Number(0.0, 0.0, zero["before"] or zero["after"]) if zero else None
    bracket, sign, before, inner, body, power, after, close = found.groups("")
    if ("(" in bracket + inner) != (close == ")") or bool(sign) + bool(inner) + (close == "-") > 1:
        return None
    minus = "-" if close or inner or sign in ("-", "−") else ""

    def value(decimal: str) -> float | None:
        if not _BODIES[decimal].fullmatch(body) or body == decimal:
            return None
        whole, _, fraction = body.partition(decimal)
        if power and whole and not whole.isdigit():
            return None
        digits = whole if whole.isdigit() else _MARKS.sub("", whole)
        number = float(f"{minus}0{digits}.{fraction}{power}")
        return number if abs(number) <= LARGEST_NUMBER else None

    number = Number(value("."), value(","), before or after)
    return None if number.point is None and number.comma is None else number


def parse_quantity(text: str) -> Number | None:
    """A number, an infinity, or a bound such as `<0.6`, which lies just beyond its limit.

    >>> [parse_quantity(text).point for text in ("<0.6", ">100", "<=5", "-inf")]
    [0.59, 100.1, 5.0, -inf]
    """
    if number := read_number(text):
        return number
    if found := _INFINITY.fullmatch(text):
        infinity = -math.inf if found[1] in ("-", "−") else math.inf
        return Number(infinity, infinity, "", is_bound=True)
    if not (found := _BOUND.fullmatch(text)) or not (limit := read_number(found[2])):
        return None
    side = {"<": -1, ">": 1}.get(found[1], 0)
    return Number(_beyond(limit.point, side), _beyond(limit.comma, side), limit.unit, True)


def _beyond(limit: float | None, side: int) -> float | None:
    """Moved to one side by one in the decimal place after its last."""
    if limit is None:
        return None
    exact = Decimal(repr(limit).removesuffix(".0"))
    return float(exact + side * Decimal(1).scaleb(int(exact.as_tuple().exponent) - 1))


def shifted(number: float, places: int) -> float:
    """Times a power of ten, without the error of binary arithmetic, in which 0.07 * 100 > 7."""
    return float(Decimal(repr(number)).scaleb(places))


def unit_symbol(unit: str) -> str:
    """One spelling for a currency's sign and its code."""
    return _SYMBOLS.get(unit, unit)


def json_numbers(numbers: Iterable[float | None]) -> list[Any]:
    """With whole ones as integers, as far as a float holds them exactly."""
    return [int(n) if n is not None and n.is_integer() and abs(n) < 2**53 else n for n in numbers]


def is_code(text: str) -> bool:
    """Digits that a number would not keep: leading zeros, a telephone's plus, or too many."""
    return bool(_CODE.fullmatch(text))
