"""Telling dates that are written as numbers, 202401 or Excel's 45292, from quantities."""

import re
from collections.abc import Collection

from plainfit.tabular.values.dates import parse_date, parse_day_number
from plainfit.tabular.values.typed import unmarked

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_DAY_WORDS = {"date", "datum", "fecha", "datetime", "timestamp", "dob", "born", "birthday"}
_PERIOD_WORDS = _DAY_WORDS | {"day", "month", "period", "ym", "yearmonth", "yyyymm", "yyyymmdd"}
_QUANTITY_WORDS = {"to", "per", "since", "until", "by", "days", "week", "quarter"}
_YEARS = range(1900, 2100)
_LATEST_YEARS = range(1970, 2065)


def names_dates(heading: str, words: Collection[str] = _DAY_WORDS) -> bool:
    """
    >>> [names_dates(each) for each in ("OrderDate", "Day", "sales to date", "updated")]
    [True, True, False, False]
    """
    parts = [word.lower() for word in _WORD.findall(heading)]
    if not parts or not _QUANTITY_WORDS.isdisjoint(parts):
        return False
    return parts == ["day"] or parts[0] in words or parts[-1] in (*words, "at")


def is_compact_date(text: str) -> bool:
    parsed = text.isdigit() and parse_date(text, compact=True)
    return bool(parsed and parsed.either.year in _YEARS)


def may_be_dates(heading: str, sample: Collection[str]) -> bool:
    """Whether a few of a column's numbers give reason to look at all of them."""
    if names_dates(heading) and all(parse_day_number(unmarked(text)) for text in sample):
        return True
    return all(map(is_compact_date, sample))


def are_dates(heading: str, texts: Collection[str]) -> bool:
    """Where the heading and the range agree, or over a year's months leave no room for chance."""
    if all(map(is_compact_date, texts)) and len(set(map(len, texts))) == 1:
        are_many = len(texts) > 12 and len({text[4:6] for text in texts}) > 4
        return names_dates(heading, _PERIOD_WORDS) or (are_many and "week" not in heading.lower())
    parsed = [parse_day_number(unmarked(text)) for text in texts] if names_dates(heading) else []
    years = [each.either.year for each in parsed if each]
    return len(years) == len(texts) and max(years) in _LATEST_YEARS
