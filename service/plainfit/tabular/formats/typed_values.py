"""Stored values as a grid of text, for formats that hold more than text."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from itertools import islice, tee
from typing import Any

from plainfit.tabular.formats.headers import Spans
from plainfit.tabular.formats.layout import HEAD_ROWS, find_layout
from plainfit.tabular.grid import Grid, Row, TypedCell, encodable
from plainfit.tabular.options import ReadOptions
from plainfit.tabular.values.times import spell_exact_time


class CellConverter:
    """Turns stored values into text, and notes the columns that held a boolean."""

    def __init__(self) -> None:
        self.booleans: set[int] = set()

    def rows(self, rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Row]:
        for line, values in rows:
            yield line, [self._to_cell(index, value) for index, value in enumerate(values)]

    def _to_cell(self, index: int, value: Any) -> str:
        match value:
            case TypedCell():
                return value
            case str():
                return encodable(value.replace("\0", "").strip().replace("\r\n", "\n"))
            case None:
                return ""
            case bool():
                self.booleans.add(index)
                return TypedCell(str(value).lower(), value)
            case float():
                return "" if value != value else TypedCell(repr(value).removesuffix(".0"), value)
            case int():
                return TypedCell(str(value), value)
            case date() | time():
                return TypedCell(value.isoformat(), value)
            case timedelta():
                return TypedCell(spell_exact_time(value.total_seconds()), value)
            case list():
                return encodable(json.dumps(value, ensure_ascii=False))
        return encodable(str(value))


def grid_with_layout(
    rows: Iterable[tuple[int, Sequence[Any]]],
    options: ReadOptions,
    expected: Collection[str],
    spans: Spans | None = None,
) -> Grid:
    converter = CellConverter()
    ahead, as_text = tee(converter.rows(islice(rows, options.skip_rows or 0, None)))
    head = list(islice((row for row in ahead if any(row[1])), HEAD_ROWS))
    layout = find_layout(head, options, expected, spans)
    read_as = {"header": bool(layout.header), "skip_rows": layout.skipped}
    rest = layout.fitted(as_text)
    return Grid(layout.names, rest, read_as, layout.warnings, booleans=converter.booleans)
