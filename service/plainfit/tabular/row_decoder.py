"""The usual request, decoded straight into one model's columns, with no dict for each row."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import astuple

from plainfit.tabular.raw_table import Columns
from plainfit_models.core.schema import Column
from plainfit_models.core.table import LARGEST_NUMBER

_MOST_COLUMNS = 100
"""Keys in another order are sought one by one, which for more columns is slower than a dict."""
_MOST_LISTED_LEVELS = 1000

_Number = Annotated[float, msgspec.Meta(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]


class RowDecoder:
    """Takes `{"rows": […]}` where every row has every column, with nothing to correct or warn of.

    >>> decoder = RowDecoder([Column("age", "numeric"), Column("home town", "text")])
    >>> decoder.decode(b'{"rows": [{"home town": "Leeds", "age": 31}]}').values
    {'age': (31.0,), 'home town': ('Leeds',)}
    >>> decoder.decode(b'{"rows": [{"home town": "Leeds", "age": "31"}]}') is None
    True
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self._names = [column.name for column in columns]
        self._decoder = None
        if len(columns) <= _MOST_COLUMNS:
            with suppress(ValueError):  # msgspec takes no key that JSON would escape.
                self._decoder = msgspec.json.Decoder(_request_type(columns))

    def decode(self, content: bytes) -> Columns | None:
        """None for any other request, which is then read in the general way."""
        try:
            rows = self._decoder.decode(content).rows if self._decoder else ()
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None
        if not rows:
            return None
        cells = zip(*map(astuple, rows), strict=False)
        return Columns(dict(zip(self._names, cells, strict=True)), are_numbers_checked=True)


def _cell_type(column: Column) -> Any:
    """Listing the categories spares making a string of every cell."""
    if column.type == "numeric":
        return _Number
    texts = tuple(level for level in column.levels if isinstance(level, str))
    return Literal[texts] if 0 < len(texts) <= _MOST_LISTED_LEVELS else str


def _request_type(columns: Sequence[Column]) -> Any:
    fields = [(f"column_{index}", _cell_type(each) | None) for index, each in enumerate(columns)]
    keys = {field: column.name for (field, _), column in zip(fields, columns, strict=True)}
    row: Any = msgspec.defstruct("Row", fields, rename=keys, gc=False)
    return msgspec.defstruct("Request", [("rows", list[row])], forbid_unknown_fields=True)
