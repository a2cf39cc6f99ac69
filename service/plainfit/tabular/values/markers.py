"""The words that stand for a missing value, unless a user lists others."""

import re
from collections.abc import Collection

from plainfit.tabular.grid import quoted
from plainfit.tabular.values.typed import unmarked
from plainfit_models.core.errors import DataWarning

_WORDS = "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n"
MISSING_FIGURE = frozenset(("", "?", "-", "--", "–", "—", ".", *_WORDS))
"""Among numbers and dates, in any letter case."""

MISSING_WORD = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "<NA>")
"""Among words, as spelt. "None" is a word."""


def is_missing(text: str, listed: Collection[str] | None) -> bool:
    """Among numbers, dates and times."""
    return text.casefold() in MISSING_FIGURE if listed is None else unmarked(text) in listed


def among_words(others: Collection[str]) -> list[str]:
    """Among codes in capitals, NA is Namibia or North America."""
    words = [word for word in others if word not in MISSING_WORD]
    codes = sum(bool(re.fullmatch(r"[A-Z]{2}|APAC|EMEA|LATAM", word)) for word in words)
    return [marker for marker in MISSING_WORD if marker != "NA" or codes <= len(words) / 2]


def warning(name: str, found: Collection[str], count: int) -> DataWarning:
    detail = (
        f"In {quoted(name)}, {' and '.join(map(quoted, found))} ({count:,}) "
        'became missing. To keep such values, set "missing" to nothing.'
    )
    return DataWarning(code="missing_marker", detail=detail, column=name, count=count)
