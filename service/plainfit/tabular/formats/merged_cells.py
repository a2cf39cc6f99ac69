"""A workbook's merged cells, whose value is stored in their first cell alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from plainfit.tabular.formats.headers import Spans

Values = tuple[int, list[Any]]
Corners = tuple[tuple[int, int], tuple[int, int]]
"""A range's first and last cells, each as a row and a column that count from 0."""


class Merge(NamedTuple):
    lines: range
    indices: range


def merges_of(ranges: Iterable[Corners], first_column: int) -> list[Merge]:
    """The ranges as lines and column indices, in a sheet whose rows start at `first_column`."""
    return [
        Merge(range(top + 1, bottom + 2), range(left - first_column, right - first_column + 1))
        for (top, left), (bottom, right) in ranges
        if left >= first_column
    ]


def spans_of(merges: Iterable[Merge]) -> Spans:
    """The cells that are merged across, by the line on which they start."""
    spans = defaultdict(list)
    for merge in merges:
        if len(merge.indices) > 1:
            spans[merge.lines.start].append(merge.indices)
    return dict(spans)


def filled_down(rows: Iterable[Values], merges: Sequence[Merge]) -> Iterator[Values]:
    """Each row gets the value of any cell that is merged down into it, unless it is empty."""
    starting = defaultdict(list)
    for merge in merges:
        if len(merge.lines) > 1:
            starting[merge.lines.start].append(merge)
    carried: dict[int, tuple[Any, range]] = {}
    for line, values in rows:
        carried = {index: each for index, each in carried.items() if line in each[1]}
        if carried and any(value != "" for value in values):
            for index, (value, _) in carried.items():
                values[index] = value
        for lines, indices in starting.get(line, ()):
            if indices.start < len(values):
                carried[indices.start] = values[indices.start], lines
        yield line, values
