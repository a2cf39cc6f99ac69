"""Numbers as people write them: 1,234.5 and 1.234,5, with currency and percent signs."""

import re
from collections.abc import Iterable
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
_BODIES = {
    decimal: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<mark>[{group}'’\s])(?:[0-9]{{2,3}}(?P=mark))*[0-9]{{3}})"
        rf"(?:[{decimal}][0-9]*)?"
    )
    for decimal, group in (".,", ",.")
}
_CODE = re.compile(r"0[0-9]+|\+[0-9]{8,}|-?[0-9]{16,}")
_MARKS = re.compile(r"[^0-9]")
_FULL_WIDTH = {ord(character) + 0xFEE0: character for character in "0123456789+-.,%$()"}


class Number(NamedTuple):
    """A text's value if the decimal mark is a point, and if it is a comma."""

    point: float | None
    comma: float | None
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return self.point is not None and self.comma is not None and self.point != self.comma

    def given(self, decimal: str) -> float:
        """Its value with this mark, or else with the only one that fits."""
        first, second = (self.point, self.comma) if decimal == "." else (self.comma, self.point)
        return first if first is not None else second or 0.0


def read_number(text: str) -> Number | None:
    """
    >>> read_number("1,234"), read_number("(€ 1.234,50)").comma, read_number("1,2,3")
    (Number(point=1234.0, comma=1.234, unit=''), -1234.5, None)
    """
    if len(text) < 16 and text.isascii() and text.isdigit():
        return Number(float(text), float(text), "")
    if not (found := _DRESSED.fullmatch(text if text.isascii() else text.translate(_FULL_WIDTH))):
        return None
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


def json_numbers(numbers: Iterable[float | None]) -> list[Any]:
    """With whole ones as integers, as far as a float holds them exactly."""
    return [int(n) if n is not None and n.is_integer() and abs(n) < 2**53 else n for n in numbers]


def is_code(text: str) -> bool:
    """Digits that a number would not keep: leading zeros, a telephone's plus, or too many."""
    return bool(_CODE.fullmatch(text))
