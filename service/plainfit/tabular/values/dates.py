"""Parsing dates as people write them. A period, such as a quarter, is its first day."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from plainfit_models.core.schema import EPOCH

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
DOTTED_MONTH_FIRST = "m.d.y"
"""The month comes first even in 01.02.2024, which under any other format starts with the day."""
USUAL_FIRST_YEAR = 1969
"""Two-digit years fall in the hundred years from this one, unless their column says otherwise."""
EXCEL_EPOCH = datetime(1899, 12, 30)

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][0-2]\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)?)?")
_DAY_NUMBER = re.compile(r"[1-9][0-9]{3,4}(?:[.,][0-9]+)?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:,? |t)(\d{1,2})(?::(\d\d)(?::(\d\d(?:[.,]\d{1,9})?))?|\.(\d\d)\.(\d\d)) ?([ap]m)? ?"
    r"(z|utc|gmt|([-+])(\d\d):?(\d\d)?)?$"
)
# The groups a and b are a day and a month, in either order.
_DAY_FORMS = (
    r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
    r"(?P<a>\d\d?)([-/])(?P<b>\d\d?)\2(?P<y>\d{4}|\d\d)",
    r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
    r"(?P<a>\d\d?)(?P<dot>\.) ?(?P<b>\d\d?)\. ?(?P<y>\d{4})",
    r"(?P<a>\d\d)(?P<dot>\.)(?P<b>\d\d)\.(?P<y>\d\d)",
    r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<m>[a-z]{3,9})\.?,?[- /]?(?P<y>\d{4}|\d\d)",
    r"(?P<m>[a-z]{3,9})\.?[- ](?P<d>\d\d?)(?:st|nd|rd|th)?(?:, ?|[- ])(?P<y>\d{4})",
    r"(?P<y>\d{4})[- ](?P<m>[a-z]{3,9})[- ](?P<d>\d\d?)",
    r"(?P<m>[a-z]{3,9})\.?[- ](?P<y>\d{4})",
)
_PERIOD_FORMS = (
    r"(?P<m>[a-z]{3,9})\.?(?:[-/]| ?')(?P<y>\d\d)",
    r"(?P<y>(?:19|20)\d\d)[- ](?P<m>[a-z]{3,9})",
    r"(?P<y>(?:19|20)\d\d)[- ]?m(?P<m>\d\d?)",
    r"(?P<m>\d\d)[-/](?P<y>(?:19|20)\d\d)",
    r"(?P<y>\d{4})[-/ ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[-/ ](?P<y>\d{4}|\d\d)",
    r"(?P<y>\d{4})[- ]?w(?P<week>\d\d?)",
)
_COMPACT_FORMS = (r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)", r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)")
_FORMS = [re.compile(form) for form in (*_DAY_FORMS, *_PERIOD_FORMS, *_COMPACT_FORMS)]


class Date(NamedTuple):
    """A text's moment if the day comes first, and if the month does, with any UTC offset.

    A label is a spelling that a column may also hold as a category or a number, such as `2024 Q3`.
    """

    day_first: datetime | None
    month_first: datetime | None
    has_century: bool = True
    is_dotted: bool = False
    is_label: bool = False

    @classmethod
    def exactly(cls, moment: datetime) -> "Date":
        return cls(moment, moment)

    def given(self, date_format: str) -> datetime | None:
        """Its moment under this format. With none, it must have only one."""
        if self.day_first == self.month_first:
            return self.day_first
        if self.is_dotted:
            return self.month_first if date_format == DOTTED_MONTH_FIRST else self.day_first
        if order := order_of(date_format):
            return self.day_first if order == DAY_FIRST else self.month_first
        return None if self.is_ambiguous else self.either

    @property
    def is_ambiguous(self) -> bool:
        both = self.day_first and self.month_first and self.day_first != self.month_first
        return bool(both) and not self.is_dotted

    @property
    def either(self) -> datetime:
        moment = self.day_first or self.month_first
        assert moment
        return moment


@lru_cache(maxsize=64)
def order_of(date_format: str) -> str | None:
    """Which of day and month comes first in `dmy`, `DD/MM/YYYY` or `%d/%m/%Y`."""
    letters = re.sub(r"[^dm]", "", date_format.lower().replace("day", "d").replace("month", "m"))
    return {"d": DAY_FIRST, "m": MONTH_FIRST}.get(letters[:1])


def read_date(text: str, date_format: str) -> datetime | None:
    """`date_format` is a strptime pattern, or only says whether 01/02 starts with the day.

    >>> str(read_date("Tue, 5 March 2024 1:30 PM +01:00", DAY_FIRST))
    '2024-03-05 13:30:00+01:00'
    """
    parsed = parse_date(text, date_format)
    return parsed.given(date_format) if parsed else None


def parse_date(text: str, date_format: str = "", compact: bool = False) -> Date | None:
    """Every way of reading a text as a date. With `compact`, 20240131 and 202401 are dates."""
    if len(text) > 60:
        return None
    if "%" in date_format:
        try:
            moment = datetime.strptime(text, date_format)
            return Date(moment, moment, has_century="%y" not in date_format)
        except (ValueError, OverflowError, re.error):
            pass
    try:
        if _ISO.fullmatch(text) and text[11:13] < "24":
            return Date.exactly(datetime.fromisoformat(text))
    except ValueError:
        pass  # A leap second, or no date at all.
    try:
        return _parse(_WEEKDAY.sub("", text.lower()), date_format, compact)
    except (ValueError, OverflowError, KeyError):
        return None


def _parse(text: str, date_format: str, compact: bool) -> Date | None:
    since_midnight, zone = timedelta(), None
    if time := _TIME.search(text):
        text, (since_midnight, zone) = text[: time.start()], _time_of_day(time)
    if text.isdigit() and not compact:
        return None
    if not (found := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return None
    parts, has_century = found.groupdict(), len(found["y"]) == 4
    year = int(parts["y"]) if has_century else in_century(int(parts["y"]), USUAL_FIRST_YEAR)

    def moment(month: str, day: str) -> datetime | None:
        try:
            return datetime(year, int(month), int(day), tzinfo=zone) + since_midnight
        except ValueError:
            return None

    if "a" in parts:
        first, second = moment(parts["b"], parts["a"]), moment(parts["a"], parts["b"])
        if "dot" in parts and not (first or has_century or order_of(date_format) == MONTH_FIRST):
            return None  # 10.30.00 is far more often a time.
    elif "week" in parts:
        first = second = datetime.fromisocalendar(year, int(parts["week"]), 1)
    else:
        first = second = moment(_month(parts), parts.get("d", "1"))
    if not (first or second):
        return None
    return Date(first, second, has_century, "dot" in parts, found.re.pattern not in _DAY_FORMS)


def _month(parts: dict[str, str]) -> str:
    if "quarter" in parts:
        return str(3 * int(parts["quarter"]) - 2)
    return parts["m"] if parts["m"].isdigit() else str(_MONTHS[parts["m"]])


def _time_of_day(found: re.Match[str]) -> tuple[timedelta, timezone | None]:
    hour, minute, second, dotted_minute, dotted_second, half, *zone = found.groups("")
    minute, second = minute or dotted_minute, second or dotted_second
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    if int(hour) > 24 or int(minute) > 59:
        raise ValueError
    seconds = float(second.replace(",", ".") or 0)
    since_midnight = timedelta(seconds=3600 * hours + 60 * int(minute) + seconds)
    has_zone, sign, zone_hours, zone_minutes = zone
    if not has_zone:
        return since_midnight, None
    offset = int(f"{sign}{60 * int(zone_hours or 0) + int(zone_minutes or 0)}")
    return since_midnight, timezone(timedelta(minutes=offset))


def parse_day_number(text: str) -> Date | None:
    """The date that Excel holds as this number, if that is between 1908 and 2119.

    >>> str(parse_day_number("45000.5").either), parse_day_number("2024")
    ('2023-03-15 12:00:00', None)
    """
    if not _DAY_NUMBER.fullmatch(text) or not 3000 <= (days := float(text.replace(",", "."))) < 8e4:
        return None
    moment = EXCEL_EPOCH + timedelta(seconds=round(days * 86_400))
    return Date(moment, moment, is_label=True)


def in_century(year: int, first_year: int) -> int:
    """The year with the same last two digits, among the hundred that start at `first_year`."""
    return first_year + (year - first_year) % 100


def likeliest_first_year(years: Collection[int], this_year: int, are_past: bool) -> int:
    """Where the hundred years start that a column's two-digit years fall in.

    The years should lie close together, and end near the present, sooner before it than after.

    >>> first = likeliest_first_year([40, 75, 1], 2026, are_past=False)
    >>> [in_century(year, first) for year in (40, 75, 1)]
    [1940, 1975, 2001]
    """

    def span(first_year: int) -> tuple[int, int]:
        full = [in_century(year, first_year) for year in years]
        return min(full), max(full)

    def cost(first_year: int) -> float:
        earliest, latest = span(first_year)
        return latest - earliest + max(latest - this_year, (this_year - latest) / 2)

    if are_past:  # With room for those who are born while a model is in service.
        return min(span(this_year - 99)[0], this_year - 95)
    earliest, latest = span(min(range(this_year - 130, this_year + 1), key=cost))
    return earliest - (99 - (latest - earliest)) // 2


def days(moment: datetime) -> float:
    return (moment - EPOCH) / timedelta(days=1)


def date_to_text(moment: datetime) -> str:
    return moment.isoformat().removesuffix("T00:00:00")
