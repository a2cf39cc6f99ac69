"""A workbook's merged cells, whose value is stored in their first cell alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from plainfit.tabular.formats.headers import Spans

Values = tuple[int, list[Any]]
Corners = tuple[tuple[int, int], tuple[int, int]]
"""A range's first and last cells, each as a row and a column that count from 0."""


def spans_of(merges: Iterable[Corners], first_column: int) -> Spans:
    """The cells that are merged across, in a sheet whose rows start at `first_column`."""
    spans = defaultdict(list)
    for (top, left), (_, right) in merges:
        if first_column <= left < right:
            spans[top + 1].append(range(left - first_column, right - first_column + 1))
    return dict(spans)


def filled_down(
    rows: Iterable[Values], merges: Iterable[Corners], first_column: int
) -> Iterator[Values]:
    """Each row gets the value of any cell that is merged down into it, unless it is empty."""
    starting = defaultdict(list)
    for (top, left), (bottom, _) in merges:
        if top < bottom and left >= first_column:
            starting[top + 1].append((left - first_column, bottom + 1))
    carried: list[tuple[int, Any, int]] = []
    for line, values in rows:
        carried = [(index, value, last) for index, value, last in carried if line <= last]
        if carried and any(value != "" for value in values):
            for index, value, _ in carried:
                values[index] = value
        carried += [(i, values[i], last) for i, last in starting.get(line, ()) if i < len(values)]
        yield line, values
