"""A table whose cells are the distances between its rows, as exercises give them."""

import math
from dataclasses import replace

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.schema import Column, Value
from plainfit_models.core.table import Array, Table

_FEWEST_ROWS_TO_RECOGNISE = 3
_DASHES = ("-", "–", "—")


def holds_distances(column: Column) -> bool:
    """A triangle's shortest columns are mostly blanks or dashes, and so are read as categories."""
    if column.type == "categorical":
        return all(level in _DASHES or not math.isnan(_number(level)) for level in column.levels)
    return column.type == "numeric"


def _number(level: Value) -> float:
    try:
        return float(level)
    except ValueError:
        return math.nan


def distance_columns(table: Table) -> list[Column]:
    """Those that hold distances, without a first one that only numbers the rows."""
    columns = [column for column in table.schema.features if holds_distances(column)]
    if len(columns) == len(table) + 1 and (np.diff(table[columns[0].name]) == 1).all():
        return columns[1:]
    return columns


def distance_cells(table: Table, columns: list[Column]) -> Array:
    """As (rows, columns), with NaN where a cell is empty."""
    cells = table.numbers(columns)
    for index, column in enumerate(columns):
        if not column.is_number:
            cells[:, index] = np.array([*map(_number, column.levels), np.nan])[table[column.name]]
    return cells


def is_distance_table(table: Table) -> bool:
    """Whether it can only be meant as one: coordinates never have such a shape by chance."""
    if not _FEWEST_ROWS_TO_RECOGNISE <= len(table) == len(distance_columns(table)):
        return False
    try:
        read_distances(table)
    except Refusal:
        return False
    return True


def read_distances(table: Table) -> tuple[Array, Table]:
    """The full symmetric matrix, and the table with feature i as the column that names row i."""
    columns = distance_columns(table)
    if len(columns) != len(table):
        raise _not_distances(
            f"must have a column of numbers for each row, and this one has {len(table):,} rows "
            f"and {len(columns):,} such columns"
        )
    by_name = {column.name: column for column in columns}
    if table.names is not None and set(table.names) == by_name.keys():
        columns = [by_name[name] for name in table.names]
    cells = distance_cells(table, columns)
    if np.nan_to_num(cells.diagonal()).any():
        raise _not_distances("must have 0 or nothing on its diagonal")
    distances = np.fmax(cells, cells.T)
    np.fill_diagonal(distances, 0)
    if not np.isfinite(distances).all() or (cells < 0).any():
        raise _not_distances("must give a distance of 0 or more for every pair of rows")
    if not np.allclose(np.where(np.isnan(cells), distances, cells), distances, rtol=1e-9, atol=0):
        raise _not_distances("must be symmetric, or leave one of its triangles empty")
    names = np.array([column.name for column in columns], dtype=object)
    schema = replace(table.schema, features=tuple(columns))
    return distances, replace(table.select(by_name), schema=schema, names=names)


def _not_distances(cause: str) -> Refusal:
    return Refusal("invalid_parameter", f"A table of distances {cause}.", "params.metric")
