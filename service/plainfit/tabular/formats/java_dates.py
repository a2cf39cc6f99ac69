"""Dates in the patterns of Java's SimpleDateFormat, by which ARFF declares them."""

import re
from datetime import datetime
from functools import lru_cache

from plainfit.tabular.values.dates import read_date

_FIELD = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|%")
_BY_SPELLING = {"yy": "%y", "YY": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"}
_BY_LETTER = {
    "y": "%Y", "Y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a", "u": "%u", "a": "%p",
    "H": "%H", "k": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "Z": "%z", "X": "%z",
    "z": "%z",
}  # fmt: skip
_ZONES = {
    "-1000": "HST", "-0900": "AKST", "-0800": "PST AKDT", "-0700": "MST PDT", "-0600": "CST MDT",
    "-0500": "EST CDT", "-0400": "AST EDT", "-0330": "NST", "-0300": "ADT ART BRT",
    "+0000": "UTC GMT WET", "+0100": "CET BST WEST WAT", "+0200": "EET CEST SAST CAT",
    "+0300": "MSK EEST EAT TRT", "+0500": "PKT", "+0530": "IST", "+0700": "ICT WIB",
    "+0800": "HKT SGT AWST", "+0900": "JST KST", "+0930": "ACST", "+1000": "AEST",
    "+1030": "ACDT", "+1100": "AEDT", "+1200": "NZST", "+1300": "NZDT",
}  # fmt: skip
"""Where zones share an abbreviation, CST is North America's and IST is India's."""
_OFFSETS = {name: offset for offset, names in _ZONES.items() for name in names.split()}
_ZONE = re.compile(rf"\b(?:{'|'.join(_OFFSETS)})\b")


def read_java_date(text: str, pattern: str) -> datetime | None:
    """With its offset, if it has a zone. With no pattern, dates are ISO.

    >>> str(read_java_date("Tue Mar 05 13:30:00 CET 2024", "EEE MMM dd HH:mm:ss zzz yyyy"))
    '2024-03-05 13:30:00+01:00'
    """
    directives = _as_strptime(pattern)
    if "%z" in directives:
        text = _ZONE.sub(_offset, text)
    return read_date(text, directives)


def _offset(zone: re.Match[str]) -> str:
    """In `GMT+01:00` the offset follows the name."""
    return "" if zone.string.startswith(("+", "-"), zone.end()) else _OFFSETS[zone[0]]


@lru_cache(maxsize=100)
def _as_strptime(pattern: str) -> str:
    def directive(field: re.Match[str]) -> str:
        if field[2]:
            return _BY_SPELLING.get(field[0]) or _BY_LETTER.get(field[2], field[0])
        literal = field[0] if field[1] is None else field[1].replace("''", "'") or "'"
        return literal.replace("%", "%%")

    return _FIELD.sub(directive, pattern)
