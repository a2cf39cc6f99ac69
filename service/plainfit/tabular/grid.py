"""A file as rows of text, whatever its format was."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

from plainfit.errors import Problem
from plainfit.settings import Settings
from plainfit_models.core.errors import DataWarning

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


class TypedCell(str):
    """The text of a cell that its source had already typed, with the original as `value`.

    A workbook's 2.125 is that number, whatever decimal mark the text around it has. `unit` is the
    percent or currency sign of the cell's format. A 0.2 that is shown as a percentage has the text
    `20%` and the value 0.2.
    """

    value: float | date | time | timedelta
    unit: str

    def __new__(cls, text: str, value: float | date | time | timedelta, unit: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.value, cell.unit = value, unit
        return cell

    def __getnewargs__(self) -> tuple[Any, ...]:
        """So that it can be pickled, and sent to another machine."""
        return str(self), self.value, self.unit


class RegularText(NamedTuple):
    """Delimited text that may hold exactly one row on each of `lines` lines after `skip`."""

    path: Path
    delimiter: str
    quote: str
    skip: int
    lines: int
    header: list[str] | None
    without_notes: Callable[[list[Row]], list[Row]]


@dataclass
class Grid:
    """`rows` is read once, and may add to the other fields as it goes.

    `declared` holds the types that the file states, by position, and `booleans` the columns in
    which it stores only true and false. `weights` has one for each row, or none.
    """

    names: list[str]
    rows: Iterable[Row]
    read_as: dict[str, Any]
    warnings: list[DataWarning] = field(default_factory=list)
    declared: dict[int, str] = field(default_factory=dict)
    booleans: set[int] = field(default_factory=set)
    weights: list[float] = field(default_factory=list)
    regular: RegularText | None = None

    @property
    def is_laid_out(self) -> bool:
        """Whether its format lets a person put titles, totals and notes around the table."""
        return "header" in self.read_as and "unpivot" not in self.read_as

    @property
    def is_typed(self) -> bool:
        """Whether its format stores numbers and dates as such."""
        return "delimiter" not in self.read_as


def unreadable(
    code: str, detail: str, line: int | None = None, column: str | None = None
) -> Problem:
    fault: Any = {"detail": detail, "line": line, "column": column}
    placed: Any = {key: value for key, value in fault.items() if value is not None}
    return Problem(422, code, detail, [placed] if len(placed) > 1 else [])


def too_large(what: str, limit: int, setting: str) -> Problem:
    detail = f"{what} is over the limit of {limit:,}, which PLAINFIT_{setting.upper()} sets."
    return Problem(413, "too_large", detail)


def check_rows(count: int, settings: Settings) -> None:
    """Refuse a request to predict that has too many rows."""
    if count > settings.max_prediction_rows:
        raise too_large("The number of rows", settings.max_prediction_rows, "max_prediction_rows")


def check_columns(count: int, settings: Settings) -> None:
    if count > settings.max_columns:
        raise too_large("The number of columns", settings.max_columns, "max_columns")


def check_unpacked_size(size: int, settings: Settings) -> None:
    if size > (limit := settings.max_unpacked_bytes):
        raise too_large("The file's size once unpacked", limit, "max_unpacked_bytes")


def encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no file or reply can. It becomes "?"."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def quoted(text: str) -> str:
    return f'"{text[:60]}{"…" if len(text) > 60 else ""}"'


def shown(cells: Sequence[str]) -> str:
    """A row, in a message."""
    return quoted(" ".join(filter(None, map(str.strip, cells))))


def row_warning(row: Row, what: str, code: str = "skipped_row") -> DataWarning:
    return {"code": code, "detail": f"Line {row[0]} ({shown(row[1])}) {what}.", "line": row[0]}


def skipped_column(name: str, why: str) -> DataWarning:
    detail = f"{quoted(name)} {why}, and was left out."
    return {"code": "skipped_column", "detail": detail, "column": name}


def distinct_names(typed: Sequence[str], warnings: list[DataWarning]) -> list[str]:
    """Give a blank name its column's number, and a repeated one a suffix."""
    cleaned = [" ".join(encodable(name).split()) for name in typed]
    taken, names = set(cleaned), dict[str, None]()
    for index, name in enumerate(cleaned, 1):
        stem = unique = name or f"column_{index}"
        number = 1
        while unique in names or (unique != name and unique in taken):
            number += 1
            unique = f"{stem}_{number}"
        if unique != name:
            why = f"repeats the name {quoted(name)}" if name else "has no name"
            detail = f"Column {index} {why}, so it is called {quoted(unique)}."
            warnings.append({"code": "renamed_column", "detail": detail, "column": unique})
        names[unique] = None
    return list(names)


def without_last(rows: Iterable[Row], count: int) -> Generator[Row, None, list[Row]]:
    """Yield all but the last `count` rows that hold something, and return those.

    An empty row goes with the next row that holds something, or else is dropped.
    """
    waiting: deque[list[Row]] = deque()
    stretch: list[Row] = []
    for row in rows:
        stretch.append(row)
        if any(row[1]):
            waiting.append(stretch)
            stretch = []
            if len(waiting) > count:
                yield from waiting.popleft()
    return list(chain.from_iterable(waiting))
