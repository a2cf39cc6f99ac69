"""The ids by which a caller knows its rows, and later sends their outcomes."""

from typing import Any

from plainfit.errors import unusable
from plainfit.tabular import column_names
from plainfit.tabular.raw_table import Columns, Records

ID_COLUMN = "prediction_id"
LONGEST_ID = 128


def id_text(id: Any, row: int, field: str) -> str:
    """The number 7 and the text "7" are one id."""
    if type(id) is int or (type(id) is float and id.is_integer()):
        id = str(int(id))
    if not isinstance(id, str) or not 0 < len(text := id.strip()) <= LONGEST_ID:
        detail = (
            f"The id of row {row} must be a whole number, or text of 1 to {LONGEST_ID} characters."
        )
        raise unusable("invalid_request", detail, field)
    return text


def sent_ids(rows: Records | Columns, ids: Any, column: str | None) -> list[str]:
    """One for each row: from a list of `ids`, or else from one of the rows' own columns."""
    if ids is None and column is not None:
        return _of_column(rows, column)
    if type(ids) is not list or len(ids) != len(rows):
        detail = f'"ids" must be a list with one id for each row, so {len(rows):,}.'
        raise unusable("invalid_request", detail, "ids")
    return [id_text(id, row, "ids") for row, id in enumerate(ids)]


def _of_column(rows: Records | Columns, column: str) -> list[str]:
    if isinstance(rows, Records):
        keys = dict.fromkeys(key for row in rows.rows for key in row)
        spellings = column_names.match([column], keys).get(column, [])
        sent = (next((row[key] for key in spellings if key in row), None) for row in rows.rows)
        return [id_text(id, index, "id_column") for index, id in enumerate(sent)]
    column_names.require([column], rows.values, "file")
    cells = rows.values[column_names.best([column], rows.values)[column]]
    empty = set(rows.empty_rows)
    return ["" if n in empty else id_text(id, n, "id_column") for n, id in enumerate(cells)]
