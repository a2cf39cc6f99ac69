"""Numbers with no unit and at most one mark, which can be judged and converted in bulk.

All that such a number can prove about its column is in its shape. So a million of them are folded
into one of each shape, and only those few are read with care.
"""

import re
from collections.abc import Collection, Iterable, Mapping

from plainfit.tabular.values.typed import MARK, unmarked

SIMPLE = rf"-?(?:0|[1-9][0-9]{{0,14}})(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?{MARK}?"
AMBIGUOUS = r"-?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""Its mark could be a decimal one, or stand between thousands."""

is_simple = re.compile(SIMPLE).fullmatch
is_ambiguous = re.compile(AMBIGUOUS).fullmatch
_COMMON_SHAPES = {
    "": re.compile(r"\n(-?(?:0|[1-9][0-9]{0,14}+))(?=\n)").findall,
    ".": re.compile(rf"\n(?!{AMBIGUOUS}\n)(-?(?:0|[1-9][0-9]{{0,14}}+)\.[0-9]++)(?=\n)").findall,
}


def shape(text: str) -> str:
    """A simple number's mark, followed by "?" if that is ambiguous. A typed number shows none.

    >>> [shape(text) for text in ("7", "2.5", "2,5", "1.234", "2.5 ")]
    ['', '.', ',', '.?', '']
    """
    mark = "" if text[-1] == MARK else "." if "." in text else "," if "," in text else ""
    return f"{mark}?" if text[-4:-3] == mark and is_ambiguous(text) else mark


def fold(counts: Mapping[str, int], markers: Collection[str] = ()) -> dict[str, int]:
    """The counts, with the first simple number of each shape standing for all of that shape.

    >>> fold({"7": 1, "2.5": 2, "8": 3, "1.234": 1, "0.25": 1, "-999": 5, "ten": 1}, ["-999"])
    {'7': 4, '2.5': 3, '1.234': 1, '-999': 5, 'ten': 1}
    """
    folded: dict[str, int] = {}
    first: dict[str, str] = {}
    if not markers and "\n" not in "".join(counts):
        # The two commonest shapes are found by one search each, rather than one for each text.
        lines, counts = "\n".join(["", *counts, ""]), dict(counts)
        for key, find_all in _COMMON_SHAPES.items():
            if texts := find_all(lines):
                first[key], folded[texts[0]] = texts[0], sum(map(counts.pop, texts))
    for text, count in counts.items():
        if is_simple(text) and not (markers and unmarked(text) in markers):
            text = first.setdefault(shape(text), text)
        folded[text] = folded.get(text, 0) + count
    return folded


def simple_values(texts: Collection[str], decimal: str) -> dict[str, float]:
    """Each one's value with this decimal mark, or else with the only one that fits."""
    spelt: Iterable[str] = texts
    if decimal == "," or "," in "".join(texts):
        grouping = "," if decimal == "." else "."
        spelt = (
            text.replace(grouping, "")
            if grouping in text and is_ambiguous(text)
            else text.replace(",", ".")
            for text in texts
        )
    return dict(zip(texts, map(float, spelt), strict=True))
