"""The type of each column, found from its values, since drivers describe a result differently."""

from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from types import NoneType
from typing import Any

Rows = Sequence[Sequence[Any]]
_WIDER: dict[type, type] = {float: int, Decimal: int, datetime: date}
"""Types that can hold the values of another."""


def batch_size(width: int) -> int:
    """How many rows of so many columns are held in memory at once."""
    return min(max(100_000 // width, 100), 10_000)


class ValueTypes:
    """The Python types that each column has held, and the indices of columns that had a time zone
    or a fraction.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.found: list[set[type]] = [set() for _ in names]
        self.zoned, self.fractional = set[int](), set[int]()

    def note(self, rows: Rows) -> None:
        for index, column in enumerate(zip(*rows, strict=True)):
            kinds = set(map(type, column)) - {NoneType}
            if int in kinds and any(type(v) is int and not -(2**63) <= v < 2**63 for v in column):
                kinds.add(Decimal)
            if kinds & {datetime, time} and any(getattr(v, "tzinfo", None) for v in column):
                self.zoned.add(index)
            if kinds & {float, Decimal} and any(map(has_fraction, column)):
                self.fractional.add(index)
            self.found[index] |= kinds

    def of(self, index: int) -> type:
        """The one type that holds all of a column's values. SQLite lets a column mix them."""
        found = self.found[index] or {NoneType}
        if len(found) == 1:
            return next(iter(found))
        kind = next((wide for wide, narrow in _WIDER.items() if found == {wide, narrow}), str)
        return dict if found & {dict, list} else kind


def has_fraction(value: Any) -> bool:
    """Whether a column of integers, or of dates, would cut something off this value."""
    if isinstance(value, datetime):
        return value.time() != time()
    if isinstance(value, Decimal):
        return value != value.to_integral_value()
    return isinstance(value, float) and not value.is_integer()
