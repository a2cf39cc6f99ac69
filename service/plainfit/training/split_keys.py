"""The columns that bind a table's splits: its groups and its order."""

from collections.abc import Sequence

import numpy as np

from plainfit.datasets.storage import StoredRows
from plainfit.errors import unusable
from plainfit.tabular.grid import quoted
from plainfit.training.tables import column_of
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array
from plainfit_models.evaluation.time_columns import calendar_indices


def groups_by(stored: StoredRows, name: str, rows: Array) -> Array:
    """Spellings that are one category are one group. A row with no value is a group of its own."""
    column, codes = column_of(stored, Column(name, "categorical"), [])
    missing = len(column.levels)
    return np.asarray(np.where(codes == missing, missing + np.arange(len(codes)), codes)[rows])


def order_by(
    stored: StoredRows, names: Sequence[str], rows: Array, warnings: list[DataWarning]
) -> Array:
    """Each row's rank by the first column, then by the second, and so on."""
    ranks = np.zeros(len(rows), dtype=np.int64)
    for name in names:
        own = np.unique(_order(stored, name, rows, warnings), return_inverse=True)[1]
        ranks = np.unique(ranks * len(rows) + own, return_inverse=True)[1]
    return ranks


def _order(stored: StoredRows, name: str, rows: Array, warnings: list[DataWarning]) -> Array:
    values, codes = stored.coded(name)
    codes = codes[rows]
    if (missing := codes == len(values)).any():
        first = rows[missing.argmax()]
        detail = f"Row {first} has no {quoted(name)}, so the rows cannot be ordered by it."
        raise unusable("invalid_value", detail, "evaluate.order_by")
    if stored.is_numeric_or_temporal(name):
        return stored.instants(name)[rows]
    if indices := calendar_indices([str(value) for value in values]):
        return np.asarray(np.array(indices)[codes])
    detail = (
        f"{quoted(name)} holds words, so the rows were put in alphabetical order, from "
        f"{quoted(str(values[0]))} to {quoted(str(values[-1]))}. If that is not their order in "
        "time, order them by a date or a number."
    )
    warnings.append({"code": "alphabetical_order", "detail": detail, "column": name})
    return codes
