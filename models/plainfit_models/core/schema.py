"""The lossless facts about a table: names, types and levels. Nothing here is estimated."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.stored import Stored
from plainfit_models.core.tasks import TASKS, Task, Traits

Value = str | int | float | bool
ColumnType = Literal["numeric", "categorical", "text", "date", "time", "identifier"]

NUMBER_TYPES: tuple[ColumnType, ...] = ("numeric", "date", "time")
EPOCH = datetime(1970, 1, 1)


def to_text(value: Value) -> str:
    """A value as a key or a caption: text as it is, anything else as JSON writes it."""
    return value if isinstance(value, str) else json.dumps(value)


def time_to_text(seconds: float) -> str:
    """A time of day or a duration, to the nearest second.

    >>> time_to_text(30_600), time_to_text(93_900), time_to_text(-90)
    ('08:30:00', '26:05:00', '-00:01:30')
    """
    minutes, second = divmod(round(abs(seconds)), 60)
    hour, minute = divmod(minutes, 60)
    return f"{'-' if seconds < 0 else ''}{hour:02}:{minute:02}:{second:02}"


@dataclass(frozen=True)
class Column(Stored, kind="column"):
    """One column. Its type says how a table holds it.

    | Type | Array | Missing |
    |---|---|---|
    | numeric | float64 | NaN |
    | date | float64, days since 1970 | NaN |
    | time | float64, seconds since midnight, or a duration in seconds | NaN |
    | categorical | int32, an index in the sorted `levels` | `len(levels)` |
    | text | Python strings | `""` |

    A category that was never seen is held as a missing one, so that one look-up serves both.
    Only a sequence's `symbols` tell the two apart: an unseen symbol is `len(levels) + 1`.
    """

    name: str
    type: ColumnType
    levels: tuple[Value, ...] = ()
    symbols: bool = False

    @property
    def is_number(self) -> bool:
        return self.type in NUMBER_TYPES

    def show(self, cell: Any) -> Value | None:
        """A cell, or a figure in the column's units, as the user would write it."""
        if self.type == "categorical":
            return self.levels[cell] if cell < len(self.levels) else None
        if not self.is_number:
            return str(cell) or None
        number = float(cell)
        if math.isnan(number):
            return None
        if self.type == "date":
            moment = EPOCH + timedelta(seconds=round(number * 86_400))
            return moment.isoformat().removesuffix("T00:00:00")
        if self.type == "time":
            return time_to_text(number)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def figure(self, shown: Value) -> float:
        """A number, date or time that `show` gave, in the column's units again."""
        if self.type == "date":
            return (datetime.fromisoformat(str(shown)) - EPOCH) / timedelta(days=1)
        if self.type == "time":
            hours, minutes, seconds = map(int, str(shown).lstrip("-").split(":"))
            return (3600 * hours + 60 * minutes + seconds) * (-1 if str(shown)[0] == "-" else 1)
        return float(shown)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(self.type != "identifier", "type")
        checks.require(self.type == "categorical" or not self.levels, "levels")
        checks.require(len(set(map(to_text, self.levels))) == len(self.levels), "levels")


@dataclass(frozen=True)
class Schema(Stored, kind="schema"):
    """What is to be learned from which columns. `positive` is one of two classes, by its code.

    `exposure` names a numeric column that the expected target is proportional to. It is listed in
    `features`, because every row to predict needs it, but no model learns from it.
    """

    features: tuple[Column, ...]
    task: Task
    target: Column | None = None
    positive: int | None = None
    exposure: str | None = None

    @property
    def traits(self) -> Traits:
        return TASKS[self.task]

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.target.levels if self.target else ()

    @property
    def numbers(self) -> tuple[Column, ...]:
        return tuple(column for column in self.features if column.is_number)

    @property
    def categories(self) -> tuple[Column, ...]:
        return tuple(column for column in self.features if column.type == "categorical")

    @property
    def texts(self) -> tuple[Column, ...]:
        return tuple(column for column in self.features if column.type == "text")

    def select(self, names: Collection[str]) -> Self:
        """This schema with only these features, and its exposure."""
        kept = tuple(c for c in self.features if c.name in names or c.name == self.exposure)
        return replace(self, features=kept)

    def without_exposure(self) -> Self:
        """This schema with only the features that a model may learn from."""
        kept = tuple(column for column in self.features if column.name != self.exposure)
        return replace(self, features=kept, exposure=None)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len({c.name for c in self.features}) == len(self.features), "features")
        checks.require(self.target or not self.traits.is_supervised, "target")
        if self.positive is not None:
            checks.require(self.positive in (0, 1) and len(self.classes) == 2, "positive")
        if self.exposure is not None:
            checks.require(Column(self.exposure, "numeric") in self.features, "exposure")
        # Only a sequence's factors have an entry for a symbol that was never seen.
        checks.require(
            self.traits.reads_sequences or not any(c.symbols for c in self.features), "task"
        )
