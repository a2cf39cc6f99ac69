"""Times of day and durations as people write them. Both are held as seconds."""

import re

from plainfit_models.core.schema import time_to_text

_DOTTED = re.compile(r"([01][0-9]|2[0-3])\.([0-5][0-9])\.([0-5][0-9])")
_TIME = re.compile(
    r"(?:(?P<days>-?[0-9]{1,5}) days?,? \+?|(?P<minus>[-−]))?"
    r"(?P<hours>[0-9]{1,7})"
    r"(?::(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:[.,][0-9]{1,9})?))?)?"
    r"\s?(?:(?P<half>[ap])\.?\s?m\.?)?",
    re.IGNORECASE,
)


def read_time(text: str) -> float | None:
    """Seconds since midnight, or a duration in seconds. Two parts are hours and minutes.

    >>> [read_time(text) for text in ("08:30", "8:30 pm", "26:05:00", "0:00:01.25", "8:75")]
    [30600.0, 73800.0, 93900.0, 1.25, None]
    """
    text = text.strip()
    found = _TIME.fullmatch(text.replace(".", ":") if _DOTTED.fullmatch(text) else text)
    if not found or not (found["minutes"] or found["half"]):
        return None
    hours = int(found["hours"])
    if found["half"]:
        if hours > 12 or found["days"] or found["minus"]:
            return None
        hours = hours % 12 + (12 if found["half"].lower() == "p" else 0)
    minutes = (24 * int(found["days"] or 0) + hours) * 60 + int(found["minutes"] or 0)
    seconds = 60 * minutes + float((found["seconds"] or "0").replace(",", "."))
    return round(-seconds if found["minus"] else seconds, 6)


def spell_exact_time(seconds: float) -> str:
    """`HH:MM:SS`, and the fraction of a second if there is one.

    >>> spell_exact_time(30_600), spell_exact_time(-1.75)
    ('08:30:00', '-00:00:01.75')
    """
    whole, microseconds = divmod(round(abs(seconds) * 1e6), 10**6)
    fraction = f".{microseconds:06}".rstrip("0") if microseconds else ""
    return f"{'-' if seconds < 0 else ''}{time_to_text(whole)}{fraction}"
