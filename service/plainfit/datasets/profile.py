"""What is known of a dataset without opening it."""

from typing import Any, NotRequired, TypedDict

from plainfit.tabular.recipe import Reading
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import ColumnType, Value

MOST_LISTED = 250


class Count(TypedDict):
    value: Value
    count: int


class Profile(TypedDict):
    """`top` lists the commonest values. `histogram` has ten bins from `min` to `max`."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    read_as: Reading
    top: list[Count]
    whole: NotRequired[bool]
    min: NotRequired[Value]
    max: NotRequired[Value]
    mean: NotRequired[Value]
    std: NotRequired[float]
    histogram: NotRequired[list[int]]


class Summary(TypedDict):
    row_count: int
    columns: list[Profile]
    read_as: dict[str, Any]
    warnings: list[DataWarning]


def is_numeric_or_temporal(profile: Profile) -> bool:
    """Whether its values are stored as numbers or dates, as an identifier's may be."""
    return "whole" in profile


def type_to_read(profile: Profile) -> str:
    """The type under which more values are stored as this column's are."""
    is_numbered = profile["type"] == "identifier" and is_numeric_or_temporal(profile)
    return "numeric" if is_numbered else profile["type"]
