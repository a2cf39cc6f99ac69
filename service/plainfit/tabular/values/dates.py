"""Dates as people write them. A moment with a time zone becomes UTC."""

import re
from datetime import UTC, datetime, timedelta

from plainfit_models.core.schema import EPOCH

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:,? |t)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d{1,9})?))? ?([ap]m)? ?"
    r"(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?$"
)
_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4})",
        r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",
        r"(?P<a>\d\d?)([-/])(?P<b>\d\d?)\2(?P<y>\d{4}|\d\d)",
        r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<m>[a-z]{3,9})\.?,?[- /]?(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]{3,9})\.?[- ](?P<d>\d\d?)(?:st|nd|rd|th)?(?:, ?|[- ])(?P<y>\d{4})",
        r"(?P<y>\d{4})[- ](?P<m>[a-z]{3,9})[- ](?P<d>\d\d?)",
        r"(?P<m>[a-z]{3,9})\.?[- ](?P<y>\d{4})",
    )
]
_COMPACT = re.compile(r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)")


def order_of(date_format: str) -> str | None:
    """Which of day and month comes first in `dmy`, `DD/MM/YYYY` or `%d/%m/%Y`."""
    letters = re.sub(r"[^dm]", "", date_format.lower().replace("day", "d").replace("month", "m"))
    return {"d": DAY_FIRST, "m": MONTH_FIRST}.get(letters[:1])


def read_date(text: str, date_format: str, compact: bool = False) -> datetime | None:
    """`date_format` is a strptime pattern, or only says whether 01/02 starts with the day.

    >>> str(read_date("Tue, 5 March 2024 1:30 PM +01:00", DAY_FIRST))
    '2024-03-05 12:30:00'
    """
    if len(text) > 60:
        return None
    if "%" in date_format:
        try:
            moment = datetime.strptime(text, date_format)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        except (ValueError, OverflowError, re.error):
            date_format = order_of(date_format) or ""
    try:
        return _read(_WEEKDAY.sub("", text.lower()), date_format, compact)
    except (ValueError, OverflowError, KeyError):
        return None


def _read(text: str, order: str, compact: bool) -> datetime | None:
    since_midnight = timedelta()
    if time := _TIME.search(text):
        text, since_midnight = text[: time.start()], _time_of_day(*time.groups(""))
    forms = [*_FORMS, _COMPACT] if compact else _FORMS
    if not (found := next(filter(None, (form.fullmatch(text) for form in forms)), None)):
        return None
    parts = found.groupdict()
    if "a" in parts:
        if order not in (DAY_FIRST, MONTH_FIRST):
            return None
        parts[order[0]], parts[order[1]] = parts["a"], parts["b"]
    year, month = int(parts["y"]), parts["m"]
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900
    day = datetime(year, int(month) if month.isdigit() else _MONTHS[month], int(parts.get("d", 1)))
    return day + since_midnight


def _time_of_day(
    hour: str, minute: str, second: str, half: str, sign: str, zone_hours: str, zone_minutes: str
) -> timedelta:
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    if int(hour) > 24 or int(minute) > 59:
        raise ValueError
    zone = int(f"{sign}{60 * int(zone_hours or 0) + int(zone_minutes or 0)}")
    return timedelta(
        hours=hours, minutes=int(minute) - zone, seconds=float(second.replace(",", ".") or 0)
    )


def days(moment: datetime) -> float:
    return (moment - EPOCH) / timedelta(days=1)


def spell_date(moment: datetime) -> str:
    return moment.isoformat().removesuffix("T00:00:00")
