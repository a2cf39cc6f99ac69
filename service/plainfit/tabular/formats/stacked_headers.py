"""A header of two or three rows, in which a cell above names a group of the columns below."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from plainfit.tabular.formats.headers import are_years, is_comment, is_figure, words_over_figures
from plainfit.tabular.grid import Row

Spans = Mapping[int, Sequence[range]]
"""For a line, the places that each of its merged cells covers."""


class StackedHeader(NamedTuple):
    """The places of its first and last rows, and the names that they make."""

    first: int
    last: int
    names: list[str]


def stacked_header(head: list[Row], found: int, spans: Spans) -> StackedHeader | None:
    """The tallest header that includes the row `found`, if there is one of several rows.

    >>> rows = [["Plant", "Output", ""], ["", "Jan", "Feb"], ["P1", "5", "6"]]
    >>> stacked_header(list(enumerate(rows, 1)), 0, {})
    StackedHeader(first=0, last=1, names=['Plant', 'Output Jan', 'Output Feb'])
    """
    for height in (3, 2):
        for first in range(max(found - height + 1, 0), found + 1):
            last = first + height - 1
            rows, data = head[first : last + 1], [cells for _, cells in head[last + 1 :]]
            if not data or not _is_block(rows):
                continue
            levels = _levels(rows, spans)
            if not all(_has_groups(upper, lower) for upper, lower in pairwise(levels)):
                continue
            added_above = rows[: found - first]
            if not all(_is_no_title(row, levels[-1], spans) for row in added_above):
                continue
            added_below = levels[found - first + 1 :]
            merged = any(line in spans for line, _ in rows[:-1])
            if all(_is_no_data(level, levels[0], data, merged) for level in added_below):
                names = [_joined(parts) for parts in zip(*levels, strict=True)]
                return StackedHeader(first, last, names)
    return None


def _is_block(rows: list[Row]) -> bool:
    adjoining = rows[-1][0] - rows[0][0] == len(rows) - 1
    one_width = len({len(cells) for _, cells in rows}) == 1
    return adjoining and one_width and not any(is_comment(cells) for _, cells in rows)


def _levels(rows: list[Row], spans: Spans) -> list[list[str]]:
    """The rows, with each group's name in every column of the group.

    Where no merged cells say how far a name reaches, it fills the blanks to its right.
    """
    lowest, levels = rows[-1][1], list[list[str]]()
    for line, cells in rows[:-1]:
        level = list(cells)
        for span in spans.get(line, ()):
            for index in range(span.start, min(span.stop, len(level))):
                level[index] = cells[span.start]
        for index in range(1, 0 if line in spans else len(level)):
            same_group = all(above[index] == above[index - 1] for above in levels)
            if not level[index] and lowest[index] and lowest[index - 1] and same_group:
                level[index] = level[index - 1]
        levels.append(level)
    return [*levels, lowest]


def _groups(upper: list[str], lower: list[str]) -> list[tuple[str, ...]]:
    """The lower cells under each name that spans several columns."""
    runs = groupby(zip(upper, lower, strict=True), key=lambda pair: pair[0])
    under = (tuple(cell for _, cell in run) for name, run in runs if name)
    return [cells for cells in under if len(cells) > 1 and all(cells)]


def _has_groups(upper: list[str], lower: list[str]) -> bool:
    """A name that is merged downwards, and so stands in both rows, counts as one."""
    shared = any(above and above == below for above, below in zip(upper, lower, strict=True))
    return upper != lower and (shared or bool(_groups(upper, lower)))


def _is_no_title(row: Row, lowest: list[str], spans: Spans) -> bool:
    """Whether a row above the apparent header is shown to be part of it."""
    line, cells = row
    start = next(index for index, cell in enumerate(lowest) if cell)
    if len({*cells} - {""}) == 1 and any(cells[: start + 1]) and not _lacks_names(cells, lowest):
        return False
    names = [cell for cell in lowest if cell]
    spelt_out = any(left and left == right for left, right in pairwise(cells))
    return line in spans or spelt_out or len({*names}) < len(names) or _lacks_names(cells, lowest)


def _lacks_names(upper: list[str], lowest: list[str]) -> bool:
    """Whether the upper row has groups, and also names a column that the lowest does not."""
    alone = any(above and not below for above, below in zip(upper, lowest, strict=True))
    return alone and len({*upper} - {""}) > 1


def _is_no_data(level: list[str], top: list[str], data: list[list[str]], merged: bool) -> bool:
    """Whether a row below the apparent header is shown to be part of it."""
    figures = [cell for cell in level if is_figure(cell)]
    if not figures and words_over_figures(level, data):
        return True
    # Years, or words over words: the columns outside the groups must have nothing new here.
    groups = _groups(top, level)
    grouped = {name for left, name in pairwise(top) if left == name}
    outside = [(a, b) for a, b in zip(top, level, strict=True) if a and a not in grouped]
    if not groups or any(below not in ("", above) for above, below in outside):
        return False
    alike = len(groups) > 1 and len({*groups}) == 1 and len({*groups[0]}) > 1
    years = all(are_years(list(group)) for group in groups)
    return alike or years or (merged and bool(outside) and not figures)


def _joined(parts: Sequence[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, parts)))
