"""The two ways of telling a user that something is amiss: a refusal and a warning."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

MOST_ROW_INDICES = 100
"""The most rows that a warning lists."""


class Refusal(Exception):
    """The request cannot be met. `detail` names the cause and what to do about it."""

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(code, detail, field)
        self.code = code
        self.detail = detail
        self.field = field

    def __str__(self) -> str:
        return self.detail


class OutOfTime(Exception):
    """A run went past its deadline."""


class DataWarning(TypedDict):
    """Something that was guessed, skipped or replaced, or that should not be trusted."""

    code: str
    detail: str
    column: NotRequired[str]
    count: NotRequired[int]
    row_indices: NotRequired[list[int]]
    line: NotRequired[int]


def about_rows(warning: DataWarning, rows: NDArray[np.int64]) -> DataWarning:
    """The warning with the number of these rows, and the first of them."""
    first: list[int] = np.sort(rows)[:MOST_ROW_INDICES].tolist()
    return {**warning, "count": len(rows), "row_indices": first}


def suggestion(typed: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid word nearest to `typed`, or else the first few.

    >>> suggestion("max_dept", ["max_depth", "rounds"])
    'Did you mean "max_depth"?'
    """
    words = {word.casefold(): word for word in valid}
    if nearest := get_close_matches(typed.casefold()[:200], words, n=1):
        return f'Did you mean "{words[nearest[0]]}"?'
    if not words:
        return "There are none to choose from."
    listed = ", ".join(f'"{word}"' for word in list(words.values())[:25])
    return f"Choose from {listed}{', …' if len(words) > 25 else '.'}"
