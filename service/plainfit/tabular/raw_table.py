"""A table whose values no recipe has read yet, as records or as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from plainfit.errors import unusable
from plainfit.tabular.recipe import Reading


@dataclass
class Records:
    """For each row, a mapping from column to value."""

    rows: Sequence[Mapping[str, Any]]

    @classmethod
    def checked(cls, rows: Any, field: str = "rows") -> Self:
        if type(rows) is not list or not {dict}.issuperset(map(type, rows)):
            detail = f'"{field}" must be a list of objects, such as [{{"column": "value"}}].'
            raise unusable("invalid_request", detail, field)
        return cls(rows)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass
class Columns:
    """For each column, a value for each row. `empty_rows` keep their place, and get no answer.

    With `are_numbers_checked`, numeric columns hold only None and numbers within the limit.
    `notations` has, by feature, any decimal mark or order of dates that overrules the recipe's.
    """

    values: Mapping[str, Sequence[Any]]
    empty_rows: Sequence[int] = ()
    are_numbers_checked: bool = False
    notations: Mapping[str, Reading] = field(default_factory=dict)

    @classmethod
    def checked(cls, values: Mapping[str, Sequence[Any]]) -> Self:
        if len(set(map(len, values.values()))) != 1:
            raise unusable("invalid_request", "Send at least one column, and as many rows of each.")
        return cls(values)

    @classmethod
    def of_matrix(cls, rows: Any, names: Sequence[str]) -> Self:
        """From rows that are lists, with a value for each name."""
        if type(rows) is not list or any(
            type(row) is not list or len(row) != len(names) for row in rows
        ):
            detail = f"Each row must be a list of {len(names)} values: {', '.join(names[:50])}."
            raise unusable("invalid_request", detail)
        return cls.checked({name: [row[index] for row in rows] for index, name in enumerate(names)})

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))
