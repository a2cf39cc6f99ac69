"""Leaving a table's totals out, and saying so."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, Protocol

import numpy as np

from plainfit.tabular.grid import Grid, Row, row_warning, without_last
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.totals import labels
from plainfit.tabular.totals.judgement import END_ROWS, judge
from plainfit.tabular.totals.sheet import Columns, Sheet, is_blank
from plainfit_models.core.errors import DataWarning

_HEAD_ROWS, _EDGE_ROWS, _MOST_NOTES = 500, 20, 6
_MOST_WARNINGS = 100
KEPT_IN_DOUBT = 'may hold totals, but was kept. "skip_last_rows" leaves out rows at the end'


class Table(Protocol):
    @property
    def row_count(self) -> int: ...

    def rows(self, indices: Sequence[int]) -> list[Row]: ...

    def column(self, index: int) -> Sequence[str]: ...


class ListedRows(NamedTuple):
    listed: Sequence[Row]

    @property
    def row_count(self) -> int:
        return len(self.listed)

    def rows(self, indices: Sequence[int]) -> list[Row]:
        return [self.listed[index] for index in indices]

    def column(self, index: int) -> Sequence[str]:
        return [cells[index] for _, cells in self.listed]


def without_totals(
    rows: Iterator[Row], grid: Grid, options: ReadOptions, most_to_predict: int | None = None
) -> Iterator[Row]:
    """The rows less their totals. Of rows to predict, only so many are held and searched.

    A doubtful row to predict gets an answer like any other and spoils nothing, so it needs no
    warning.
    """
    held = list(islice(rows, most_to_predict))
    totals = set(rows_of_totals(ListedRows(held), grid, options))
    if most_to_predict:
        grid.warnings[:] = [each for each in grid.warnings if each["code"] != "possible_total"]
    held.reverse()  # Each row is let go as it is handed on.
    released = (held.pop() for _ in range(len(held)))
    kept = chain((row for index, row in enumerate(released) if index not in totals), rows)
    yield from without_last(kept, 0) if totals else kept


def rows_of_totals(table: Table, grid: Grid, options: ReadOptions) -> list[int]:
    """The indices of the totals, and of any notes under the last. The grid gets the warnings."""
    count = table.row_count
    if options.keep_rows or not grid.is_laid_out or count < 3:
        return []
    head = table.rows(range(min(count, _HEAD_ROWS)))
    tail = table.rows(range(max(count - _EDGE_ROWS, len(head)), count))
    ends = head + tail
    edges = ends if len(ends) <= 2 * _EDGE_ROWS else ends[:_EDGE_ROWS] + ends[-_EDGE_ROWS:]
    columns = Columns.of([cells for _, cells in edges], count, options.decimal)
    totals, doubtful = list[int](), list[int]()
    if columns.amounts and (
        count == len(ends) or _may_have_totals(columns.read(ListedRows(ends).column))
    ):
        totals, doubtful = judge(columns.read(table.column))
    if not totals and labels.counts_rows(ends[-1][1], count - 1):
        totals, doubtful = [count - 1], []
    notes = _notes_under(table, totals[-1]) if totals else []
    grid.warnings += _warnings(table, totals, "skipped_row", "holds totals, and was left out")
    grid.warnings += _warnings(table, notes, "skipped_row", "is a note, and was left out")
    grid.warnings += _warnings(table, doubtful, "possible_total", KEPT_IN_DOUBT)
    return totals + notes


def _may_have_totals(ends: Sheet) -> bool:
    """Whether a long table's first and last rows give any reason to read all of it."""
    values = ends.amounts
    outer = np.zeros(len(values), bool)
    outer[:2] = outer[-END_ROWS - _MOST_NOTES :] = True
    blank = np.zeros(len(values), bool)
    for column in ends.labels:
        says = column.each(labels.says_total)
        if says[outer].any() and says.mean() < 0.02:
            return True
        blank |= column.each(is_blank)
    inner = np.ma.masked_invalid(values[~outer])
    largest = np.abs(inner).max(axis=0).filled(np.inf)
    mean, spread = inner.mean(axis=0).filled(np.nan), inner.std(axis=0).filled(0)
    values, blank = values[outer], blank[outer]
    filled = (np.nan_to_num(values) != 0).sum(axis=1)
    like_a_sum = (np.abs(values) > 3 * largest).sum(axis=1)
    like_a_mean = ((np.abs(values - mean) < spread / 6) & (values != 0)).sum(axis=1)
    if (like_a_sum >= np.where(blank, 1, 2)).any():
        return True
    if ((like_a_mean == filled) & (filled >= np.where(blank, 1, 3))).any():
        return True
    totals, _ = judge(ends)
    return bool(totals)


def _notes_under(table: Table, total: int) -> list[int]:
    """The rows after the last total, if each is only a remark or two, or a further summary."""
    indices = range(total + 1, table.row_count)
    rows = [cells for _, cells in table.rows(indices[:_MOST_NOTES])]
    if len(indices) > _MOST_NOTES or not all(map(_is_note, rows)):
        return []
    return [index for index, cells in zip(indices, rows, strict=True) if any(cells)]


def _is_note(cells: list[str]) -> bool:
    is_remark = sum(map(bool, cells)) <= min(2, len(cells) / 2)
    return is_remark or any(map(labels.says_statistic, cells))


def _warnings(table: Table, indices: list[int], code: str, what: str) -> list[DataWarning]:
    rows = table.rows(indices[: _MOST_WARNINGS + 1])
    warnings = [row_warning(row, what, code) for row in rows]
    if (more := len(indices) - len(rows)) > 0:
        warnings[-1]["detail"] += f" The same goes for {more:,} later lines."
        warnings[-1]["count"] = more + 1
    return warnings
