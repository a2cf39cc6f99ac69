"""Stored values as a grid of text, for formats that hold more than text."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import Any

from plainfit.tabular.formats.layout import HEAD_ROWS, find_layout
from plainfit.tabular.grid import Grid, Row
from plainfit.tabular.options import ReadOptions


class Speller:
    """Turns stored values into text, and notes the columns that held a boolean."""

    def __init__(self) -> None:
        self.booleans: set[int] = set()

    def rows(self, rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Row]:
        for line, values in rows:
            if any(cells := [self._spell(place, value) for place, value in enumerate(values)]):
                yield line, cells

    def _spell(self, place: int, value: Any) -> str:
        match value:
            case str():
                return value.strip().replace("\r\n", "\n").replace("\0", "")
            case None:
                return ""
            case bool():
                self.booleans.add(place)
                return str(value).lower()
            case float():
                return "" if value != value else repr(value).removesuffix(".0")
            case date():
                return value.isoformat()
            case list():
                return json.dumps(value, ensure_ascii=False)
        return str(value)


def laid_out(
    rows: Iterable[tuple[int, Sequence[Any]]], options: ReadOptions, expected: Collection[str]
) -> Grid:
    speller = Speller()
    spelt = speller.rows(islice(rows, options.skip_rows or 0, None))
    head = list(islice(spelt, HEAD_ROWS))
    layout = find_layout(head, options, expected)
    read_as = {"header": layout.header is not None, "skip_rows": layout.skipped}
    rest = layout.fitted(chain(head, spelt))
    return Grid(layout.names, rest, read_as, layout.warnings, booleans=speller.booleans)
