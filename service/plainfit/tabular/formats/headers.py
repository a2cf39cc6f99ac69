"""Telling a table's header from its data, and from the titles above it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from plainfit.tabular.grid import Row
from plainfit.tabular.values.dates import DAY_FIRST, MONTH_FIRST, read_date
from plainfit.tabular.values.markers import MISSING_FIGURE
from plainfit.tabular.values.numbers import read_number
from plainfit.tabular.values.simple_numbers import is_simple
from plainfit.tabular.values.times import read_time

_MOST_COLUMNS = 150
"""No more are needed to tell a header from data."""


def is_figure(cell: str) -> bool:
    if is_simple(cell) or read_number(cell) or read_time(cell) is not None:
        return True
    return bool(read_date(cell, DAY_FIRST) or read_date(cell, MONTH_FIRST))


def is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_FIGURE and not is_figure(cell)


def reach_of(cells: Sequence[str]) -> int:
    """The cells up to the last that is not empty."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1]), 0)


def count_filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("#", "//")) and cells[0] not in ("#N/A", "#")


def first_row(head: list[Row]) -> int:
    """The row after any titles, comments and blocks of facts about the file."""
    rows = [cells for _, cells in head]
    later = rows[len(rows) // 3 :]
    usual = Counter(map(len, later)).most_common(1)[0][0]
    used = len({index for cells in later for index, cell in enumerate(cells) if cell})
    reach = max(reach_of(cells) for cells in later if len(cells) == usual)

    def is_heading(index: int) -> bool:
        cells = rows[index]
        words = sum(map(is_word, cells))
        return (
            count_filled(cells) > used / 2
            and words > count_filled(cells) / 2
            and is_header(cells, rows[index + 1 :])
        )

    start = 0
    for index in range(1, min(len(rows) - 1, 12)):
        apart = head[index][0] > head[index - 1][0] + 1 and count_filled(rows[index]) >= used
        if apart and words_over_figures(rows[index], rows[index + 1 :]) and is_heading(index):
            start = index if not is_units(rows[index], rows[index + 1 :]) else start
            break
    for index in range(start, len(rows) - 1):
        cells, following = rows[index], range(index + 1, min(index + 12, len(rows)))
        below = next((other for other in following if not is_comment(rows[other])), index + 1)
        if is_comment(cells) and (
            len(cells) != usual or count_filled(cells) == 1 or is_heading(below)
        ):
            continue
        if len(cells) < reach and not has_row_names(cells, rows[index + 1 :]):
            if count_filled(cells) > 2 or (count_filled(cells) == 2 and index + 2 >= len(rows)):
                return index
            continue
        fuller = next((other for other in following if count_filled(rows[other]) > used / 2), None)
        titled = count_filled(cells) == 1 and used > 2 and " " in "".join(cells)
        if not titled and not (count_filled(cells) <= used / 2 and fuller and is_heading(fuller)):
            return index
    return 0 if len(rows) < 3 and len(rows[0]) >= reach else max(len(rows) - 1, 0)


def _columns(
    top: Sequence[str], rest: Sequence[Sequence[str]]
) -> Iterator[tuple[str, list[str], bool]]:
    """Each column's top cell, its known cells below, and whether those are figures."""
    for index, cell in enumerate(top[:_MOST_COLUMNS]):
        cells = (row[index] for row in rest if len(row) > index)
        below = [each for each in cells if each.casefold() not in MISSING_FIGURE]
        yield cell, below, sum(map(is_figure, below[:30])) > 0.6 * len(below[:30])


def words_over_figures(top: Sequence[str], rest: Sequence[Sequence[str]]) -> int:
    return sum(figures and is_word(cell) for cell, _, figures in _columns(top, rest))


def is_header(top: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """It is, unless its cells are like those below them."""
    columns = list(_columns(top, rest))
    figures = [cell for cell, _, below in columns if (below or not rest) and is_figure(cell)]
    # Times may head columns of numbers, as the slots of a day do.
    if any(read_time(cell) is not None and _are_numbers(below) for cell, below, _ in columns):
        return True
    words = words_over_figures(top, rest)
    if are_years(figures) and not any(
        cell in below for cell, below, _ in columns if cell in figures
    ):
        return True
    if list(top) == [str(index) for index in range(len(top))] and len(top) > 2:
        return True
    if words or figures:
        return words >= len(figures)
    repeating = [
        cell in below for cell, below, _ in columns if len({*below}) <= len(below) / 2 and below
    ]
    return not repeating or sum(repeating) <= len(repeating) / 2


def _are_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(map(read_number, cells[:30]))


def are_years(figures: list[str]) -> bool:
    """Years in order, as head a wide table."""
    years = len(figures) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in figures)
    return years and all(0 < int(b) - int(a) <= 10 for a, b in pairwise(figures))


def has_row_names(top: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """R writes no name over its column of row numbers."""
    return bool(rest) and all(
        len(row) == len(top) + 1 and row[0] == str(n) for n, row in enumerate(rest[:9], 1)
    )


def is_units(cells: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    columns = list(_columns(cells, rest))
    over_figures = [cell for cell, _, figures in columns if figures]
    others = [(cell, below) for cell, below, figures in columns if not figures]
    words = [cell for cell in over_figures if is_word(cell)]
    if len(rest) < 2 or not words or any(map(is_figure, over_figures)):
        return False
    if any(cell and cell in below for cell, below, _ in columns) or any(
        len(word) > 14 for word in words
    ):
        return False
    bare = all(not is_word(cell) or cell[0] in "([" for cell, _ in others)
    return bool(others and bare) or len(set(words)) > 1 or words[0][0] in "(["
