"""The columns that bind a table's splits: its groups and its order."""

import calendar
from dataclasses import replace

import numpy as np

from plainfit.datasets.storage import StoredRows
from plainfit.errors import unusable
from plainfit.tabular.grid import quoted
from plainfit.training.spec import Evaluate
from plainfit.training.tables import column_of
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import Column
from plainfit_models.core.splits import holdout
from plainfit_models.core.table import Array, Table

_LEAST_TRAINED_SHARE = 0.25
_CALENDARS = (
    [name.casefold() for name in calendar.month_name[1:]],
    [name.casefold() for name in calendar.day_name],
)


def with_split_keys(
    table: Table, stored: StoredRows, evaluate: Evaluate, warnings: list[DataWarning]
) -> Table:
    if evaluate.group is not None:
        table = replace(table, groups=_groups(stored, evaluate.group)[table.rows])
    if evaluate.order_by is not None:
        table = replace(table, order=_order(stored, evaluate.order_by, table.rows, warnings))
    if evaluate.group is not None and evaluate.order_by is not None:
        table = _without_lasting_groups(table, evaluate.group, warnings)
    return table


def _without_lasting_groups(table: Table, name: str, warnings: list[DataWarning]) -> Table:
    """A tested group starts after every training row. If all start early, the order must do."""
    splits = holdout(table, 0.2, np.random.default_rng(0))
    trained = len(splits[0].train) if splits else 0
    if trained >= _LEAST_TRAINED_SHARE * len(table):
        return table
    detail = (
        f"Nearly every {quoted(name)} has early rows, so testing on new groups at later times "
        f"would leave {trained:,} of the {len(table):,} rows to train on. The rows were split by "
        f"time alone, and {quoted(name)} is still no feature. To predict these groups' future, "
        'use "order_by" alone. For new groups, use "group" alone.'
    )
    warnings.append({"code": "group_ignored", "detail": detail, "column": name})
    return replace(table, groups=None)


def _groups(stored: StoredRows, name: str) -> Array:
    """Spellings that are one category are one group. A row with no value is a group of its own."""
    column, codes = column_of(stored, Column(name, "categorical"), [])
    missing = len(column.levels)
    return np.where(codes == missing, missing + np.arange(len(codes)), codes)


def _order(stored: StoredRows, name: str, rows: Array, warnings: list[DataWarning]) -> Array:
    values, codes = stored.coded(name)
    codes = codes[rows]
    if (missing := codes == len(values)).any():
        first = rows[missing.argmax()]
        detail = f"Row {first} has no {quoted(name)}, so the rows cannot be ordered by it."
        raise unusable("invalid_value", detail, "evaluate.order_by")
    if stored.is_numeric_or_temporal(name):
        return codes
    if indices := _places_in_calendar([str(value) for value in values]):
        return np.asarray(np.array(indices)[codes])
    detail = (
        f"{quoted(name)} holds words, so the rows were put in alphabetical order, from "
        f"{quoted(str(values[0]))} to {quoted(str(values[-1]))}. If that is not their order in "
        "time, order them by a date or a number."
    )
    warnings.append({"code": "alphabetical_order", "detail": detail, "column": name})
    return codes


def _places_in_calendar(words: list[str]) -> list[int] | None:
    """For names of months, or of weekdays, whole or cut short.

    >>> _places_in_calendar(["April", "DEC", "Sept."]), _places_in_calendar(["Sun", "Tues"])
    ([3, 11, 8], [6, 1])
    """
    stems = [word.casefold().removesuffix(".") for word in words]
    for names in _CALENDARS:
        starts = {name[:end]: i for i, name in enumerate(names) for end in range(3, len(name) + 1)}
        if all(stem in starts for stem in stems):
            return [starts[stem] for stem in stems]
    return None
