"""Stored values as a grid of text, for formats that hold more than text."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from itertools import islice, tee
from typing import Any

from plainfit.tabular.formats.headers import Spans
from plainfit.tabular.formats.layout import find_layout, head_of
from plainfit.tabular.grid import Grid, Row, TypedCell, distinct_names, encodable, without_last
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values.times import spell_exact_time

StoredRow = tuple[int, Sequence[Any]]


def grid_with_names(
    names: Sequence[str], rows: Iterable[StoredRow], read_as: dict[str, Any], options: ReadOptions
) -> Grid:
    """For a format that states its columns."""
    grid = Grid([], (), read_as)
    grid.names = distinct_names(names, grid.warnings)
    grid.rows = without_last(as_text(rows, grid.booleans), options.skip_last_rows)
    return grid


def grid_with_layout(
    rows: Iterable[StoredRow],
    options: ReadOptions,
    expected: Collection[str],
    spans: Spans | None = None,
) -> Grid:
    """For a format in which the table must be found."""
    booleans = set[int]()
    ahead, cells = tee(as_text(islice(rows, options.skip_rows, None), booleans))
    layout = find_layout(list(head_of(ahead)), options, expected, spans)
    rest = layout.fitted(cells)
    return Grid(layout.names, rest, layout.read_as, layout.warnings, booleans=booleans)


def as_text(rows: Iterable[StoredRow], booleans: set[int]) -> Iterator[Row]:
    """The rows as text. The index of each column that holds a boolean is added to `booleans`."""
    for line, values in rows:
        if bool in map(type, values):
            booleans.update(index for index, value in enumerate(values) if type(value) is bool)
        yield line, list(map(_to_cell, values))


def _to_cell(value: Any) -> str:
    match value:
        case TypedCell():
            return value
        case str():
            return encodable(value.replace("\0", "").strip().replace("\r\n", "\n"))
        case None:
            return ""
        case float():
            return "" if value != value else TypedCell(repr(value).removesuffix(".0"), value)
        case int():  # Or a boolean, which is spelt as JSON spells it.
            return TypedCell(str(value).lower(), value)
        case date() | time():
            return TypedCell(value.isoformat(), value)
        case timedelta():
            return TypedCell(spell_exact_time(value.total_seconds()), value)
        case list():
            return encodable(json.dumps(value, ensure_ascii=False))
    return encodable(str(value))
