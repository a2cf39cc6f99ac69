"""Refusing a JSON body by its counts, before each of its items costs memory and time."""

import math
import re
from collections.abc import Iterator
from typing import Any

from marshmallow import Schema, fields

from plainfit.settings import Settings
from plainfit.tabular.grid import too_large

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_ITEMS_FOR_EACH_COLUMN = 12
_FEWEST_ALLOWED = 10_000
"""So many cost little, however low the settings are."""
_LISTS_FOR_EACH_ROW = 10
"""A tensor of the shape [rows, 1] may be sent as a list for each cell."""


def check_containers(content: bytes, settings: Settings) -> None:
    """Refuse more objects or lists than a request's rows need. Parsed, `{}` grows thirtyfold."""
    rows = settings.max_prediction_rows
    beside_rows = max(2 * settings.max_columns, _FEWEST_ALLOWED)
    limits = {b"{": rows + beside_rows, b"[": _LISTS_FOR_EACH_ROW * rows + beside_rows}

    def has_too_many(text: bytes) -> bool:
        return any(
            len(text) > 2 * most and text.count(mark) > most for mark, most in limits.items()
        )

    if has_too_many(content) and has_too_many(_STRING.sub(b"", content)):
        raise too_large("The number of rows", rows, "max_prediction_rows")


def check_items(schema: Schema, given: Any, settings: Settings) -> None:
    """Refuse more keys or items than a request for the widest table has.

    marshmallow would check every one before it looked at their number. What a schema leaves
    unchecked, such as rows, is not counted.
    """
    total = 0
    for length in _lengths(schema, given):
        total += length
        columns_needed = math.ceil(total / _ITEMS_FOR_EACH_COLUMN)
        check_length(max(length, columns_needed), settings)


def check_length(length: int, settings: Settings) -> None:
    """Refuse a list or an object with more items than the widest table has columns."""
    if length > (most := max(settings.max_columns, _FEWEST_ALLOWED)):
        raise too_large("The number of keys or items", most, "max_columns")


def _lengths(kind: Schema | fields.Field[Any] | None, value: Any) -> Iterator[int]:
    """The length of each list and object that `kind` checks, and then of those within it."""
    match kind.schema if isinstance(kind, fields.Nested) else kind, value:
        case Schema() as schema, dict():
            yield len(value)
            for name, field in schema.fields.items():
                yield from _lengths(field, value.get(field.data_key or name))
        case fields.List(inner=inner), list():
            yield len(value)
            for item in value:
                yield from _lengths(inner, item)
        case fields.Dict(value_field=inner), dict():
            yield len(value)
            for item in value.values():
                yield from _lengths(inner, item)
