"""Numbers with no unit and at most one mark, which can be judged and converted in bulk.

All that such a number can prove about its column is in its shape. So a million of them are folded
into one of each shape, and only those few are read with care.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum

from plainfit.tabular.values.typed import MARK, unmarked

SIMPLE = rf"-?(?:0|[1-9][0-9]{{0,14}})(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?{MARK}?"
AMBIGUOUS = r"-?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""Its mark could be a decimal one, or stand between thousands."""

is_simple = re.compile(SIMPLE).fullmatch
_is_ambiguous = re.compile(AMBIGUOUS).fullmatch


class Shape(IntEnum):
    """A `NEUTRAL` number has no mark, or was typed by its source."""

    NEUTRAL = 0
    POINT = 1
    COMMA = 2
    AMBIGUOUS_POINT = 3
    AMBIGUOUS_COMMA = 4


def shape(text: str) -> Shape:
    if "." in text and not text.endswith(MARK):
        return Shape.AMBIGUOUS_POINT if _is_ambiguous(text) else Shape.POINT
    if "," in text:
        return Shape.AMBIGUOUS_COMMA if _is_ambiguous(text) else Shape.COMMA
    return Shape.NEUTRAL


def fold(counts: Mapping[str, int], markers: Collection[str] = ()) -> dict[str, int]:
    """The counts, with the first simple number of each shape standing for all of that shape.

    >>> fold({"7": 1, "2.5": 2, "8": 3, "1.234": 1, "0.25": 1, "-999": 5, "ten": 1}, ["-999"])
    {'7': 4, '2.5': 3, '1.234': 1, '-999': 5, 'ten': 1}
    """
    folded: dict[str, int] = {}
    first: dict[Shape, str] = {}
    for text, count in counts.items():
        if is_simple(text) and not (markers and unmarked(text) in markers):
            text = first.setdefault(shape(text), text)
        folded[text] = folded.get(text, 0) + count
    return folded


def simple_values(texts: Iterable[str], decimal: str) -> dict[str, float]:
    """Each one's value with this decimal mark, or else with the only one that fits."""
    grouping = "," if decimal == "." else "."
    return {
        text: float(
            text.replace(grouping, "")
            if grouping in text and _is_ambiguous(text)
            else text.replace(",", ".")
        )
        for text in texts
    }
