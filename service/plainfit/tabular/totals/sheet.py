"""A table as the search for totals sees it: a few columns of numbers, and a few of labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from plainfit.tabular.grid import TypedCell
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import read_number
from plainfit.tabular.values.simple_numbers import is_simple
from plainfit.tabular.values.times import read_time
from plainfit.tabular.values.typed import is_marked, unmarked
from plainfit_models.core.table import Array

_MOST_AMOUNTS, _MOST_LABELS, _MOST_CELLS = 24, 8, 20_000_000
_MOST_EXAMINED = 60


class Labels(NamedTuple):
    """A column's distinct texts, and each row's index among them."""

    texts: list[str]
    codes: Array

    @classmethod
    def of(cls, cells: Sequence[str]) -> Self:
        indices = {text: index for index, text in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(indices.__getitem__, cells), np.int32, len(cells))
        return cls(list(indices), codes)

    def each(self, function: Callable[[str], object], kind: type = bool) -> Array:
        """Apply a function once to each distinct text, and return its result for each row."""
        return np.asarray(np.array([*map(function, self.texts)], dtype=kind)[self.codes])


class Sheet(NamedTuple):
    amounts: Array
    labels: list[Labels]


def is_blank(cell: str) -> bool:
    return cell.casefold() in MISSING_FIGURE


def amount(cell: str, decimal: str) -> float:
    """A number, or a duration in seconds; otherwise NaN."""
    if decimal == "." and "," not in cell and is_simple(cell):
        return float(cell)
    if number := read_number(unmarked(cell)):
        return number.given("." if isinstance(cell, TypedCell) or is_marked(cell) else decimal)
    seconds = read_time(cell)
    return np.nan if seconds is None else seconds


class Columns(NamedTuple):
    """The indices of the columns that are worth reading, and the decimal mark to read them by."""

    amounts: list[int]
    labels: list[int]
    decimal: str

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], row_count: int, decimal: str | None) -> Self:
        """Choose them from some rows at both ends of a table. The first is always a label."""
        width, half = len(rows[0]), _MOST_EXAMINED // 2
        examined = sorted({*range(min(half, width)), *range(max(width - half, 0), width)})
        amounts, labels, marks = [], [], Counter[str]()
        for index in examined:
            cells = [row[index] for row in rows if not is_blank(row[index])]
            words = sum(np.isnan([amount(cell, ".") for cell in cells]))
            if len(cells) > 2 * words:
                amounts.append(index)
                marks.update(map(_proved_mark, cells))
            if words or index == 0:
                labels.append(index)
        # Where not every column can be read, those that the last row fills come first.
        amounts.sort(key=lambda index: is_blank(rows[-1][index]))
        most = min(max(_MOST_CELLS // row_count, 3), _MOST_AMOUNTS)
        found = "," if marks[","] > marks["."] else "."
        return cls(amounts[:most], labels[:_MOST_LABELS], decimal or found)

    def read(self, column: Callable[[int], Sequence[str]]) -> Sheet:
        read = partial(amount, decimal=self.decimal)
        amounts = [Labels.of(column(index)).each(read, float) for index in self.amounts]
        return Sheet(np.column_stack(amounts), [Labels.of(column(index)) for index in self.labels])


def _proved_mark(cell: str) -> str:
    number = None if isinstance(cell, TypedCell) else read_number(cell)
    if not number or (number.point is None) == (number.comma is None):
        return ""
    return "," if number.point is None else "."
